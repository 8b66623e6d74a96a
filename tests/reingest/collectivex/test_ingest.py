import json
from datetime import UTC, datetime

import pytest

from reingest.collectivex.request import CollectivexRequest
from reingest.errors import BadInput, Failure
from reingest.sandbox.stories.collectivex import (
    add_dispatch_listener,
    commit_results,
    measure,
    path_of,
)
from tests.collectivex import (
    CASES,
    FIRST_ID,
    MORI,
    NCCL,
    SWAP,
    dated_beyond_the_ids,
    ids_of,
    measured,
    statuses,
)

pytest_plugins = ["tests.collectivex"]

BROKEN = {path_of(NCCL): b"{"}


def test_a_backfill_stores_each_valid_commit_with_its_documents_in_path_order(any_desk):
    desk = any_desk
    desk.commit(CASES)
    desk.commit(measured(SWAP, MORI))
    broken = desk.commit(BROKEN)
    desk.commit(measured(NCCL))
    desk.commit(measured(MORI, day=2))
    report = desk.run(backfill=True)
    assert statuses(report) == ["skipped", "stored", "invalid", "stored", "stored"]
    assert (report.outcome, desk.stored(), desk.purges) == (
        "published",
        [100, 300, 400],
        ["collectivex"],
    )
    assert desk.documents(300) == [measure(NCCL), measure(MORI), measure(SWAP)]
    assert desk.documents(400) == [measure(NCCL), measure(MORI, 2), measure(SWAP)]
    assert [(f.id, f.level) for f in report.findings] == [("not-json", "warn")]
    assert [notice.key for notice in desk.host.notices] == [f"collectivex invalid {broken}"]
    assert desk.box.ledger()["api_requests"] == 0


def test_the_real_samples_give_the_expected_row(any_desk, reference_data):
    folder = reference_data / "collectivex"
    expected = json.loads((folder / "expected.json").read_text())
    paths = ["cases.json", *expected["documents"]]
    files = {path: (folder / "results" / path).read_bytes() for path in paths}
    at = datetime.fromisoformat(expected["commit"]["committed_at"])
    sha = commit_results(any_desk.world, files, at=at)
    any_desk.run()
    columns = [name for name in expected["row"] if name != "generated_at"]
    [(*values, moment, summary, matrix)] = any_desk.sql(
        f"select {', '.join(columns)}, cast(generated_at as text), cast(summary as text), "
        "cast(matrix as text) from cx_runs"
    )
    assert values == [(expected["row"] | {"source_sha": sha})[name] for name in columns]
    moment = datetime.fromisoformat(moment)
    assert moment.replace(tzinfo=moment.tzinfo or UTC) == at
    assert json.loads(summary) == expected["summary"]
    stored = [json.loads(matrix), *any_desk.documents(expected["row"]["run_id"] - FIRST_ID)]
    assert stored == [json.loads(files[path]) for path in paths]


def test_commits_of_one_second_or_a_skewed_clock_get_rising_ids_and_keep_their_dates(any_desk):
    for day, second in enumerate([0, 0, -3600, 50]):
        any_desk.commit(CASES | measured(MORI, day=day), second)
    any_desk.run(backfill=True)
    assert any_desk.stored() == [0, 1, 2, 50]
    summaries = any_desk.sql("select cast(summary as text) from cx_runs order by run_id")
    assert json.loads(summaries[2][0])["generated_at"] == "2026-11-30T11:00:00Z"


def test_ingesting_again_replaces_the_run(any_desk):
    any_desk.commit(CASES | measured(MORI, SWAP))
    any_desk.run()
    any_desk.sql("update cx_run_docs set doc = '{}'")
    assert any_desk.run().outcome == "published"
    assert any_desk.documents(0) == [measure(MORI), measure(SWAP)]


