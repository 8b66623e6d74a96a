"""A local GitHub, InferenceX and dashboard, to rehearse and test against."""
