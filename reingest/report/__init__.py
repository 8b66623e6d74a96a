"""A finished sweep at a glance."""
