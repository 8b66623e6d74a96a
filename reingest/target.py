"""What people paste, as one of three things."""

import re
import unicodedata
from dataclasses import dataclass
from urllib.parse import urlsplit

from reingest import limits
from reingest.errors import BadInput
from reingest.settings import Settings

_WRAPPING = " \t\r\n<>[]\"'`*(),.;:!?“”‘’。、"
# A link ends where a sentence, Markdown, Slack's markup or Chinese text goes on.
_LINK = re.compile(r"https?://(?:(?![|<>()\[\]\"`])[!-~])+", re.I)
_REPO = r"([\w.-]+/[\w.-]+)"
_PR = "0*([1-9][0-9]{0,8})"
_MOST_PR_DIGITS = 6  # of a number that has no # before it
_RUN = "([1-9][0-9]{0,18})"
_SHA = "([0-9a-f]{7,40})"


@dataclass(frozen=True)
class RunId:
    id: int


@dataclass(frozen=True)
class PrNumber:
    number: int


@dataclass(frozen=True)
class Sha:
    hex: str


Target = RunId | PrNumber | Sha


def parse_target(pasted: str, settings: Settings) -> Target:
    text = _unwrapped(pasted)
    if text.isdecimal() and len(text) < 40:
        return _bare_number(text, settings)
    if found := re.fullmatch(rf"(?:PR ?#?|#){_PR}", text, re.I):
        return PrNumber(int(found[1]))
    if re.fullmatch(_SHA, text, re.I):
        return Sha(text.lower())
    if found := re.fullmatch(f"{_REPO}(?:#{_PR}|@{_SHA})", text, re.I):
        _require_our_repo(found[1], settings)
        return PrNumber(int(found[2])) if found[2] else Sha(found[3].lower())
    return _parse_links(pasted, settings)


def parse_run(pasted: str, settings: Settings) -> int:
    """Returns the id of the run that was pasted. Here a bare number means a run."""
    text = _unwrapped(pasted)
    if re.fullmatch(_RUN, text):
        return int(text)
    target = _parse_links(pasted, settings) if "/" in text else None
    if not isinstance(target, RunId):
        raise BadInput(f"'{text}' is not a run: paste its URL or its id")
    return target.id


def parse_run_or_pr(pasted: str, settings: Settings) -> RunId | PrNumber:
    """Returns the run or the PR that was pasted. Here a long bare number means a run."""
    text = _unwrapped(pasted)
    if re.fullmatch(_RUN, text) and len(text) > _MOST_PR_DIGITS:
        return RunId(int(text))
    target = parse_target(pasted, settings)
    if isinstance(target, Sha):
        raise BadInput(f"'{text}' is neither a run nor a pull request: paste its URL or its number")
    return target


def refuse_pr_as_source(pasted: str, settings: Settings) -> None:
    """Raises `BadInput` if a second PR was pasted after the target."""
    try:
        target = parse_target(pasted, settings)
    except BadInput:  # such as a run's bare id
        return
    if isinstance(target, PrNumber):
        raise BadInput(
            f"the second argument is read as the source, a sweep's run, and {target.number} looks "
            "like a PR: give one PR at a time, or use --all"
        )


def parse_pr(pasted: str, settings: Settings) -> int:
    target = parse_target(pasted, settings)
    if not isinstance(target, PrNumber):
        raise BadInput(f"'{_unwrapped(pasted)}' is not a pull request: paste its URL or its number")
    return target.number


def _bare_number(digits: str, settings: Settings) -> PrNumber:
    """Reads a bare number. A long one may be the id of a run or a job, or a short SHA."""
    if re.fullmatch(_PR, digits) and len(digits) <= _MOST_PR_DIGITS:
        return PrNumber(int(digits))
    raise BadInput(
        f"{digits} is not clearly a PR: write it with a #, or paste the run's URL, "
        f"{settings.run_url(int(digits))}"
    )


def _unwrapped(pasted: str) -> str:
    """Strips what chat, Markdown or a sentence puts around a target, and normalizes it."""
    if len(pasted) > limits.TARGET_CHARACTERS:
        raise BadInput(f"that is longer than the limit of {limits.TARGET_CHARACTERS:,} characters")
    visible = "".join(each for each in pasted if unicodedata.category(each) != "Cf")
    return unicodedata.normalize("NFKC", visible).strip(_WRAPPING)


def _parse_links(pasted: str, settings: Settings) -> Target:
    text = _unwrapped(pasted)
    links = [link.rstrip(_WRAPPING) for link in _LINK.findall(text)] or [text]
    targets = {_parse_url(link, settings) for link in links}
    if len(targets) > 1:
        raise BadInput(f"that names {len(targets)} different things: paste one of them")
    return targets.pop()


def _parse_url(text: str, settings: Settings) -> Target:
    unknown = BadInput(f"'{text}' is not a run URL, a PR URL or number, or a merge SHA")
    try:
        url = urlsplit(text if _LINK.match(text) else f"//{text}")
    except ValueError:
        raise unknown from None
    path = re.fullmatch(f"/{_REPO}/(.+)", url.path)
    if not url.hostname or not path:
        raise unknown
    if url.hostname.removeprefix("www.") != urlsplit(settings.web_url).hostname:
        raise BadInput(f"{url.hostname} is not {settings.web_url}; set web_url if it should be")
    _require_our_repo(path[1], settings)
    if found := re.match(f"actions/runs/{_RUN}(/|$)", path[2]):
        return RunId(int(found[1]))
    if found := re.match(rf"(?:pull|issues)/{_PR}(/|$|\.diff|\.patch)", path[2]):
        return PrNumber(int(found[1]))
    if found := re.match(rf"commits?/{_SHA}(/|$|\.diff|\.patch)", path[2], re.I):
        return Sha(found[1].lower())
    raise unknown


def _require_our_repo(name: str, settings: Settings) -> None:
    if name.lower() == settings.app_repo.lower():
        raise BadInput(f"that is in the app's repository: paste the PR or run of {settings.repo}")
    if name.lower() != settings.repo.lower():
        raise BadInput(f"that is in {name}, not {settings.repo}; pass --repo to work on a fork")
