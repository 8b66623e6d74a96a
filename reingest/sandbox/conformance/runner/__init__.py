"""Executes GitHub Actions workflow files in the sandbox. Start at `scheduler.py`."""
