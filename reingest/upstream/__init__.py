"""How InferenceX's own workflows behave."""
