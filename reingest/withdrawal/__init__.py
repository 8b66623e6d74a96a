"""Taking a run off the dashboard, by a purge PR on the app that a person merges."""
