"""Tests reingest and the sandbox's model against the workflows of one InferenceX revision.

Start at `suite.py`. `runner/` executes workflow files, and has no knowledge of InferenceX's.
"""
