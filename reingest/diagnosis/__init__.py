"""How far a merge's ingest got, and why it was lost."""
