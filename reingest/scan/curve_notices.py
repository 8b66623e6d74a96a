"""What the people on call hear of wrong curves, and of purges."""

import hashlib
from collections import Counter
from collections.abc import Sequence

from reingest.findings import Outcome
from reingest.host import Notice
from reingest.scan.report import ProvenPurge, WrongCurve
from reingest.text import count

ENDINGS = {
    Outcome.WITHDRAWN: "proven",
    Outcome.UNVERIFIED: "not proven",
    Outcome.STOPPED: "no longer as foretold",
}


def key_of(wrong: WrongCurve) -> str:
    """Stays the same for as long as the same run is wrong on the curve in the same way."""
    return f"wrong curve {wrong.curve} {wrong.problem} {wrong.run}"


def notice_of_wrong_curves(curves: Sequence[WrongCurve]) -> Notice:
    """Returns one notice, with a line for each run and problem."""
    alike = Counter((wrong.summary, wrong.remedy) for wrong in curves)
    first = {(wrong.summary, wrong.remedy): wrong.curve for wrong in reversed(curves)}
    lines = [
        f"{first[said]}{f' and {number - 1} more' if number > 1 else ''}: {said[0]}."
        for said, number in alike.items()
    ]
    # The advice comes first, since a long notice is cut short.
    advice = "reingest scan gives the remedy for each." if len(alike) > 1 else curves[0].remedy
    key = hashlib.sha256(repr(sorted(map(key_of, curves))).encode()).hexdigest()
    subject = f"The dashboard shows {count(len(curves), 'wrong curve')}"
    return Notice(f"wrong curves {key}", subject, (advice, *lines))


def notices_of_purges(purges: Sequence[ProvenPurge]) -> list[Notice]:
    return [
        Notice(
            f"purge {purge.purge_pr} {purge.outcome}",
            f"The purge of run {purge.run} is {ENDINGS[purge.outcome]}",
            (purge.summary, *(line for f in purge.findings for line in (f.remedy, *f.evidence))),
            (("Its PR", purge.url),),
        )
        for purge in purges
        if purge.outcome in ENDINGS
    ]
