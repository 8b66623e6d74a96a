"""Finding out beforehand whether a recovery would work."""
