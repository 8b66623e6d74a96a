"""What is expected, stored and displayed, and the status of each publication.

`loader` reads the facts, `evaluation` turns them into a status without I/O, and `index` is what the
jobs call.
"""
