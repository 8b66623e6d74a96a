"""What a REINGEST_HOME holds for Prefect, and the variables that point Prefect at it."""

import secrets
from pathlib import Path

from reingest.cli.file_locks import file_lock, is_locked

NO_ANALYTICS = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
}


class ServerHome:
    def __init__(self, home: Path) -> None:
        self.folder = home / "prefect"
        self.database = self.folder / "prefect.db"
        self.password_file = self.folder / "password"
        self.start_lock = self.folder / "start.lock"
        self.address = self.folder / "address"  # locked for as long as `serve` runs
        self.throwaway = self.folder / "throwaway"  # exists in the home of a rehearsal

    def create(self) -> None:
        """Creates the folder for its owner alone, as the database holds the token and its key."""
        self.folder.mkdir(parents=True, exist_ok=True)
        self.folder.chmod(0o700)

    def served_url(self) -> str | None:
        """Returns the URL of a running `reingest serve`.

        Once that ends, the port may be anybody's.
        """
        return (is_locked(self.address) and self.address.read_text()) or None

    def password(self) -> str:
        """In Prefect's form, `user:password`."""
        path = self.password_file
        with file_lock(path):
            if not path.read_text().strip():
                path.chmod(0o600)
                path.write_text(f"on-call:{secrets.token_urlsafe(18)}")
            return path.read_text().strip()

    def client_variables(self, url: str) -> dict[str, str]:
        return {
            "PREFECT_HOME": str(self.folder),
            "PREFECT_API_URL": f"{url}/api",
            "PREFECT_API_AUTH_STRING": self.password(),
            "PREFECT_UI_URL": url,
        }

    def server_variables(self, url: str) -> dict[str, str]:
        leases = "prefect.server.concurrency.lease_storage.filesystem"
        return self.client_variables(url) | {
            "PREFECT_SERVER_DATABASE_CONNECTION_URL": f"sqlite+aiosqlite:///{self.database}",
            "PREFECT_SERVER_API_AUTH_STRING": self.password(),
            "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": url,
            # Leases in memory would be lost in a restart, and their slots taken for good.
            "PREFECT_SERVER_CONCURRENCY_LEASE_STORAGE": leases,
            "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "200",
            "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",
            "PREFECT_SERVER_EVENTS_RETENTION_PERIOD": "P3D",  # as long as the scans' own runs
            "PREFECT_SERVER_UI_API_URL": "/api",
            "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(self.folder / "ui"),
            "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        }