def test_documents_are_not_copied_from_a_run_that_was_removed_meanwhile(any_desk):
    any_desk.commit(CASES | measured(MORI))
    any_desk.commit(measured(SWAP))
    any_desk.host.progress = lambda *_: any_desk.sql(
        "delete from cx_run_docs where run_id = %s", FIRST_ID
    )
    any_desk.run(backfill=True)
    assert any_desk.documents(100) == [measure(MORI), measure(SWAP)]


def test_a_sha_or_a_ref_means_the_newest_results_commit_up_to_it(desk):
    first = desk.commit(CASES | measured(MORI))
    store = desk.world.store
    tree = store.edit(first, {"README.md": "More\n"})
    later = store.commit(tree, [first], "Docs\n", "contributor", desk.world.now)
    for ref in ("heads/main", "heads/release/1", "tags/v1"):
        store.point(f"refs/{ref}", later)
    newest = desk.commit(measured(SWAP))
    for request in [
        {"sha": f" {later[:7].upper()}\n"},
        {"ref": later},
        {"ref": "release/1"},
        {"ref": "v1"},
        {"ref": "refs/tags/v1"},
    ]:
        assert list(desk.run(**request).results) == [first]
    assert list(desk.run(ref="main").results) == list(desk.run().results) == [newest]


def test_results_that_are_not_on_main_are_refused(desk):
    root = desk.world.store.main
    first = desk.commit(CASES | measured(MORI))
    desk.world.store.point("refs/heads/draft", desk.commit(measured(SWAP)))
    desk.rewind(first)
    for request, cause in [
        ({"ref": "draft"}, "not on main"),
        ({"ref": "nowhere"}, "names no commit"),
        ({"sha": "f" * 40}, "names no commit"),
        ({"sha": root}, "no commit up to"),
    ]:
        with pytest.raises(BadInput, match=cause):
            desk.run(**request)
    assert (desk.stored(), desk.host.notices) == ([], [])


@pytest.mark.parametrize(
    "fields",
    [
        {"sha": "abc1234", "backfill": True},
        {"prune": True},
        {"sha": "main"},
        {"ref": "a..b"},
        {"ref": "-x"},
        {"delete_run": "012"},
        {"delete_run": "1" * 11},
        {"backfill": True, "dispatch": True},
    ],
)
def test_a_malformed_request_is_refused(fields):
    with pytest.raises(BadInput, match="--"):
        CollectivexRequest(**fields)


def test_an_invalid_newest_commit_stops_and_a_bad_file_is_reported_once(desk):
    desk.commit(CASES | measured(MORI))
    shas = [desk.commit(BROKEN), desk.commit(measured(SWAP)), desk.commit(measured(MORI, day=2))]
    report = desk.run(backfill=True)
    assert (report.outcome, desk.stored()) == ("stopped", [0])
    [finding] = report.findings
    assert (finding.level, finding.evidence[0]) == (
        "stop",
        f"in commit {', '.join(sha[:12] for sha in shas)}",
    )


def test_the_schedule_takes_every_new_commit_once(desk):
    desk.commit(CASES | measured(MORI))
    desk.commit(BROKEN)
    desk.commit(measured(NCCL))
    desk.run()
    assert statuses(desk.run(new=True)) == ["stored", "invalid"]
    desk.commit(measured(SWAP))
    desk.commit(measured(SWAP, day=2))
    assert statuses(desk.run(new=True)) == ["stored", "stored"]
    idle = desk.run(new=True)
    assert (idle.outcome, idle.results, idle.findings) == ("nothing-owed", {}, [])
    assert (desk.stored(), len(desk.purges), len(desk.host.pages)) == ([0, 200, 300, 400], 3, 3)


def test_a_run_that_the_app_deleted_does_not_return_with_the_schedule(desk):
    desk.commit(CASES | measured(MORI))
    desk.run(new=True)
    desk.sql("delete from cx_runs")
    desk.commit(measured(SWAP))
    desk.run(new=True)
    assert desk.stored() == [100]


