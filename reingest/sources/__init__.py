"""The sweep runs that a merge can publish, and their results."""
