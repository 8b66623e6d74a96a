import gzip
import json
from pathlib import Path

import pytest

from reingest.errors import BadInput, Unreadable
from reingest.sandbox.stories.collectivex import measure, path_of
from tests.collectivex import CASES, FIRST_ID, MORI, NCCL, SWAP, ids_of, measured, statuses

pytest_plugins = ["tests.collectivex"]

PRUNE = {"backfill": True, "prune": True}
FIRST, SECOND, THIRD = (str(FIRST_ID + second) for second in (0, 100, 200))


def with_a_stale_run(desk):
    """Runs 0 and 100 are stored, and the commit of the second has left main."""
    first = desk.commit(CASES | measured(MORI))
    desk.commit(measured(SWAP))
    desk.run(backfill=True)
    desk.rewind(first)
    return desk


def test_prune_asks_keeps_uploads_and_can_be_undone_exactly(any_desk):
    desk = with_a_stale_run(any_desk)
    desk.upload(-10, measure(NCCL))
    desk.upload(500, measure(NCCL))
    seen = []
    report = desk.run(**PRUNE, answer=lambda: not seen.append(desk.rows()))
    assert (report.outcome, desk.asked, desk.stored()) == ("published", [[100]], [-10, 0, 500])
    assert desk.world.requests[-1].request.query == {"scope": "collectivex", "immediate": "true"}
    restored = desk.run(restore=report.archive)
    assert (restored.restored, restored.purged) == ([FIRST_ID + 100], True)
    assert [desk.rows()] == seen
    assert ids_of(desk.run(restore=report.archive)) == ["run-id-taken"]
    assert [desk.rows()] == seen


@pytest.mark.parametrize(
    ("options", "outcome"),
    [({"answer": None}, "waiting"), ({"answer": False}, "stopped"), ({"dry_run": True}, "planned")],
)
@pytest.mark.parametrize("mode", [PRUNE, {"delete_run": SECOND}])
def test_without_a_yes_runs_are_only_listed(desk, mode, options, outcome):
    report = with_a_stale_run(desk).run(**mode, **options)
    assert (report.outcome, report.archive, desk.stored()) == (outcome, None, [0, 100])
    assert [removal["run_id"] for removal in report.as_json()["removals"]] == [FIRST_ID + 100]


def test_prune_never_empties_the_database(desk):
    root = desk.world.store.main
    with_a_stale_run(desk).rewind(root)
    assert ids_of(desk.run(**PRUNE)) == ["no-results-commits", "nothing-to-keep"]
    desk.commit(CASES)
    assert ids_of(desk.run(**PRUNE)) == ["nothing-to-keep"]
    assert (desk.stored(), desk.asked) == ([0, 100], [])


def test_prune_lists_a_run_that_no_longer_validates_and_passes_a_removed_folder(desk):
    desk.commit(CASES | measured(MORI))
    desk.run()
    broken = desk.commit({path_of(MORI): b"{"})
    desk.upload(100)
    desk.sql(
        "update cx_runs set source_branch = 'main', source_sha = %s where run_id = %s",
        broken,
        SECOND,
    )
    store = desk.world.store
    tree = store.edit(broken, {"collectivex": None})
    desk.rewind(store.commit(tree, [broken], "Remove it\n", "contributor", desk.world.now))
    report = desk.run(**PRUNE)
    assert statuses(report) == ["stored", "invalid", "skipped"]
    assert ([each.reason for each in report.removals], desk.stored()) == (
        ["its commit has 1 problem"],
        [0],
    )


def test_prune_clears_a_conflict_from_rewritten_history_and_stores_the_new_commit(any_desk):
    root = any_desk.world.store.main
    any_desk.commit(CASES | measured(MORI), 0)
    any_desk.run()
    any_desk.rewind(root)
    any_desk.commit(CASES | measured(NCCL), 0)
    assert ids_of(any_desk.run()) == ["run-id-conflict"]
    assert any_desk.documents(0) == [measure(MORI)]
    report = any_desk.run(**PRUNE)
    assert (report.outcome, statuses(report), report.findings) == ("published", ["stored"], [])
    assert any_desk.documents(0) == [measure(NCCL)]


def test_prune_spares_a_run_that_another_writer_stores_meanwhile(desk):
    def another_writer():
        desk.commit(measured(NCCL))
        desk.run()

    with_a_stale_run(desk).host.before_task["validate_and_store_commit"] = another_writer
    desk.run(**PRUNE)
    assert desk.stored() == [0, 200]


def test_a_run_that_changed_since_it_was_listed_is_not_removed(desk):
    change = "update cx_runs set source_branch = null"
    report = with_a_stale_run(desk).run(**PRUNE, answer=lambda: not desk.sql(change))
    assert (ids_of(report), desk.stored()) == (["run-changed"], [0, 100])


