"""Finding or starting the Prefect server that a command works with."""
