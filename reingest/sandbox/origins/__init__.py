"""The hosts beside the API: git, signed downloads and the dashboard."""
