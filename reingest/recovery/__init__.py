"""The rules and the writes of a recovery. Start reading at `flows/recover.py`."""