def test_a_conflict_with_an_upload_is_settled_like_an_invalid_commit(desk):
    desk.upload(0, measure(MORI))
    desk.commit(CASES | measured(MORI))
    assert desk.run(new=True).outcome == "stopped"
    desk.commit(measured(SWAP))
    assert statuses(desk.run(new=True)) == ["stored"]
    desk.sql("delete from cx_runs where source_branch = 'main'")
    assert (desk.run(new=True).outcome, desk.stored()) == ("nothing-owed", [0])
    assert [name for name in desk.variables if "settled" not in name] == []
    found = [(finding.id, finding.level) for finding in desk.run(backfill=True).findings]
    assert found == [("run-id-conflict", "warn"), ("not-latest", "warn")]


def test_only_a_refused_commit_is_tried_again_and_only_until_it_is_stored(desk):
    desk.upload(-10, measure(NCCL))
    refused = desk.commit(CASES | measured(MORI))
    desk.commit(measured(NCCL))
    assert statuses(desk.run(new=True)) == ["refused", "stored"]
    app_deletes = "delete from cx_runs where source_branch = 'main'"
    desk.sql(app_deletes)
    assert (statuses(desk.run(new=True)), desk.stored()) == (["refused"], [-10])
    desk.run(sha=refused, accept=("hides-upload",))
    desk.sql(app_deletes)
    assert desk.run(new=True).results == {}


def test_a_run_that_the_app_deleted_before_the_schedule_settled_it_stays_deleted(desk):
    desk.commit(CASES | measured(MORI))
    desk.run()
    desk.commit(measured(SWAP))
    desk.commit(measured(NCCL))

    def fail():
        raise Failure("the disk is full")

    desk.host.progress = lambda *_: desk.host.before_task.update(
        {"validate_and_store_commit": fail}
    )
    assert (desk.run(new=True).outcome, desk.stored()) == ("failed", [0, 100])
    desk.host.before_task.clear()
    desk.sql("delete from cx_runs")
    assert (statuses(desk.run(new=True)), desk.stored()) == (["stored"], [200])


def test_a_correction_that_measures_nothing_says_how_to_retract_the_old_run(desk):
    desk.commit(CASES | measured(MORI))
    desk.commit({path_of(MORI): None})
    [finding] = desk.run(backfill=True).findings
    assert (finding.id, finding.remedy) == ("not-latest", f"To retract it: --delete-run {FIRST_ID}")


def test_a_date_in_the_future_warns_and_one_beyond_the_ids_blocks_nothing(desk):
    desk.rewind(dated_beyond_the_ids(desk.world.store, desk.commit(CASES | measured(MORI))))
    desk.commit(measured(SWAP), 10**6)
    desk.commit(measured(NCCL), 0)
    report = desk.run(backfill=True)
    assert ids_of(report) == ["run-id-out-of-range", "future-commit-date"]
    assert desk.stored() == [10**6, 10**6 + 1]


def test_a_dry_run_creates_nothing_and_tells_nobody(desk):
    desk.commit(CASES | BROKEN)
    desk.commit(measured(NCCL))
    report = desk.run(backfill=True, dry_run=True)
    assert (report.outcome, statuses(report)) == ("planned", ["invalid", "planned"])
    assert not list(desk.world.store.path.parent.glob("*.db"))
    assert (desk.purges, desk.variables, desk.host.notices) == ([], {}, [])


def test_without_a_database_only_what_writes_nothing_can_run(desk):
    desk.commit(CASES | measured(MORI))
    del desk.env["REINGEST_COLLECTIVEX_DATABASE_URL"]
    assert desk.run(dry_run=True).outcome == "planned"
    with pytest.raises(BadInput, match="--embedded"):
        desk.run()


