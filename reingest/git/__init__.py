"""Git, in process: reading history, the cached mirror, and commits built in memory."""
