"""Things that happen upstream, told in the verbs of the world."""
