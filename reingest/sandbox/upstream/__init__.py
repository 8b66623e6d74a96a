"""InferenceX and its app: their files, their workflows and the dashboard they fill."""
