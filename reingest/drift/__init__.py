"""Whether a pull request's own edits, after its sweep, changed what that sweep measured."""
