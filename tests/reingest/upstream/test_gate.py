from dataclasses import astuple
from random import Random

import pytest

from flows.preflight import run_preflight as preflight
from reingest.git.history import History
from reingest.preflight.forecast import detect_workflows
from reingest.sandbox.upstream.mixes import M2, P1, P2
from reingest.settings import Settings
from reingest.upstream.gate import (
    LATE_PUSH_SWEEP,
    MERGE_INGEST,
    PUSH_SWEEP,
    Event,
    consensus,
    decide,
)

FULL = "full-sweep-enabled"
OK, FAILS, SKIPPED = "success", "failure", "skipped"
NOTHING = (SKIPPED, SKIPPED, False, False)


def push(*labels, **facts):
    return Event("synchronize", labels=frozenset(labels), **facts)


def label(name, *others, **facts):
    return Event("labeled", name, frozenset({name, *others}), **facts)


@pytest.mark.parametrize(
    ("event", "workflow", "expected"),
    [
        (push(FULL), MERGE_INGEST, (OK, OK, True, True)),
        (push(FULL, draft=True), MERGE_INGEST, (OK, OK, True, True)),
        (push(FULL, draft=True), PUSH_SWEEP, NOTHING),
        (push("non-canary-full-sweep-enabled"), MERGE_INGEST, (OK, OK, True, False)),
        (
            push(FULL, "agentx-fast", reuse_authorized=True),
            MERGE_INGEST,
            (OK, SKIPPED, True, True),
        ),
        (label(FULL, reuse_authorized=True), MERGE_INGEST, (OK, SKIPPED, True, True)),
        (label(FULL, reuse_authorized=True), PUSH_SWEEP, (OK, SKIPPED, True, False)),
        (label("low-priority", FULL), MERGE_INGEST, (OK, SKIPPED, True, True)),
        (label("low-priority", FULL), PUSH_SWEEP, NOTHING),
        (label("docs", FULL), MERGE_INGEST, NOTHING),
        (label("skip_queue", FULL), MERGE_INGEST, NOTHING),
        (label("skip_queue", FULL), PUSH_SWEEP, (OK, SKIPPED, True, False)),
        (push(FULL, fork=True), MERGE_INGEST, NOTHING),
        (push(FULL, fork=True), PUSH_SWEEP, (OK, OK, False, False)),
        (push(FULL, "full-sweep-fail-fast"), MERGE_INGEST, (FAILS, SKIPPED, False, False)),
        (push(FULL, "Full-Sweep-Fail-Fast"), MERGE_INGEST, (OK, OK, True, True)),
        (push("sweep-enabled"), MERGE_INGEST, (OK, OK, False, False)),
        (push("sweep-enabled", reuse_authorized=True), PUSH_SWEEP, (OK, SKIPPED, True, False)),
        (push(reuse_authorized=True, source_valid=False), MERGE_INGEST, (OK, FAILS, False, False)),
        (push(FULL, reuse_authorized=True, source_valid=False), PUSH_SWEEP, (OK, OK, False, False)),
        (Event("ready_for_review", labels=frozenset({FULL})), MERGE_INGEST, NOTHING),
        (
            Event("ready_for_review", labels=frozenset({FULL})),
            PUSH_SWEEP,
            (OK, SKIPPED, True, False),
        ),
        (Event("opened", labels=frozenset({FULL})), PUSH_SWEEP, NOTHING),
    ],
)
def test_decides(event, workflow, expected):
    assert astuple(decide(event, workflow))[1:] == expected


def test_versions_that_disagree_give_unknown():
    event = push("sweep-enabled", reuse_authorized=True)
    gate = consensus(*(decide(event, workflow) for workflow in LATE_PUSH_SWEEP))
    assert astuple(gate)[1:] == (OK, "unknown", "unknown", False)
    assert str(gate).startswith("GPU jobs may start")


@pytest.mark.parametrize(
    ("ref", "label_name", "expected"),
    [
        ("9a496f2990", "low-priority", (OK, SKIPPED, True, True)),
        ("a931245c36", "low-priority", (OK, SKIPPED, True, True)),
        ("a931245c36^", "low-priority", NOTHING),
        ("4880b6e7af", "evals-last", (OK, SKIPPED, True, True)),
        ("4880b6e7af^", "evals-last", NOTHING),
        ("38f1832cf8", FULL, (OK, SKIPPED, True, True)),
        ("38f1832cf8^", FULL, (OK, SKIPPED, True, False)),
        ("31fbd723f9", "skip_queue", NOTHING),
        ("31fbd723f9^", "skip_queue", (OK, SKIPPED, True, False)),
    ],
)
def test_detects_the_rules_of_upstreams_tree(inferencex_git, ref, label_name, expected):
    (workflow,) = detect_workflows(History.open(inferencex_git).commit(ref), Settings())
    assert astuple(decide(label(label_name, FULL), workflow))[1:] == expected


def test_the_default_rules_are_those_of_upstreams_verified_tree(inferencex_git):
    commit = History.open(inferencex_git).commit("9a496f2990")
    assert detect_workflows(commit, Settings()) == [MERGE_INGEST]


def observed(world, pr):
    world.settle()
    jobs = {job.name: job.conclusion for job in world.run_at(pr.head).jobs}
    return jobs["check-changelog"], jobs["reuse-sweep-gate"], jobs["setup"] != SKIPPED


def agrees(gate, seen):
    foreseen = (gate.check_changelog, gate.reuse_gate, gate.setup)
    return all(ours in (theirs, "unknown") for ours, theirs in zip(foreseen, seen, strict=True))


@pytest.mark.parametrize("mix", [P1, P2, M2], ids=lambda mix: mix.name)
def test_foresees_what_the_sandboxs_workflow_does(desk_for, mix):
    desk, dice = desk_for(lambda world: world.found(mix)), Random(6)
    world, pool = desk.world, sorted(P1.watched_labels - {"ci-patchwork-waived"} | {"docs"})
    pr = world.open_pr()
    source, seen = world.sweep(pr), set()
    with desk.services() as services:
        for number in range(25):
            pr.labels = [*dice.sample(pool, dice.randrange(3)), *[FULL] * dice.randrange(2)]
            pr.labels, pr.draft = sorted(set(pr.labels)), dice.random() < 0.15
            pr.comments.clear()
            if pin := dice.choice([None, None, source.id, 404]):
                world.comment(
                    pr, f"/reuse-sweep-run {pin}", dice.choice(["maintainer", "stranger"])
                )
            message = dice.choice(["Note", "Note", "Note [skip-sweep]"])
            world.push(pr, lambda edit, n=number: edit.write("notes.md", str(n)), message)
            pushed = observed(world, pr)
            sweep = preflight(services, str(pr.number)).sweep
            assert agrees(sweep.on_push, pushed), (pr.labels, pr.draft, pin, message)

            watched = FULL if sweep.label_change.startswith("adding") else "all-evals"
            (world.unlabel if watched in pr.labels else world.label)(pr, watched)
            assert agrees(sweep.on_label, observed(world, pr)), (pr.labels, pr.draft, message)
            if mix is not P2:
                assert "unknown" not in astuple(sweep.on_push) + astuple(sweep.on_label)
            seen.add(pushed)
    assert len(seen) >= 4
