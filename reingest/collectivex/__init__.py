"""CollectiveX results that are committed to git, and the database that serves them."""
