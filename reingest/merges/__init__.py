"""Merges into the base branch: what each should publish, and what later merges did about it."""
