import json
import sys
from dataclasses import replace

import pytest
from click.testing import CliRunner

from reingest.cli.checks.gate import gate
from reingest.upstream.gate import MERGE_INGEST


def test_matches_upstreams_own_expressions(reference_data, monkeypatch):
    rows = json.loads((reference_data / "sweep" / "gate.json").read_text())
    assert len(rows) >= 150
    earlier_workflow = replace(MERGE_INGEST, canary_needs_gate=True)  # the source of the rows
    monkeypatch.setattr(sys.modules[gate.callback.__module__], "MERGE_INGEST", earlier_workflow)
    for row in rows:
        args = ["--json", "--action", row["action"], "--labels", ",".join(row["labels"])]
        args += ["--label", row["label"]] if row["label"] else []
        flags = ("fork", "skip_sweep", "reuse_authorized")
        args += [f"--{flag.replace('_', '-')}" for flag in flags if row[flag]]
        answer = json.loads(CliRunner().invoke(gate, args).output)
        assert {job: answer[job] for job in row["expect"]} == row["expect"], row


def test_says_why(reingest):
    labels = " full-sweep-enabled , non-canary-full-sweep-enabled,"
    done = reingest("check", "gate", "--action", "synchronize", "--labels", labels)
    assert done.returncode == 0
    assert done.stdout.splitlines() == [
        "No sweep: the labels full-sweep-enabled and non-canary-full-sweep-enabled conflict.",
        "check-changelog: failure, reuse-sweep-gate: skipped, setup: skipped, "
        "canary-select: skipped",
    ]


def test_a_label_event_needs_its_label(reingest):
    done = reingest("check", "gate", "--action", "labeled")
    assert (done.returncode, done.stderr) == (2, "error: --action labeled needs --label\n")


@pytest.mark.parametrize(
    ("args", "sweeps"),
    [
        ("labeled --label full-sweep-enabled", True),
        ("unlabeled --label full-sweep-enabled --labels full-sweep-enabled", False),
        ("unlabeled --label Full-Sweep-Enabled --labels full-sweep-enabled", False),
        ("unlabeled --label all-evals --labels all-evals,full-sweep-enabled", True),
        ("synchronize --labels full-sweep-enabled --labels bug,docs", True),
        ("synchronize --label full-sweep-enabled", False),
    ],
)
def test_the_labels_are_all_those_given_as_the_event_leaves_them(args, sweeps):
    answer = CliRunner().invoke(gate, ["--json", "--action", *args.split()])
    assert json.loads(answer.output)["setup"] is sweeps
