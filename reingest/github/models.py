"""The fields of GitHub's replies that reingest reads."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import AliasPath, BaseModel, BeforeValidator, ConfigDict, Field

Text = Annotated[str, BeforeValidator(lambda value: value or "")]
Names = Annotated[tuple[str, ...], BeforeValidator(lambda items: [i["name"] for i in items])]

PASSING = ("success", "skipped", "neutral")


class Resource(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


def _nested(*path: str) -> Any:
    """A field of an inner object, which is null for a deleted account or fork."""
    return Field("", validation_alias=AliasPath(*path))


class User(Resource):
    id: int
    login: str
    name: Text = ""


class Profile(Resource):
    """A repository, as one token sees it."""

    full_name: str
    default_branch: str = "main"
    allow_squash_merge: bool = True  # GitHub tells only those who can write
    token_scopes: tuple[str, ...] | None = None  # only a classic token tells them
    can_push: bool = Field(False, validation_alias=AliasPath("permissions", "push"))  # its owner

    @property
    def has_repo_scope(self) -> bool:
        """Whether the token may do all that its owner's role allows."""
        return "repo" in (self.token_scopes or ())

    @property
    def lacks_workflow_scope(self) -> bool:
        return self.token_scopes is not None and "workflow" not in self.token_scopes


class Run(Resource):
    id: int
    run_attempt: int = 1
    event: str
    status: Text
    conclusion: Text
    path: str
    head_sha: str
    head_branch: Text
    head_repo: str = _nested("head_repository", "full_name")
    actor: str = _nested("actor", "login")
    display_title: Text = ""
    commit_message: Text = _nested("head_commit", "message")
    committer_email: Text = _nested("head_commit", "committer", "email")
    html_url: str
    created_at: datetime
    updated_at: datetime
    run_started_at: datetime | None = None  # of this attempt

    @property
    def workflow(self) -> str:
        """The file's name; the path can come with a repository before it and a ref after."""
        return self.path.partition("@")[0].rpartition("/")[2]

    @property
    def completed(self) -> bool:
        return self.status == "completed"


class Step(Resource):
    name: str
    conclusion: Text


class Job(Resource):
    id: int
    name: str
    status: str
    conclusion: Text
    html_url: Text = ""
    steps: tuple[Step, ...] = ()


class Artifact(Resource):
    id: int
    name: str
    size_in_bytes: int
    expired: bool
    created_at: datetime | None
    expires_at: datetime | None
    digest: Text = ""


class PullRequest(Resource):
    number: int
    state: str
    title: str
    body: Text
    html_url: str
    draft: bool = False
    author: str = _nested("user", "login")
    labels: Names
    head_sha: str = _nested("head", "sha")
    head_branch: str = _nested("head", "ref")
    head_repo: str = _nested("head", "repo", "full_name")
    base_branch: str = _nested("base", "ref")
    created_at: datetime
    updated_at: datetime
    merged_at: datetime | None
    merge_commit_sha: Text  # until the merge, a test merge that is on no branch
    auto_merge: dict[str, Any] | None = None
    requested_reviewers: list[Any] | None = None
    requested_teams: list[Any] | None = None
    mergeable: bool | None = None  # this and the next are absent from lists
    mergeable_state: str = "unknown"

    @property
    def is_open(self) -> bool:
        return self.state == "open"


class Comment(Resource):
    id: int
    body: Text = ""
    author: str = _nested("user", "login")
    author_association: str = "NONE"
    html_url: str
    issue_url: str
    created_at: datetime
    updated_at: datetime


class Review(Resource):
    id: int
    author: str = _nested("user", "login")
    state: str
    commit_id: Text


class LabelEvent(Resource):
    event: str
    label: str = _nested("label", "name")
    created_at: datetime


class Check(Resource):
    """A check run or a commit status. `conclusion` is empty while it is pending."""

    id: int = 0
    name: str
    conclusion: Text


class BranchRule(Resource):
    type: str
    parameters: dict[str, Any] = {}
