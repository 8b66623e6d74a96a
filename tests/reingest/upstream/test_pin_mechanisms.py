import pytest

from reingest.upstream.pin_mechanisms import COMMENT_PINS, TRAILER_PINS, MergePin

HEAD = "0123456789abcdef0123456789abcdef01234567"
RUN, ATTEMPT, SHA = "Reuse-Run-Id: 52", "Reuse-Run-Attempt: 3", f"Reuse-Head-Sha: {HEAD}"
PIN = MergePin(52, 3, HEAD)
ABSENT, MALFORMED = "absent", "malformed"
MESSAGES = {
    "plain": (f"Title\n\n{RUN}\n{ATTEMPT}\n{SHA}\n", PIN),
    "any order, amid text": (f"Title\n{SHA}\nText\n\n{ATTEMPT}\n{RUN}\nMore text", PIN),
    "case, blanks and CRLF": (
        f"Title\r\n{RUN.lower()} \r\nREUSE-RUN-ATTEMPT:3\r\n{SHA}\t\r\n",
        PIN,
    ),
    "a longer line is not a repeat": (f"Title\n\n{RUN} was old\n{RUN}\n{ATTEMPT}\n{SHA}", PIN),
    "default squash": ("Title (#1)\n\n* Update\n", ABSENT),
    "subject only": (RUN, ABSENT),
    "indented": (f"Title\n\n {RUN}\n {ATTEMPT}\n {SHA}", ABSENT),
    "one missing": (f"Title\n\n{RUN}\n{SHA}", MALFORMED),
    "one in the subject": (f"{RUN}\n\n{ATTEMPT}\n{SHA}", MALFORMED),
    "repeated": (f"Title\n\n{RUN}\n{RUN}\n{ATTEMPT}\n{SHA}", MALFORMED),
    "leading zero": (f"Title\n\nReuse-Run-Id: 052\n{ATTEMPT}\n{SHA}", MALFORMED),
    "upper-case SHA": (f"Title\n\n{RUN}\n{ATTEMPT}\n{SHA.upper()}", MALFORMED),
    "short SHA": (f"Title\n\n{RUN}\n{ATTEMPT}\n{SHA[:-1]}", MALFORMED),
}


@pytest.mark.parametrize(("message", "expected"), MESSAGES.values(), ids=MESSAGES)
def test_trailers_are_parsed_as_upstream_parses_them(message, expected):
    unpinned = ABSENT if TRAILER_PINS.describe_absent_pin(message) else MALFORMED
    assert (TRAILER_PINS.find_merge_pin(message) or unpinned) == expected


def test_comment_pins_ignore_trailers():
    assert COMMENT_PINS.find_merge_pin(MESSAGES["plain"][0]) is None
