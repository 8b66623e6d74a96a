"""Settings and credentials. Each field is also the variable REINGEST_<NAME>."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PrivateAttr,
    SecretStr,
    StringConstraints,
    ValidationError,
)
from pydantic.json_schema import SkipJsonSchema

from reingest.errors import BadInput

Model = TypeVar("Model", bound=BaseModel)
FINGERPRINT_LENGTH = 16


def _words(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _pairs(value: Any) -> Any:
    return dict(word.split("=", 1) for word in _words(value)) if isinstance(value, str) else value


def _header_safe(token: SecretStr | None) -> SecretStr | None:
    if token is None:
        return None
    text = token.get_secret_value().strip()
    if not (text.isascii() and text.isprintable()) or " " in text:
        raise ValueError("a token holds no space, line break or non-ASCII character")
    return SecretStr(text)


Words = Annotated[list[str], BeforeValidator(_words)]
RepoName = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[\w.-]+/[\w.-]+$")]
Url = Annotated[
    str,
    StringConstraints(strip_whitespace=True, pattern=r"^https?://[^\s@?#]+$"),
    AfterValidator(lambda url: url.rstrip("/")),
]
Fingerprint = Annotated[str, StringConstraints(pattern=rf"^[0-9a-f]{{{FINGERPRINT_LENGTH}}}$")]
Token = Annotated[SecretStr, AfterValidator(_header_safe)]
# Prefect does not see the secret in `Token | None`, and would store asterisks.
# With None in the schema, its form would show 'Property is type "None"' in place of a field.
OptionalSecret = SecretStr | SkipJsonSchema[None]
OptionalToken = Annotated[OptionalSecret, AfterValidator(_header_safe)]


class Settings(BaseModel):
    repo: RepoName = Field("SemiAnalysisAI/InferenceX", description="The benchmark repository.")
    app_repo: RepoName = Field(
        "SemiAnalysisAI/InferenceX-app", description="The dashboard's repository."
    )
    base_branch: str = Field("main", description="The branch whose merges are published.")
    api_url: Url = Field("https://api.github.com", description="GitHub's REST API.")
    git_url: Url = Field("https://github.com", description="Where git fetches and pushes.")
    web_url: Url = Field("https://github.com", description="GitHub, for links only.")
    dashboard_url: Url = Field(
        "https://inferencex.semianalysis.com/api/v1", description="The dashboard's public API."
    )
    sweep_workflow: str = Field("run-sweep.yml", description="The workflow that sweeps PRs.")
    merge_workflow: str = Field(
        "merge-ingest.yml", description="The workflow that publishes merges, where it exists."
    )
    e2e_workflow: str = Field(
        "e2e-tests.yml", description="The workflow that sweeps on demand, and for fork PRs."
    )
    app_workflows: Words = Field(
        ["ingest-results.yml", "ingest-agentic-results.yml"],
        description="The app's workflows that ingest benchmark results.",
    )
    verified_upstream: Annotated[list[Fingerprint], BeforeValidator(_words)] = Field(
        [], description="Fingerprints that passed `reingest check upstream`, besides shipped ones."
    )
    model_names: Annotated[dict[str, str], BeforeValidator(_pairs)] = Field(
        {}, description="Dashboard names by model prefix, where the app's repository is wrong."
    )
    reviewers: Words = Field(
        [], description="Users and org/teams to ask for a review. Default: the code owners."
    )
    notify: Words = Field(
        [], description="Prefect notification blocks to tell, such as slack-webhook/reingest."
    )
    auto_approve: bool = Field(False, description="Carry out plans without findings unasked.")
    post_on_github: bool = Field(
        False, description="Post plans, the guard on each PR and the status issue on GitHub."
    )
    snapshot_schedule: bool = Field(
        False, description="Run the weekly snapshot, which spends GPU time."
    )
    snapshot_keys: Words = Field(
        [], description="The config keys that a snapshot sweeps. With none, it stops."
    )
    snapshot_max_jobs: NonNegativeInt = Field(
        100, description="The most GPU jobs that one snapshot may start. With 0, none starts."
    )
    poll_seconds: PositiveFloat = Field(10, description="The pause between looks while waiting.")
    patience: PositiveFloat = Field(1, description="A factor on every deadline and back-off.")

    def problems(self) -> dict[str, str]:
        """Returns what is wrong with each stored value that is not valid, by the setting's name."""
        return {}

    def pull_url(self, number: int) -> str:
        return f"{self.web_url}/{self.repo}/pull/{number}"

    def commit_url(self, sha: str) -> str:
        return f"{self.web_url}/{self.repo}/commit/{sha}"

    def run_url(self, run_id: int) -> str:
        return f"{self.web_url}/{self.repo}/actions/runs/{run_id}"