def test_nothing_is_removed_unless_the_archive_is_written(desk):
    (with_a_stale_run(desk).home / "archives").touch()
    assert (desk.run(delete_run=SECOND).outcome, desk.stored()) == ("failed", [0, 100])


def test_a_deleted_run_returns_only_when_a_person_says_so(desk):
    desk.commit(CASES | measured(MORI))
    desk.run()
    desk.run(delete_run=FIRST)
    assert (statuses(desk.run(new=True)), statuses(desk.run(backfill=True))) == ([], ["skipped"])
    assert (ids_of(desk.run()), desk.stored()) == (["deleted-run"], [])
    assert (desk.run(accept=("deleted-run",)).outcome, desk.stored()) == ("published", [0])
    desk.run(restore=desk.run(delete_run=FIRST).archive)
    assert not [name for name in desk.variables if "deleted" in name]


def test_a_restored_run_that_the_app_deletes_does_not_return_with_the_schedule(desk):
    desk.commit(CASES | measured(MORI))
    desk.run()
    desk.run(restore=desk.run(delete_run=FIRST).archive)
    desk.sql("delete from cx_runs")
    assert desk.run(new=True).results == {}


def test_deleting_an_unknown_run_changes_nothing(desk):
    report = desk.run(delete_run="7")
    assert (report.outcome, ids_of(report), desk.purges) == ("nothing-owed", ["no-such-run"], [])


def test_an_upload_is_deleted_only_by_a_waiver(desk):
    desk.upload(0, measure(MORI))
    assert (ids_of(desk.run(delete_run=FIRST)), desk.stored()) == (["uploaded-run"], [0])
    desk.run(delete_run=FIRST, accept=("uploaded-run",))
    assert desk.stored() == []


def with_an_upload_that_only_the_latest_run_covers(desk):
    """Upload 50 has a result that run 100 lacks and run 200 has. Returns run 100's commit."""
    desk.upload(50, measure(NCCL))
    lacking = desk.commit(CASES | measured(MORI), 100)
    desk.commit(measured(NCCL), 200)
    assert statuses(desk.run(new=True)) == ["refused", "stored"]
    assert statuses(desk.run(new=True)) == ["stored"]
    return lacking


@pytest.mark.parametrize("mode", [PRUNE, {"delete_run": THIRD}])
def test_a_removal_hides_an_upload_only_by_a_waiver(any_desk, mode):
    desk = any_desk
    desk.rewind(with_an_upload_that_only_the_latest_run_covers(desk))
    for dry_run in (True, False):
        report = desk.run(**mode, dry_run=dry_run)
        assert (report.outcome, ids_of(report)) == ("stopped", ["hides-upload"])
    assert (desk.asked, desk.stored()) == ([], [50, 100, 200])
    report = desk.run(**mode, accept=("hides-upload",))
    assert (report.outcome, ids_of(report)) == ("published", ["hides-upload"])
    assert desk.stored() == [50, 100]


def test_an_upload_is_looked_at_again_after_the_question(desk):
    with_an_upload_that_only_the_latest_run_covers(desk)
    desk.commit(measured(SWAP), 300)
    desk.run()
    app_deletes = f"delete from cx_runs where run_id = {THIRD}"
    report = desk.run(delete_run=str(FIRST_ID + 300), answer=lambda: not desk.sql(app_deletes))
    assert (ids_of(report), desk.stored()) == (["hides-upload"], [50, 100, 300])


def test_prune_stops_where_rewritten_history_has_dropped_an_uploads_result(desk):
    desk.rewind(with_an_upload_that_only_the_latest_run_covers(desk))
    desk.commit(measured(SWAP), 300)
    assert (ids_of(desk.run(**PRUNE)), desk.stored()) == (["hides-upload"], [50, 100, 200, 300])


def test_a_removal_that_takes_nothing_more_from_an_upload_needs_no_waiver(desk):
    desk.upload(-10, measure(NCCL))
    desk.commit(CASES | measured(MORI))
    desk.commit(measured(SWAP))
    desk.run(backfill=True, accept=("hides-upload",))
    assert desk.run(delete_run=SECOND).findings == desk.run(delete_run=FIRST).findings == []
    assert desk.stored() == [-10]


def test_a_restore_does_not_hide_an_upload(any_desk):
    archive = with_a_stale_run(any_desk).run(delete_run=SECOND).archive
    any_desk.upload(50, measure(NCCL))
    for dry_run in (True, False):
        report = any_desk.run(restore=archive, dry_run=dry_run)
        assert (ids_of(report), any_desk.stored()) == (["hides-upload"], [0, 50])


