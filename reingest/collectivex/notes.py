"""What is remembered from one run of the flow to the next, outside the dashboard's database."""

import hashlib
import re
from collections.abc import Iterable
from typing import Protocol

from reingest.collectivex.access import Access


class Variables(Protocol):
    """Prefect's variables, or a dict."""

    def get(self, name: str, /) -> str | None: ...

    def items(self) -> Iterable[tuple[str, str]]: ...

    def __setitem__(self, name: str, value: str, /) -> None: ...

    def __delitem__(self, name: str, /) -> None: ...


class Note:
    def __init__(self, variables: Variables, name: str) -> None:
        self._variables = variables
        self._name = name

    def read(self) -> str | None:
        return self._variables.get(self._name)

    def write(self, value: str) -> None:
        self._variables[self._name] = value

    def erase(self) -> None:
        if self.read() is not None:
            del self._variables[self._name]


class Notes:
    def __init__(self, variables: Variables, access: Access) -> None:
        self._variables = variables
        # A deletion has to outlive a change of the URL, but a trial must not count for real.
        self._prefix = "reingest-collectivex" + ("-embedded" if access.is_embedded else "")
        place = re.sub(r".*@|\?.*", "", access.url or "")
        self._database = hashlib.sha256(place.encode()).hexdigest()[:12]

    def deleted(self, run_id: int) -> Note:
        """The commit whose run, under this id, a person deleted with version 0.1.0."""
        return Note(self._variables, f"{self._prefix}-deleted-{run_id}")

    def deletions(self) -> list[tuple[int, str]]:
        """Returns each such run's id and commit."""
        return [(int(id), sha) for id, sha in self._under("deleted-").items() if id.isdecimal()]

    @property
    def purge_owed(self) -> Note:
        """Written before the rows are, so that the next run purges for one that died."""
        return Note(self._variables, f"{self._prefix}-purge-owed")

    @property
    def settled(self) -> Note:
        """The commit up to which the schedule has given every commit its turn."""
        return Note(self._variables, f"{self._prefix}-settled-to-{self._database}")

    @property
    def settled_before_register(self) -> Note:
        """The same, from version 0.1.0. A run that is missing behind it was deleted."""
        return Note(self._variables, f"{self._prefix}-settled-{self._database}")

    def standing(self, sha: str) -> Note:
        """Whether the schedule owes this commit, where `settled` would give the wrong answer."""
        return Note(self._variables, f"{self._prefix}-commit-{self._database}-{sha}")

    def index(self) -> dict[str, str]:
        """Returns all such notes, by commit."""
        return self._under(f"commit-{self._database}-")

    def _under(self, kind: str) -> dict[str, str]:
        start = f"{self._prefix}-{kind}"
        named = self._variables.items()
        return {name.removeprefix(start): value for name, value in named if name.startswith(start)}
