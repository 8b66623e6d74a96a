"""What the operator asks for."""

from dataclasses import dataclass

from reingest.errors import BadInput


@dataclass(frozen=True)
class SnapshotRequest:
    config_keys: str = ""  # as typed; empty for those of the settings
    run: str = ""  # carry on with this snapshot, and start none
    after: str = ""  # start one although this one, or an older one, could be carried on with
    dry_run: bool = False
    skip_ingest: bool = False

    def __post_init__(self) -> None:
        if self.run and (self.config_keys or self.after):
            raise BadInput("--run names a snapshot that exists; drop --config-keys and --after")
        if self.config_keys and not self.keys:
            raise BadInput("--config-keys names no key")

    @property
    def keys(self) -> list[str]:
        return list(dict.fromkeys(self.config_keys.replace(",", " ").split()))
