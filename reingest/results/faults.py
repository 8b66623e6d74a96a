"""Gathering what is wrong with a sweep's artifacts."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from reingest.documents.json import load_json
from reingest.errors import Unreadable
from reingest.findings import Finding, FindingKind
from reingest.findings.results import (
    ARTIFACT_EMPTY,
    ARTIFACT_UNREADABLE,
    ROW_SKIPPED,
)
from reingest.results.artifacts import Files
from reingest.results.identity import Raw


class Faults:
    """Gathers evidence, so that each kind of fault is reported once."""

    def __init__(self) -> None:
        self._evidence: dict[FindingKind, set[str]] = defaultdict(set)

    def add(self, fault: FindingKind, evidence: str) -> None:
        self._evidence[fault].add(evidence)

    def __contains__(self, fault: FindingKind) -> bool:
        return fault in self._evidence

    def findings(self) -> tuple[Finding, ...]:
        found = [kind(evidence=sorted(lines)) for kind, lines in self._evidence.items()]
        return tuple(sorted(found, key=lambda finding: (finding.level, finding.id)))

    def documents(
        self,
        artifact: str,
        files: Files,
        fault: FindingKind = ARTIFACT_UNREADABLE,
        *,
        allow_nan: bool = True,
    ) -> dict[str, Any]:
        """Parse the files, by name, and note those that cannot be."""
        documents = {}
        for name, data in sorted(files.items()):
            try:
                documents[name] = load_json(data, f"{artifact}/{name}", allow_nan=allow_nan)
            except Unreadable as error:
                self.add(fault, str(error))
        return documents

    def objects(
        self, artifact: str, files: Files, *, allow_nan: bool = True
    ) -> Iterator[tuple[str, Raw]]:
        """The rows of files that hold one object or a list of them, with where each stands."""
        documents = self.documents(artifact, files, allow_nan=allow_nan)
        if list(documents.values()).count([]) == len(files):
            self.add(ARTIFACT_EMPTY, artifact)
        for name, document in documents.items():
            if isinstance(document, dict):
                yield f"{artifact}/{name}", document
            elif isinstance(document, list):
                yield from self._listed(f"{artifact}/{name}", document)
            else:
                self.add(
                    ARTIFACT_UNREADABLE, f"{artifact}/{name} holds neither an object nor a list"
                )

    def _listed(self, path: str, entries: list[Any]) -> Iterator[tuple[str, Raw]]:
        objects = [
            (n, entry) for n, entry in enumerate(entries, 1) if entry and type(entry) is dict
        ]
        if skipped := len(entries) - len(objects):
            self.add(ROW_SKIPPED, f"{path}: {skipped:,} of its entries are empty or not objects")
        return ((f"{path} row {number}", entry) for number, entry in objects)
