"""GitHub's REST API over the model, one file per resource."""
