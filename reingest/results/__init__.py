"""What a sweep measured, read from its artifacts."""
