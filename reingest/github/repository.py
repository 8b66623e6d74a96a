"""One repository on GitHub, as one token sees it."""

from collections.abc import Mapping
from functools import cached_property
from typing import Literal

from reingest.cache import DiskCache
from reingest.documents.json import load_json
from reingest.errors import BadInput, UnknownOutcome
from reingest.github.actions import Actions
from reingest.github.contents import Contents
from reingest.github.issues import Issues
from reingest.github.models import BranchRule, Check, Profile, User
from reingest.github.pulls import Pulls
from reingest.github.statuses import Statuses
from reingest.http.replies import Forbidden, Refused
from reingest.http.transport import Transport, unless_missing

HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
WRITING_ROLES = ("admin", "maintain", "write")

Write = Literal[
    "open pull requests", "dispatch events", "control runs", "open issues", "set statuses"
]
# Requests that cannot succeed. A 422 shows that the permission was checked first; a 404 does not.
_PROBES: dict[Write, str] = {
    "open pull requests": "pulls",
    "dispatch events": "dispatches",
    "control runs": "actions/runs/0/cancel",
    "open issues": "issues",
    "set statuses": f"statuses/{'0' * 40}",
}


class Repository:
    def __init__(self, transport: Transport, name: str, cache: DiskCache) -> None:
        self.name = name
        self.pace = transport.pace
        self.holding_replies = transport.holding_replies
        self.actions = Actions(transport, name, cache)
        self.contents = Contents(transport, name)
        self.pulls = Pulls(transport, name)
        self.issues = Issues(transport, name)
        self.statuses = Statuses(transport, name)
        self._http, self._cache = transport, cache
        self._path = f"/repos/{name}"
        self._access: dict[str, tuple[str, str]] = {}
        self._profile: Profile | None = None  # the last one read

    @cached_property
    def user(self) -> User:
        """The token's owner."""
        return User.model_validate(self._http.get_json("/user"))

    def profile(self) -> Profile:
        """Reads the repository's name and settings, and the scopes that the token has."""
        reply = self._http.get(self._path)
        listed = reply.headers.get("x-oauth-scopes")
        scopes = None if listed is None else listed.replace(",", " ").split()
        fields = load_json(reply.body, f"the reply for {self._path}")
        self._profile = Profile.model_validate({**fields, "token_scopes": scopes})
        return self._profile

    def refuse_old_name(self, setting: str) -> None:
        """Raises `BadInput` after a rename: reads still work then, but no write does."""
        name = self.profile().full_name
        if name.lower() != self.name.lower():
            raise BadInput(f"{self.name} has been renamed; set {setting} to {name}")

    def access(self, login: str) -> tuple[str, str]:
        """Returns an account's base permission and its exact role."""
        if login not in self._access:
            path = f"{self._path}/collaborators/{login}/permission"
            found = (login and unless_missing(lambda: self._http.get_json(path))) or {}
            self._access[login] = found.get("permission", "none"), found.get("role_name", "none")
        return self._access[login]

    def can_write(self, login: str) -> bool:
        if login == self.pulls.own_login and self._profile:  # which saves a request
            return self._profile.can_push
        return self.access(login)[0] in WRITING_ROLES

    def require_permission(self, write: Write) -> bool:
        """Raises now what would fail halfway through a repair, and changes nothing.

        Returns whether the permission was proven: some answers say nothing either way.
        """
        try:
            self._http.write("POST", f"{self._path}/{_PROBES[write]}", {})
        except Refused as refusal:
            if isinstance(refusal, Forbidden) or refusal.status < 400:
                raise
            if refusal.status == 404 and write != "control runs":
                message = f"the token may not {write} in {self.name}; give it write access"
                raise Forbidden(message, refusal.status) from None
            return refusal.status == 422
        except UnknownOutcome:
            pass  # the real write will tell
        return False

    def head(self) -> str:
        """Returns the SHA of the default branch's tip."""
        reply = self._http.get(f"{self._path}/commits/HEAD", accept="application/vnd.github.sha")
        return reply.body.decode().strip()

    def file(self, path: str) -> bytes | None:
        """Reads a file from the default branch. Each 404 takes quota, so a lack is remembered."""
        raw, url = "application/vnd.github.raw+json", f"{self._path}/contents/{path}"
        key = f"lacking {self._http.origin}{url}"

        def read() -> bytes | None:
            return unless_missing(lambda: self._http.get(url, accept=raw).body)

        lacking_at = self._cache.get(key)
        if lacking_at is None and (found := read()) is not None:
            return found
        head = self.head().encode()  # before the file, so that it is never newer than the 404
        if (found := None if head == lacking_at else read()) is None:
            self._cache.put(key, head)
        return found

    def classic_checks(self, branch: str) -> list[str]:
        """Returns the checks that branch protection requires. No ruleset lists those."""
        protection = self._http.get_json(f"{self._path}/branches/{branch}").get("protection") or {}
        required = protection.get("required_status_checks") or {}
        return [] if required.get("enforcement_level") == "off" else required.get("contexts", [])

    def branch_rules(self, branch: str) -> list[BranchRule]:
        listed = self._http.pages(f"{self._path}/rules/branches/{branch}")
        return [BranchRule.model_validate(rule) for rule in listed]

    def checks(self, sha: str) -> list[Check]:
        """Lists the commit's check runs and its statuses."""
        path = f"{self._path}/commits/{sha}"
        runs = self._http.pages(f"{path}/check-runs", key="check_runs")
        statuses = self._http.pages(f"{path}/status", key="statuses")
        return [Check.model_validate(run) for run in runs] + [
            Check(name=s["context"], conclusion="" if s["state"] == "pending" else s["state"])
            for s in statuses
        ]

    def dispatch(self, event_type: str, payload: Mapping[str, str]) -> None:
        body = {"event_type": event_type, "client_payload": payload}
        self._http.write("POST", f"{self._path}/dispatches", body)
