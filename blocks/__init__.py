"""Prefect blocks that hold credentials and settings, and hand out the clients."""
