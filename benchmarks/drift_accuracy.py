"""The table in docs/drift.md: the drift rule's verdicts on labelled real commits."""

import json
import os
from collections import Counter
from itertools import chain
from pathlib import Path

from benchmarks.measuring import CannotRun
from benchmarks.tables import table
from reingest.drift.judge import Drift, judge_drift
from reingest.findings.drift import DRIFT_SHARED_CODE
from reingest.git.history import History
from reingest.sandbox.wire import Json

VERDICTS = ("same", "changed", "unknown")


def report(seed: int) -> str:
    if not (os.environ.get("INFERENCEX_GIT") and os.environ.get("REFERENCE_DATA")):
        raise CannotRun("it needs INFERENCEX_GIT and REFERENCE_DATA")
    history = History.open(Path(os.environ["INFERENCEX_GIT"]))
    rows = []
    for name, cases in _case_sets(Path(os.environ["REFERENCE_DATA"])).items():
        drifts = [_judge(history, case) for case in cases]
        counts: Counter[str] = Counter(drift.verdict for drift in drifts)
        warned = sum(f.id == DRIFT_SHARED_CODE.id for drift in drifts for f in drift.findings)
        rows.append([name, len(cases), *(counts[verdict] for verdict in VERDICTS), warned])
    return table(["Cases", "Count", *VERDICTS, f"With `{DRIFT_SHARED_CODE.id}`"], rows)


def _case_sets(data: Path) -> dict[str, list[Json]]:
    pairs = json.loads((data / "history/drift.json").read_text())
    incidents = [
        {**row, "config_keys": list(chain(*row["config_keys"]))}
        for row in json.loads((data / "history/incidents.json").read_text())
        if row["source"]
    ]
    return {
        "Pairs labelled `same`": [row for row in pairs if row["verdict"] == "same"],
        "Pairs labelled `changed`": [row for row in pairs if row["verdict"] == "changed"],
        "Incidents, against the pull request's head": incidents,
        "Incidents, against the merge commit": [{**r, "head": r["merge"]} for r in incidents],
    }


def _judge(history: History, case: Json) -> Drift:
    commits = {name: case[name] for name in ("base", "source", "head")}
    return judge_drift(history, **commits, keys=case["config_keys"])
