"""Prefect flows, one file each. A flow lists its tasks in order; they are in `tasks/`."""
