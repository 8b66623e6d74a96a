"""Finding the merges whose ingest was lost. Start reading at `survey.py`."""
