"""The clients that tasks work with."""

from contextlib import ExitStack, closing
from functools import cached_property
from pathlib import Path
from typing import Self

from reingest.cache import DiskCache
from reingest.clock import Clock, ServerClock, SystemClock
from reingest.dashboard.client import Dashboard
from reingest.dashboard.names import Names
from reingest.git.mirror import Mirror
from reingest.git.remote import Remote
from reingest.github.repository import HEADERS, Repository
from reingest.host import Host
from reingest.http.transport import Transport
from reingest.pace import Pace
from reingest.settings import Credentials, Settings, home_folder
from reingest.upstream.matrix.configs import MasterConfigs


class Services:
    def __init__(
        self,
        settings: Settings,
        credentials: Credentials,
        *,
        host: Host | None = None,
        clock: Clock | None = None,
        home: Path | None = None,
    ) -> None:
        self.settings = settings
        self.credentials = credentials
        self.host = host or Host()
        self._clock = ServerClock(clock or SystemClock())
        self.pace = Pace(self._clock, settings.poll_seconds, settings.patience)
        self.home = home or home_folder()
        self.cache = DiskCache(self.home / "cache")
        self._token = credentials.token.get_secret_value()
        self._app_token = (credentials.app_token or credentials.token).get_secret_value()
        self._connections = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._connections.close()
        self.cache.prune()

    @cached_property
    def github(self) -> Repository:
        return self._repository(self.settings.repo, self._token)

    @cached_property
    def app(self) -> Repository:
        return self._repository(self.settings.app_repo, self._app_token)

    @cached_property
    def mirror(self) -> Mirror:
        remote = Remote(f"{self.settings.git_url}/{self.settings.repo}.git", self._token, self.pace)
        return Mirror(self.home / "git", remote, self.settings.base_branch)

    @cached_property
    def dashboard(self) -> Dashboard:
        return Dashboard(self.connect(self.settings.dashboard_url))

    @cached_property
    def names(self) -> Names:
        return Names(self.app.file, self.settings.model_names, self._model_paths)

    def connect(
        self, url: str, token: str | None = None, headers: dict[str, str] | None = None
    ) -> Transport:
        transport = Transport(
            url,
            self.pace,
            token=token,
            headers=headers,
            etags=self.cache,
            on_wait=self.host.progress,
            on_date=self._clock.set_by if url == self.settings.api_url else None,
        )
        return self._connections.enter_context(closing(transport))

    def _model_paths(self, prefix: str) -> set[str]:
        configs = MasterConfigs.at(self.mirror.last_base()).configs.values()
        return {
            str(c.get("model")) for c in configs if str(c.get("model-prefix")).lower() == prefix
        }

    def _repository(self, name: str, token: str) -> Repository:
        return Repository(self.connect(self.settings.api_url, token, HEADERS), name, self.cache)
