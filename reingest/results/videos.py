"""A sweep's videos. Upstream publishes them only if each listed deployment has a bundle."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from reingest.documents.json import load_json
from reingest.errors import Unreadable
from reingest.results.artifacts import VIDEO_MANIFEST, Artifacts

_BUNDLE = re.compile(r"h3-results-[0-9]+-([0-9]{1,9})-([0-9a-f]{64})")


@dataclass(frozen=True)
class Videos:
    bundles: tuple[str, ...] = ()
    attempt: str = ""  # of the run, by its manifest
    faults: tuple[str, ...] = ("it has no manifest that lists video deployments",)


def newest_bundles(names: Iterable[str]) -> dict[str, str]:
    """Returns each deployment's bundle of the latest attempt, by the deployment's fingerprint."""
    found = sorted(filter(None, map(_BUNDLE.fullmatch, names)), key=lambda name: int(name[1]))
    return {name[2]: name[0] for name in found}


def read_videos(artifacts: Artifacts) -> Videos:
    """Holds the bundles' names to the manifest. The clips in them are left to upstream."""
    file = artifacts.get(VIDEO_MANIFEST, {}).get("sweep_manifest.json")
    try:
        manifest = load_json(file, VIDEO_MANIFEST) if file else {}
    except Unreadable as fault:
        return Videos(faults=(str(fault),))
    match manifest:
        case {"matrix": {"single_node": {"video": [*rows]}}} if rows:
            bundles = newest_bundles(artifacts)
            listed = {str(row.get("recipe-fingerprint")) for row in rows if isinstance(row, dict)}
            faults = [f"deployment {each[:12]} has no bundle" for each in listed - bundles.keys()]
            faults += [
                f"{bundles[each]} is not in the manifest" for each in bundles.keys() - listed
            ]
            attempt = str(manifest.get("run-attempt"))
            return Videos(tuple(sorted(bundles.values())), attempt, tuple(sorted(faults)))
    return Videos()
