"""JSON and YAML from other people, parsed within the limits."""
