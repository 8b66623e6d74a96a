"""The maintainers' corrections of stored rows, and the app's file that lists them."""

import json
from dataclasses import dataclass, field

from reingest.sandbox.github.model import id_of
from reingest.sandbox.wire import Json

Attempt = tuple[int, int]  # a source run's id, and its attempt
CONFIG = ("model", "hardware", "framework", "precision", "spec_method", "prefill_tp", "decode_tp")
REASON = "a maintainer's decision"


@dataclass(frozen=True)
class PointOverride:
    attempt: Attempt
    point: Json  # as the artifacts have it
    changes: Json = field(default_factory=dict)


@dataclass
class Overrides:
    purged_runs: set[int] = field(default_factory=set)
    purged_attempts: set[Attempt] = field(default_factory=set)
    purged_points: list[PointOverride] = field(default_factory=list)
    relabelled_points: list[PointOverride] = field(default_factory=list)
    made_append_only: dict[Attempt, Json] = field(default_factory=dict)  # with its changelog row

    def purges(self, attempt: Attempt) -> bool:
        return attempt[0] in self.purged_runs or attempt in self.purged_attempts

    def as_typescript(self) -> str:
        """Write `run-overrides.ts`, with the tables and field names of the real one."""
        attempts: dict[int, list[int]] = {}
        for run, attempt in sorted(self.purged_attempts):
            attempts.setdefault(run, []).append(attempt)
        tables = {
            "PURGED_RUNS: ReadonlySet<number> = new Set([": [
                f"  {run}, // purged by a maintainer\n" for run in sorted(self.purged_runs)
            ],
            "PURGED_RUN_ATTEMPTS: ReadonlyMap<number, ReadonlySet<number>> = new Map([": [
                f"  [{run}, new Set({numbers})], // purged by a maintainer\n"
                for run, numbers in attempts.items()
            ],
            "PURGED_BENCHMARK_POINTS: readonly PurgedBenchmarkPoint[] = [": [
                _item(_selector(each)) for each in self.purged_points
            ],
            "CHANGELOG_BACKFILLS: readonly ChangelogBackfill[] = [": [
                _item(_changelog_backfill(*each)) for each in self.made_append_only.items()
            ],
            "BENCHMARK_POINT_BACKFILLS: readonly BenchmarkPointBackfill[] = [": [
                _item(_point_backfill(*each)) for each in enumerate(self.relabelled_points)
            ],
        }
        return "\n".join(
            f"export const {start}\n{''.join(items)}]{')' * start.endswith('([')};\n"
            for start, items in tables.items()
        )


def _selector(override: PointOverride) -> Json:
    point, (run, attempt) = override.point, override.attempt
    named = ("benchmark_type", "isl", "osl", "conc", "offload_mode", "recipe_fingerprint")
    config = id_of(str([point[name] for name in CONFIG])) % 10_000
    return {"githubRunId": run, "runAttempt": attempt, "configId": config} | {
        _camel(name): point[name] for name in named
    }


def _point_backfill(number: int, override: PointOverride) -> Json:
    changes = {_camel(name): value for name, value in override.changes.items()}
    return {"id": f"relabel-{number}", "reason": REASON, **_selector(override), "set": changes}


def _changelog_backfill(attempt: Attempt, changelog: Json) -> Json:
    return {
        "id": f"append-{attempt[0]}",
        "reason": REASON,
        "githubRunId": attempt[0],
        "runAttempt": attempt[1],
        "baseRef": changelog["base_ref"],
        "headRef": changelog["head_ref"],
        "set": {"appendOnly": True},
    }


def _item(fields: Json) -> str:
    lines = "".join(f"    {name}: {_literal(value)},\n" for name, value in fields.items())
    return f"  {{\n{lines}  }},\n"


def _literal(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{name}: {_literal(v)}" for name, v in value.items()) + " }"
    return repr(value) if isinstance(value, str) else json.dumps(value)


def _camel(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(map(str.title, rest))
