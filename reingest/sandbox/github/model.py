"""The things GitHub keeps."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal
from zlib import crc32

REPO = "SemiAnalysisAI/InferenceX"
APP_REPO = "SemiAnalysisAI/InferenceX-app"
OWNER = REPO.partition("/")[0]
WEB = "https://github.com"
MAIN = "main"
DEFAULT_BRANCH = {REPO: MAIN, APP_REPO: "master"}
BOT = "github-actions[bot]"
SCOPES = ("actions", "checks", "contents", "issues", "pull_requests", "statuses")


def id_of(name: str) -> int:
    return crc32(name.encode())


def pr_url(number: int | str) -> str:
    return f"{WEB}/{REPO}/pull/{number}"


class Refusal(Exception):
    """GitHub says no."""

    def __init__(self, status: int, message: str, detail: str = "", needs: str = "") -> None:
        super().__init__(message)
        self.status, self.message, self.detail, self.needs = status, message, detail, needs


def not_found() -> Refusal:
    return Refusal(404, "Not Found")


def invalid(detail: str) -> Refusal:
    return Refusal(422, "Validation Failed", detail)


@dataclass
class Account:
    login: str
    role: Literal["admin", "maintain", "write", "triage", "read"] = "read"
    membership: Literal["public", "private", "collaborator", "none"] = "none"

    @property
    def can_write(self) -> bool:
        return self.role in ("admin", "maintain", "write")

    def association(self, viewer: "Account | None") -> str:
        """Only members see a private membership: anonymous readers and workflows do not."""
        inside = viewer is not None and viewer.membership in ("public", "private")
        if self.membership == "public" or (self.membership == "private" and inside):
            return "MEMBER"
        if self.membership == "collaborator":
            return "COLLABORATOR"
        return "CONTRIBUTOR" if self.can_write else "NONE"


@dataclass
class Token:
    secret: str = field(repr=False)
    account: Account
    # Levels by repository and scope. The account's role caps them.
    grants: dict[str, dict[str, str]] = field(
        default_factory=lambda: {repo: dict.fromkeys(SCOPES, "write") for repo in (REPO, APP_REPO)}
    )
    scopes: tuple[str, ...] | None = ("repo", "workflow")  # None for a fine-grained token

    @property
    def is_narrowed(self) -> bool:
        """Only a fine-grained token can lack single permissions, and it tells no scopes."""
        levels = (self.grants.get(repo, {}).get(s) for repo in (REPO, APP_REPO) for s in SCOPES)
        return any(level != "write" for level in levels)

    def allows(self, repo: str, permission: str) -> bool:
        scope, _, level = permission.partition("=")
        if scope == "administration":
            return self.account.role == "admin"
        granted = self.grants.get(repo, {}).get(scope)
        if level == "read":
            return granted is not None or scope == "metadata"
        return granted == "write" and self.account.can_write


@dataclass
class Comment:
    id: int
    pr: int
    author: Account
    body: str
    created_at: datetime
    updated_at: datetime
    bot_reaction: str | None = None
    reactions: list[tuple[str, str]] = field(default_factory=list)  # of people: login, content


@dataclass(frozen=True)
class Review:
    id: int
    author: Account
    state: str
    commit: str
    submitted_at: datetime


@dataclass(eq=False)
class PullRequest:
    number: int
    title: str
    body: str | None
    author: Account
    branch: str
    head: str
    created_at: datetime
    updated_at: datetime
    draft: bool = False
    auto_merge: bool = False  # only shown: the sandbox merges nothing by itself
    owner: str = OWNER  # of the repository that holds the branch
    labels: list[str] = field(default_factory=list)
    label_events: list[tuple[str, str, str, datetime]] = field(default_factory=list)
    comments: list[Comment] = field(default_factory=list)
    reviews: list[Review] = field(default_factory=list)
    requested_reviewers: list[str] = field(default_factory=list)
    requested_teams: list[str] = field(default_factory=list)
    closed_at: datetime | None = None
    closed_on: str | None = None  # main's tip at that moment
    merge_sha: str | None = None
    merged_by: Account | None = None
    indexed_at: datetime | None = None  # from when its merge commit maps to it
    mergeable_known_at: dict[tuple[str, str], datetime] = field(default_factory=dict)

    @property
    def is_open(self) -> bool:
        return self.closed_at is None

    @property
    def url(self) -> str:
        return pr_url(self.number)


@dataclass
class Rules:
    """What protects main."""

    reviews: int = 0
    push_dismisses_reviews: bool = False
    checks: tuple[str, ...] = ("check-changelog",)
    strict: bool = False
    allows_squash: bool = True  # the repository's setting
    merge_methods: tuple[str, ...] = ("merge", "squash", "rebase")  # the ruleset's
    signatures: bool = False  # which no commit in the sandbox has
    deployments: tuple[str, ...] = ()  # environments, to which no PR in the sandbox is deployed
    classic: bool = False  # branch protection, whose details only an admin reads, not a ruleset


@dataclass(frozen=True)
class Event:
    name: str
    actor: str
    sha: str = ""
    action: str = ""
    before: str = ""
    pr: PullRequest | None = None
    label: str = ""
    comment: Comment | None = None
    payload: dict[str, Any] = field(default_factory=dict)

    @property
    def full_name(self) -> str:
        return f"{self.name}.{self.action}" if self.action else self.name
