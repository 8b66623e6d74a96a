"""The secrets that reach the dashboard. Each field is also the variable REINGEST_<NAME>."""

import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field, SecretStr

from reingest.settings import OptionalSecret, OptionalToken

_SQLITE = "sqlite:///"


def _database_url(value: Any) -> str | None:
    text = value.get_secret_value() if isinstance(value, SecretStr) else str(value or "")
    url = re.sub(r"^postgresql\+\w+://", "postgresql://", text.strip().strip("'\""))
    if url and not re.fullmatch(rf"postgres(ql)?://\S+|{_SQLITE}.+", url):
        raise ValueError(f"it is postgresql://... without spaces, or {_SQLITE} and a file")
    return url or None


class Access(BaseModel):
    collectivex_database_url: Annotated[OptionalSecret, BeforeValidator(_database_url)] = Field(
        None, description="The dashboard's CollectiveX database, as postgresql://..."
    )
    collectivex_purge_secret: OptionalToken = Field(
        None, description="The secret of the dashboard's cache invalidation endpoint."
    )
    collectivex_bypass_secret: OptionalToken = Field(
        None, description="Vercel's protection bypass secret, if the dashboard is protected."
    )

    @classmethod
    def embedded(cls, home: Path) -> "Access":
        """Returns access to a local file for trying things out. It has no cache in front of it."""
        return cls.model_validate({"collectivex_database_url": f"{_SQLITE}{home}/collectivex.db"})

    @property
    def url(self) -> str | None:
        secret = self.collectivex_database_url
        return secret.get_secret_value() if secret else None

    @property
    def is_embedded(self) -> bool:
        return sqlite_file(self.url) is not None


def sqlite_file(url: str | None) -> Path | None:
    return Path(url.removeprefix(_SQLITE)) if url and url.startswith(_SQLITE) else None
