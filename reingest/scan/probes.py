"""Telling whether the dashboard responses behind a cached problem were stale."""

from collections.abc import Iterable

from pydantic import BaseModel

from reingest.curves.reading import Reading
from reingest.curves.stored import StoredRun, read_stored


class Probe(BaseModel):
    """What the dashboard returned for a run that a problem rests on. It may have been stale."""

    run_id: int
    models: list[str]
    digest: str

    @classmethod
    def of(cls, stored: StoredRun, models: Iterable[str]) -> "Probe":
        return cls(run_id=stored.id, models=sorted(models), digest=stored.digest)

    def has_changed(self, reading: Reading) -> bool:
        return read_stored(reading, self.run_id, self.models).digest != self.digest
