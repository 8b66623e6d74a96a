"""The offline, read-only `reingest check` commands."""
