"""The weekly snapshot: a fresh sweep of chosen configs on the base branch, and its ingest."""