class _PartlyValidSettings(Settings):
    """Settings that lack their bad values. Reading one raises, which stops only what needs it."""

    _problems: dict[str, str] = PrivateAttr(default_factory=dict)

    def problems(self) -> dict[str, str]:
        return self._problems

    def __getattr__(self, name: str) -> Any:
        if name in Settings.model_fields:
            raise BadInput(self._problems[name])
        return super().__getattr__(name)  # type: ignore[misc]


class Credentials(BaseModel):
    token: Token = Field(description="A user's GitHub token with write access to the repository.")
    app_token: OptionalToken = Field(
        None, description="A token for the app's repository, if the first cannot reach it."
    )
    # Checked only when it is called, so that a bad one stops no scan and no recovery.
    heartbeat_url: OptionalSecret = Field(
        None, description="A dead man's switch, which is called after each good scan."
    )


def home_folder() -> Path:
    """Where all local state lives."""
    folder = os.environ.get("REINGEST_HOME") or "~/.local/share/reingest"
    return Path(folder).expanduser().resolve()


def from_environment(model: type[BaseModel], environ: Mapping[str, str]) -> dict[str, str]:
    """The model's fields that the variables set."""
    token = environ.get("GH_TOKEN") or environ.get("GITHUB_TOKEN") or ""
    variables = {"REINGEST_TOKEN": token} | {k: v for k, v in environ.items() if v.strip()}
    values = {name: variables.get(f"REINGEST_{name.upper()}", "") for name in model.model_fields}
    return {name: value for name, value in values.items() if value}


def validated(model: type[Model], values: Mapping[str, Any]) -> Model:
    """Unlike pydantic's own error, ours never repeats the value, which may be a secret."""
    if unknown := sorted(values.keys() - model.model_fields.keys()):
        raise BadInput(f"there is no setting {unknown[0]}; see docs/settings.md")
    try:
        return model.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
    if problem["loc"] == ("token",) and problem["type"] == "missing":
        raise BadInput("no GitHub token: set GH_TOKEN, or store one with `reingest setup`")
    raise BadInput(f"the setting {problem['loc'][0]} is not valid: {problem['msg']}")


def filled_in(document: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the fields of a block that have a value. The UI saves a cleared one as empty."""
    return {name: value for name, value in document.items() if value not in (None, "")}


def configure(
    stored: Mapping[str, Any], environ: Mapping[str, str], overrides: Mapping[str, str]
) -> tuple[Settings, Credentials]:
    """Options win over variables, and variables over what is stored in blocks."""
    return settings_from(stored, environ, overrides), credentials_from(stored, environ)


def credentials_from(stored: Mapping[str, Any], environ: Mapping[str, str]) -> Credentials:
    kept = fields_of(Credentials, stored)
    return validated(Credentials, kept | from_environment(Credentials, environ))


def settings_from(
    stored: Mapping[str, Any], environ: Mapping[str, str], overrides: Mapping[str, str]
) -> Settings:
    """Refuses a bad option or variable at once, but a bad stored value only once it is needed."""
    given = {**from_environment(Settings, environ), **overrides}
    kept, problems = fields_of(Settings, stored), {}
    for name in sorted(kept.keys() - given.keys()):
        try:
            validated(Settings, {name: kept[name]})
        except BadInput as error:
            problems[name] = f"{error}; correct it with `reingest setup --set {name}=VALUE`"
            del kept[name]
    if not problems:
        return validated(Settings, kept | given)
    settings = validated(_PartlyValidSettings, kept | given)
    settings.problems().update(problems)
    # These two only set the pace, and everything needs them, so their defaults stand in.
    for name in problems.keys() - {"poll_seconds", "patience"}:
        del vars(settings)[name]
    return settings


def fields_of(model: type[BaseModel], values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if name in model.model_fields}
