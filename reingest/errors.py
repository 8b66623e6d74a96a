"""Ways to fail. A refusal that a rule decides on is a finding instead (`findings/`)."""


class Failure(Exception):
    """The work could not be done. The message is one line for the operator, with no secret."""


class BadInput(Failure):
    """What the operator gave us, or the token's permissions, has to change."""


class Unreadable(BadInput):
    """A file is malformed, or past a limit."""


class TryLater(Failure):
    """A passing fault: the same task may work when it is run again."""


class UnknownOutcome(TryLater):
    """A write may or may not have been applied. Look for its effect before repeating it."""
