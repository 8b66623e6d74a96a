"""The sandbox is tested with a plain HTTP client and real git, never with reingest's clients."""

import os
import subprocess
from contextlib import ExitStack

import httpx
import pytest

from reingest.sandbox.clock import VirtualClock
from reingest.sandbox.server import Sandbox


class Visit:
    """An operator at an open sandbox. `api` is rooted at the benchmark repository."""

    def __init__(self, box, http, folder):
        self.box, self.world, self.http, self.folder = box, box.world, http, folder
        self.env = box.env
        self.root = self.env["REINGEST_API_URL"]
        self.repo = f"{self.root}/repos/{self.env['REINGEST_REPO']}"
        self.app = f"{self.root}/repos/{self.env['REINGEST_APP_REPO']}"
        self.remote = f"{self.env['REINGEST_GIT_URL']}/{self.env['REINGEST_REPO']}.git"

    def api(self, method, path, json=None, token="", headers=None, **params):
        """`token=None` asks anonymously."""
        secret = self.world.token.secret if token == "" else token
        authorization = {"Authorization": f"Bearer {secret}"} if secret else {}
        url = path if path.startswith("http") else self.repo + path
        headers = authorization | (headers or {})
        return self.http.request(method, url, json=json, params=params or None, headers=headers)

    def get(self, path, **params):
        return self.api("GET", path, **params).raise_for_status().json()

    def download(self, path):
        return self.http.get(self.api("GET", path).headers["Location"])

    def dashboard(self, path, **params):
        return self.http.get(self.env["REINGEST_DASHBOARD_URL"] + path, params=params)

    def git(self, *args, token="", check=True):
        secret = token or self.world.token.secret
        helper = f"!f() {{ echo username=x-access-token; echo password={secret}; }}; f"
        config = [
            f"credential.helper={helper}",
            "user.name=on-call",
            "user.email=on-call@localhost",
        ]
        result = subprocess.run(
            ["git", *(part for setting in config for part in ("-c", setting)), *args],
            cwd=self.folder,
            env={
                "PATH": os.environ["PATH"],
                "GIT_CONFIG_NOSYSTEM": "1",
                "GIT_TERMINAL_PROMPT": "0",
            },
            capture_output=True,
            text=True,
        )
        assert not check or result.returncode == 0, result.stderr
        return result.stdout.strip() if check else result

    def clone(self):
        self.git("clone", "--single-branch", self.remote, ".")

    def merge(self, pr, token="", **fields):
        body = {"merge_method": "squash", "commit_message": "", **fields}
        return self.api("PUT", f"/pulls/{pr.number}/merge", body, token)


@pytest.fixture
def visit(tmp_path_factory):
    with ExitStack() as stack:
        http = stack.enter_context(httpx.Client(trust_env=False, verify=False))

        def open_sandbox(scenario="forgot-reuse"):
            box = stack.enter_context(Sandbox.open(scenario, VirtualClock()))
            return Visit(box, http, tmp_path_factory.mktemp("visit"))

        yield open_sandbox


@pytest.fixture
def founded(visit):
    """A visit to a repository of that mix in which nothing has gone wrong yet."""
    return lambda mix: visit(lambda world: world.found(mix))
