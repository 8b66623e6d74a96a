"""GitHub's REST API, as far as reingest uses it."""