def test_a_restore_into_a_refilled_database_moves_only_the_runs_whose_ids_are_taken(any_desk):
    desk = any_desk
    first = desk.commit(CASES | measured(MORI))
    desk.commit(measured(SWAP))
    desk.commit(measured(NCCL))
    desk.run(backfill=True)
    desk.rewind(first)
    before = []
    archive = desk.run(**PRUNE, answer=lambda: not before.extend(document_ids(desk))).archive
    _, (taken, _), *last_run, _ = before  # the backfill has written run 0 again
    desk.sql("update cx_run_docs set id = %s", taken)
    refilled = desk.rows()
    assert desk.run(restore=archive, dry_run=True).restored == [FIRST_ID + 100, FIRST_ID + 200]
    assert desk.rows() == refilled
    assert desk.run(restore=archive).outcome == "published"
    assert desk.documents(100) == [measure(MORI), measure(SWAP)]
    assert [row for row in document_ids(desk) if row[1] == FIRST_ID + 200] == last_run
    desk.upload(500, measure(NCCL))
    assert document_ids(desk)[-1][1] == FIRST_ID + 500


def document_ids(desk):
    return desk.sql("select id, run_id from cx_run_docs order by id")


def repacked(change):
    return lambda data: gzip.compress(b"".join(change(gzip.decompress(data).splitlines(True))))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data[:-20], "damaged"),
        (lambda data: b"", "damaged"),
        (gzip.decompress, "damaged"),
        (repacked(lambda lines: lines[:1]), "incomplete"),
        (repacked(lambda lines: lines[:2]), "incomplete"),
        (repacked(lambda lines: lines[:-1]), "incomplete"),
        (repacked(lambda lines: lines[:2] + lines[3:]), "incomplete"),
        (repacked(lambda lines: lines + lines[2:]), "damaged"),
        (lambda data: gzip.compress(b"[1]\n"), "damaged"),
        (lambda data: gzip.compress(gzip.decompress(data) + b"{}\n"), "damaged"),
        (
            lambda data: gzip.compress(gzip.decompress(data).replace(b'n": 1', b'n": 2', 1)),
            "upgrade reingest",
        ),
    ],
)
def test_a_damaged_archive_restores_nothing(desk, damage, cause):
    archive = Path(with_a_stale_run(desk).run(delete_run=SECOND).archive)
    archive.write_bytes(damage(archive.read_bytes()))
    assert_refused(desk, archive, cause)


def assert_refused(desk, archive, cause):
    before = desk.rows(), dict(desk.variables), desk.purges
    for dry_run in (True, False):
        with pytest.raises(Unreadable, match=cause):
            desk.run(restore=str(archive), dry_run=dry_run)
    assert (desk.rows(), desk.variables, desk.purges) == before


def test_a_value_that_cannot_be_read_back_is_not_restored(any_desk):
    archive = Path(with_a_stale_run(any_desk).run(delete_run=SECOND).archive)
    whole = gzip.decompress(archive.read_bytes()).splitlines()
    for number, column, text in [
        (1, "summary", "{"),
        (1, "generated_at", "infinity"),
        (1, "ingested_at", "2026-13-45"),
        (2, "doc", "{"),
        (2, "run_id", "7"),
    ]:
        lines = list(map(json.loads, whole))
        lines[number]["row"][column] = text
        archive.write_bytes(gzip.compress("\n".join(map(json.dumps, lines)).encode()))
        assert_refused(any_desk, archive, "damaged")


def test_blank_lines_do_not_damage_an_archive(desk):
    archive = Path(with_a_stale_run(desk).run(delete_run=SECOND).archive)
    archive.write_bytes(repacked(lambda lines: [*lines, b"\n", b" \r\n"])(archive.read_bytes()))
    assert desk.run(restore=str(archive)).restored == [FIRST_ID + 100]


def test_an_archive_of_version_1_restores_into_its_kind_of_database(
    postgres_desk, open_desk, tmp_path
):
    archive = tmp_path / "v1.jsonl.gz"
    archive.write_bytes(gzip.compress(Path(__file__).with_name("archive-v1.jsonl").read_bytes()))
    assert postgres_desk.run(restore=str(archive), dry_run=True).restored == [FIRST_ID]
    postgres_desk.run(restore=str(archive))
    assert postgres_desk.documents(0) == [measure(SWAP)]
    postgres_desk.upload(10, measure(SWAP))
    assert postgres_desk.sql("select id from cx_run_docs order by id") == [(41,), (42,)]
    with pytest.raises(BadInput, match="is from postgresql"):
        open_desk().run(restore=str(archive))
