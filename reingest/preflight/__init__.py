"""Before a merge: what upstream's sweep does with a PR, and whether its ingest is safe."""