def test_dispatch_sends_only_a_valid_commit_and_writes_nothing(desk):
    add_dispatch_listener(desk.world)
    sha = desk.commit(CASES | measured(MORI))
    assert statuses(desk.run(dispatch=True, dry_run=True)) == ["planned"]
    assert desk.run(dispatch=True).outcome == "dispatched"
    desk.commit(BROKEN)
    assert desk.run(dispatch=True).outcome == "stopped"
    [sent] = [each.request for each in desk.world.requests if each.request.is_write]
    assert sent.path == "/repos/SemiAnalysisAI/InferenceX-app/dispatches"
    assert json.loads(sent.body) == {
        "event_type": "ingest-collectivex",
        "client_payload": {"sha": sha},
    }
    assert not list(desk.world.store.path.parent.glob("*.db"))


@pytest.mark.parametrize("dry_run", [False, True])
@pytest.mark.parametrize("event_type", [None, "ingest-collectivex-v2"])
def test_dispatch_stops_without_a_listener(desk, event_type, dry_run):
    if event_type:
        add_dispatch_listener(desk.world, event_type)
    sha = desk.commit(CASES | measured(MORI))
    report = desk.run(dispatch=True, dry_run=dry_run)
    assert (report.outcome, ids_of(report)) == ("stopped", ["no-dispatch-listener"])
    assert f"`reingest collectivex --sha {sha}`" in report.findings[0].remedy
    assert desk.box.ledger()["dispatches"] == 0
    assert desk.run(dispatch=True, accept=("no-dispatch-listener",)).outcome == "dispatched"


def test_dispatch_only_warns_without_a_commit_to_send(desk):
    desk.commit(CASES)
    report = desk.run(dispatch=True)
    assert (report.outcome, ids_of(report)) == ("nothing-owed", ["no-dispatch-listener"])


@pytest.mark.parametrize(
    ("uploaded", "loss"),
    [
        ([measure(NCCL)], "b200/b200-nccl-ep8 is only in the upload"),
        ([measure(MORI, day=9)], "git's is not the newer one"),
        ([measure(MORI, day=1) | {"generated_at": None}], "git's is not the newer one"),
        ([], "no documents to compare"),
    ],
)
def test_a_run_that_would_hide_an_upload_stops_until_that_is_accepted(desk, uploaded, loss):
    add_dispatch_listener(desk.world)
    desk.upload(-10, *uploaded)
    desk.commit(CASES | measured(MORI, day=5))
    for request in ({}, {"new": True}, {"new": True}, {"dispatch": True}):
        report = desk.run(**request)
        assert (report.outcome, ids_of(report), desk.stored()) == (
            "stopped",
            ["hides-upload"],
            [-10],
        )
    assert loss in report.findings[0].evidence[1]
    assert desk.run(accept=("hides-upload",)).outcome == "published"
    assert (desk.stored(), desk.documents(-10)) == ([-10, 0], uploaded)


def test_a_run_with_all_of_an_uploads_results_takes_over(any_desk):
    any_desk.upload(-10, measure(MORI, day=1), measure(SWAP, day=5))
    any_desk.commit(CASES | measured(MORI, SWAP, day=5))
    assert (any_desk.run().findings, any_desk.stored()) == ([], [-10, 0])


def test_a_run_older_than_an_upload_is_stored_behind_it(desk):
    desk.upload(10, measure(NCCL))
    desk.commit(CASES | measured(MORI))
    assert (ids_of(desk.run()), desk.stored()) == (["not-latest"], [0, 10])


def test_an_id_that_an_upload_holds_is_never_taken(any_desk):
    any_desk.upload(0, measure(MORI))
    before = any_desk.rows()
    any_desk.commit(CASES | measured(MORI))
    report = any_desk.run(backfill=True, prune=True, accept=("run-id-conflict",))
    assert (report.outcome, ids_of(report)) == ("stopped", ["run-id-conflict"])
    assert (any_desk.rows(), any_desk.purges) == (before, [])


