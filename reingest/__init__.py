"""The clients that fetch facts and the rules that judge them.

The tasks in `tasks/` join the two.
"""
