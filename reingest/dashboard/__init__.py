"""What the dashboard shows, and what an ingest would do to it."""
