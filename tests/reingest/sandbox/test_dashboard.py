from reingest.sandbox.stories.losses import lose
from reingest.sandbox.stories.recoveries import recover
from reingest.sandbox.upstream.configs import FIXED_KEY
from reingest.sandbox.upstream.mixes import M2

MODEL = "DeepSeek-R1-0528"


def curve(at, **params):
    """The run behind each point of one curve."""
    rows = at.dashboard("/benchmarks", model=MODEL, **params).json()
    ours = (row for row in rows if (row["hardware"], row["isl"]) == ("b200", 1024))
    return {row["conc"]: int(row["run_url"].split("/")[-3]) for row in ours}


def redispatch(at, incident):
    payload = {"source-run-id": str(incident.source.id), "merge-run-id": str(incident.target.id)}
    at.api(
        "POST", f"{at.app}/dispatches", {"event_type": "ingest-results", "client_payload": payload}
    )
    at.world.settle()


def test_a_recovery_pr_replaces_newer_results(visit):
    at = visit("superseded")
    source = at.world.incident.source.id
    assert source not in curve(at).values()
    recover(at.world, at.world.incident)
    assert set(curve(at).values()) == {source}


def test_a_redispatch_keeps_the_old_date_and_so_replaces_nothing_newer(founded):
    at = founded(M2)
    incident = lose(at.world, "L10")
    at.world.wait(86_400)
    at.world.advance_main(FIXED_KEY)
    newer = curve(at)
    redispatch(at, incident)
    assert curve(at) == newer
    assert set(curve(at, runId=incident.source.id, exactRun="true").values()) == {
        incident.source.id
    }


def test_a_partial_sweep_shrinks_the_curve(visit):
    at = visit("partial-sweep")
    assert at.world.incident.source.conclusion == "success"
    assert list(curve(at)) == [4, 8, 16, 32]
    recover(at.world, at.world.incident)
    assert list(curve(at)) == [16, 32]


def test_an_append_only_run_extends_the_curve(founded):
    at = founded(M2)
    before = curve(at)
    source = at.world.publish(at.world.open_pr(fields={"append-only": True}))
    assert curve(at) == before | {64: source.id, 128: source.id}
    assert curve(at, runId=source.id, exactRun="true") == curve(at)


def test_an_evals_only_entry_stores_evals_and_no_benchmark(founded):
    at = founded(M2)
    before = curve(at)
    source = at.world.publish(at.world.open_pr(fields={"evals-only": True}))
    assert curve(at) == before
    assert source.url in [row["run_url"] for row in at.dashboard("/evaluations").json()]


def test_a_green_ingest_without_rows_is_listed_all_the_same(visit):
    at = visit("green-but-empty")
    pr = recover(at.world, at.world.incident)
    info = at.dashboard("/workflow-info", date="2026-12-01").json()
    assert [run["github_run_id"] for run in info["runs"]] == [str(at.world.incident.source.id)]
    assert [entry["head_ref"] for entry in info["changelogs"]] == [pr.merge_sha]
    assert info["runConfigs"] == []


def test_the_first_read_after_an_ingest_can_be_stale(visit):
    at = visit("dispatch-lost")
    old = curve(at)
    at.world.faults.stale_reads = 1
    redispatch(at, at.world.incident)
    assert curve(at) == old
    assert set(curve(at).values()) == {at.world.incident.source.id}
