"""Changing one file on a new branch, in a repository that reingest keeps no clone of."""

from base64 import b64encode

import pygit2

from reingest.errors import UnknownOutcome
from reingest.http.replies import Refused
from reingest.http.transport import Transport, unless_missing


class Contents:
    def __init__(self, transport: Transport, repo: str) -> None:
        self._http = transport
        self._path = f"/repos/{repo}"

    def branch_tip(self, branch: str) -> str | None:
        found = unless_missing(lambda: self._http.get_json(f"{self._path}/git/ref/heads/{branch}"))
        return str(found["object"]["sha"]) if found else None

    def create_branch(self, branch: str, sha: str) -> None:
        try:
            fields = {"ref": f"refs/heads/{branch}", "sha": sha}
            self._http.write("POST", f"{self._path}/git/refs", fields, is_guarded=True)
        except Refused as refusal:
            if "already exists" in str(refusal):
                raise UnknownOutcome(str(refusal)) from None
            raise

    def read(self, path: str, branch: str) -> bytes:
        raw = "application/vnd.github.raw+json"
        return self._http.get(f"{self._path}/contents/{path}", {"ref": branch}, accept=raw).body

    def replace(self, path: str, branch: str, old: bytes, new: bytes, message: str) -> None:
        """Commits the new content. GitHub refuses if the branch no longer has the old one."""
        fields = {
            "branch": branch,
            "message": message,
            "sha": str(pygit2.hash(old)),
            "content": b64encode(new).decode(),
        }
        try:
            self._http.write("PUT", f"{self._path}/contents/{path}", fields, is_guarded=True)
        except Refused as refusal:
            if refusal.status == 409:
                raise UnknownOutcome(str(refusal)) from None
            raise
