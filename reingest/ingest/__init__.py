"""Getting the app to ingest a run, and proving that it did."""