def test_a_backfill_that_breaks_off_purges_alerts_and_prunes_nothing(desk):
    desk.commit(CASES | measured(MORI))
    desk.commit(measured(SWAP))
    desk.run(backfill=True)

    def fail():
        raise Failure("the disk is full")

    desk.host.progress = lambda *_: desk.host.before_task.update(
        {"validate_and_store_commit": fail}
    )
    report = desk.run(backfill=True, prune=True)
    assert (report.outcome, statuses(report), desk.stored()) == ("failed", ["stored"], [0, 100])
    assert len(desk.purges) == 2
    assert "the disk is full" in desk.host.notices[-1].lines[0]


def test_a_refused_purge_fails_and_is_made_up_for_by_the_next_run(desk):
    desk.commit(CASES | measured(MORI))
    desk.env["REINGEST_COLLECTIVEX_PURGE_SECRET"] = "a-stale-secret"
    report = desk.run(new=True)
    assert (report.outcome, ids_of(report), desk.stored()) == ("failed", ["purge-failed"], [0])
    assert len(desk.host.notices) == 1
    assert "a-stale-secret" not in repr([report, desk.host.notices, desk.host.pages])
    desk.env = desk.box.env
    assert [desk.run(new=True).purged for _ in range(2)] == [True, False]
    assert desk.box.ledger()["tokens_leaked"] == 0


def test_the_purge_carries_the_bypass_secret(desk):
    desk.commit(CASES | measured(MORI))
    desk.env["REINGEST_COLLECTIVEX_BYPASS_SECRET"] = "let-me-in"
    desk.run()
    purge = desk.world.requests[-1].request
    assert (purge.query, purge.body) == ({"scope": "collectivex"}, b"")
    assert purge.headers["x-vercel-protection-bypass"] == "let-me-in"


def test_file_names_stay_text_on_the_page(desk):
    desk.commit(CASES | {"b200/<img src=x> @team.json": b"[]"})
    desk.run()
    assert r"\<img src=x\>" in desk.host.pages[0]
    assert "@team" not in desk.host.pages[0]


def test_replace_clears_the_page_cache_of_that_run_only(any_desk):
    first_sha = any_desk.commit(CASES | measured(MORI))
    any_desk.commit(measured(SWAP))
    any_desk.run(backfill=True)
    any_desk.sql("alter table cx_runs add compact_br bytea")
    any_desk.sql("alter table cx_runs add compact_version int")
    any_desk.sql("update cx_runs set compact_br = %s, compact_version = 3", b"\x00\xff")
    any_desk.run(sha=first_sha)
    cached_pages = any_desk.sql("select compact_br, compact_version from cx_runs order by run_id")
    assert cached_pages == [(None, None), (b"\x00\xff", 3)]


@pytest.mark.parametrize(
    "files",
    [{}, CASES | {"archived-cases.json": CASES["cases.json"]}, {"cases.json": {"schema": 2}}],
    ids=["no-directory", "case-lists", "unknown-format"],
)
@pytest.mark.parametrize("options", [{}, {"new": True}], ids=["default", "new"])
def test_tree_without_results_raises_no_alarm(desk, files, options):
    desk.upload(-10, measure(NCCL))
    if files:
        desk.commit(files)
    report = desk.run(**options)
    assert (report.outcome, report.findings, desk.host.notices) == ("nothing-owed", [], [])
    assert (desk.stored(), desk.purges) == ([-10], [])


def test_schedule_does_not_open_the_database_after_results_were_removed(desk):
    desk.commit(CASES | measured(MORI))
    desk.commit(BROKEN)
    desk.commit({path_of(MORI): None, path_of(NCCL): None})
    report = desk.run(new=True)
    assert (report.outcome, desk.host.notices, desk.host.pages) == ("nothing-owed", [], [])
    assert not list(desk.world.store.path.parent.glob("*.db"))


def test_idle_schedule_retries_a_failed_purge(desk):
    desk.commit(CASES | measured(MORI))
    desk.env["REINGEST_COLLECTIVEX_PURGE_SECRET"] = "a-stale-secret"
    desk.run(new=True)
    desk.commit({path_of(MORI): None})
    desk.env = desk.box.env
    assert [desk.run(new=True).purged for _ in range(2)] == [True, False]
