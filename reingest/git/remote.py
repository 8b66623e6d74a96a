"""Git's HTTP transport. Every request carries the token, and none goes to another origin."""

import re
from base64 import b64encode
from collections.abc import Callable
from contextlib import suppress

import httpx
import pygit2
from pygit2.enums import ConfigLevel

from reingest.errors import BadInput, Failure, TryLater, UnknownOutcome
from reingest.http.network import certificate_file, open_client, proxy_for_git
from reingest.pace import Pace
from reingest.text import one_line

FETCH_TRIES = 6
TIMEOUT_SECONDS = 60  # libgit2 has none by default
_REDIRECTS = "http.followRedirects"
_OPERATORS_CONFIG = (ConfigLevel.SYSTEM, ConfigLevel.XDG, ConfigLevel.GLOBAL)
_SERVER_FAILED = re.compile(r"(?i)time[- ]?out|timed out|internal server error")


class PushRejected(Failure):
    """The branch has moved, or the server will not take the commit. Nothing was written."""


class Remote:
    def __init__(self, url: str, token: str, pace: Pace) -> None:
        self.url = url
        self._authorization = f"Basic {b64encode(f'x-access-token:{token}'.encode()).decode()}"
        self._pace = pace
        self._proxy = proxy_for_git(url)
        self._answers_itself = False
        _configure_libgit2(url)

    def fetch(self, repo: pygit2.Repository, refspecs: list[str]) -> None:
        """A branch that does not exist is no error."""
        self._fetch(repo, refspecs, is_absent=lambda: False)

    def fetch_if_present(self, repo: pygit2.Repository, sha: str) -> None:
        """Fetches nothing only if the server itself says that it has no such commit."""
        self._fetch(repo, [sha], is_absent=lambda: self._denies_having(sha))

    def push(self, repo: pygit2.Repository, sha: str, branch: str) -> None:
        """Fast-forward only: the refspec has no `+`."""
        try:
            remote = self._open(repo)
            remote.push([f"{sha}:refs/heads/{branch}"], self._callbacks(), proxy=self._proxy)
        except (pygit2.GitError, OSError, httpx.HTTPError) as error:
            text = one_line(str(error))
            if re.search("non-?fast-?forward|not present locally", text):
                raise PushRejected(f"{branch} has moved") from None
            self._raise_if_refused(text, "push to")
            raise UnknownOutcome(f"the push to {branch} broke off: {text}") from None

    def _fetch(
        self, repo: pygit2.Repository, refspecs: list[str], is_absent: Callable[[], bool]
    ) -> None:
        for failures in range(FETCH_TRIES):
            try:
                self._open(repo).fetch(refspecs, callbacks=self._callbacks(), proxy=self._proxy)
                return
            except (pygit2.GitError, OSError, KeyError, httpx.HTTPError) as error:
                text = one_line(str(error))
            self._raise_if_refused(text, "read")
            if is_absent():
                return
            self._pace.back_off(failures)
        raise TryLater(f"fetching {self.url} failed: {text}")

    def _open(self, repo: pygit2.Repository) -> pygit2.Remote:
        """libgit2 takes our header along on a redirect, so it must not follow one.

        Its setting bars only another host. To bar another port too, we look once ourselves.
        """
        if _REDIRECTS not in repo.config:
            repo.config[_REDIRECTS] = False
        if not self._answers_itself:
            reply = self._ask("GET", "info/refs?service=git-upload-pack")
            if reply.is_redirect:
                raise self._redirected()
            if reply.is_error:
                raise pygit2.GitError(f"unexpected http status code: {reply.status_code}")
            self._answers_itself = True
        return repo.remotes.create_anonymous(self.url)

    def _denies_having(self, sha: str) -> bool:
        """Asks the server directly: libgit2 reports a missing commit just like a broken reply."""
        want = f"want {sha}\n"
        request = f"0012command=fetch\n0001{len(want) + 4:04x}{want}0000"
        with suppress(httpx.HTTPError):
            # With no `have` the server would send the pack, so only its first bytes are read.
            return b"not our ref" in self._ask("POST", "git-upload-pack", request).content
        return False

    def _ask(self, method: str, service: str, body: str | None = None) -> httpx.Response:
        """Returns the reply's status and the start of its body."""
        headers = {
            "Authorization": self._authorization,
            "User-Agent": "git/2.0 (reingest)",
            "Git-Protocol": "version=2",  # which lists no refs unasked
            "Content-Type": "application/x-git-upload-pack-request",
        }
        url = f"{self.url}/{service}"
        with (
            open_client(proxy=self._proxy, trust_env=False, timeout=TIMEOUT_SECONDS) as client,
            client.stream(method, url, headers=headers, content=body) as reply,
        ):
            return httpx.Response(reply.status_code, content=next(reply.iter_bytes(1024), b""))

    def _raise_if_refused(self, error: str, verb: str) -> None:
        if "cannot redirect" in error:
            raise self._redirected()
        if re.search(r"status code: 401\b", error):
            raise _token_refused(self.url)
        if re.search(r"status code: 40[34]\b", error):
            raise BadInput(
                f"the token may not {verb} {self.url}; check the name, "
                "and that the token has the Contents permission"
            )

    def _redirected(self) -> BadInput:
        return BadInput(
            f"{self.url} redirects elsewhere, where the token is not sent; "
            "if the repository has moved, set repo or git_url"
        )

    def _callbacks(self) -> pygit2.RemoteCallbacks:
        return _Callbacks(self.url, self._authorization)


class _Callbacks(pygit2.RemoteCallbacks):
    def __init__(self, url: str, authorization: str) -> None:
        super().__init__()
        self._url = url
        self._authorization = authorization

    def custom_headers(self) -> list[str]:
        # Sent unasked: GitHub lets an anonymous fetch begin, and throttles it halfway.
        return [f"Authorization: {self._authorization}"]

    def credentials(
        self, url: str, username_from_url: str | None, allowed_types: object
    ) -> pygit2.UserPass:
        raise _token_refused(self._url)

    def push_update_reference(self, refname: str, message: str | None) -> None:
        # libgit2 reports a refusal by the server here and nowhere else.
        if message:
            kind = UnknownOutcome if _SERVER_FAILED.search(message) else PushRejected
            raise kind(f"the server refused {refname}: {one_line(message)}")


def _token_refused(url: str) -> BadInput:
    return BadInput(f"{url} refused the token; set a valid one in GH_TOKEN")


def _configure_libgit2(url: str) -> None:
    """Sets what holds for the whole process."""
    settings = pygit2.settings
    settings.server_timeout = settings.server_connect_timeout = TIMEOUT_SECONDS * 1000
    for level in _OPERATORS_CONFIG:  # an `insteadOf` there would send the token elsewhere
        settings.search_path[level] = ""
    file = certificate_file()
    if url.startswith("https:") and file and file != settings.ssl_cert_file:
        with suppress(pygit2.GitError, OSError):  # the first request names what is wrong with it
            settings.ssl_cert_file = file
