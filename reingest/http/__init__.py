"""The one request path, for GitHub and the dashboard alike."""
