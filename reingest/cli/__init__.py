"""The `reingest` command: arguments in, terminal output out."""
