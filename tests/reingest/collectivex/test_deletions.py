"""A deleted run stays deleted, whoever deleted it and whichever machine ingests."""

import hashlib
import re

import pytest

from tests.collectivex import CASES, FIRST_ID, MORI, NCCL, SWAP, ids_of, measured, statuses

pytest_plugins = ["tests.collectivex"]

INGESTS = [{}, {"backfill": True}, {"new": True}, {"dispatch": True}]


def by_the_app(desk, second):
    for table in ("cx_run_docs", "cx_runs"):
        desk.sql(f"delete from {table} where run_id = %s", FIRST_ID + second)


def by_a_person(desk, second):
    desk.run(delete_run=str(FIRST_ID + second))


@pytest.mark.parametrize("delete", [by_the_app, by_a_person])
def test_no_ingest_on_another_machine_brings_it_back(any_desk, delete):
    desk = any_desk
    desk.commit(CASES | measured(MORI))
    desk.commit(measured(SWAP))
    desk.run(new=True)
    delete(desk, 100)
    for request in INGESTS:
        desk.variables.clear()
        report = desk.run(**request)
        assert desk.stored() == [0]
        assert not {"planned", "dispatched"} & {*statuses(report)}
    assert ids_of(desk.run(dry_run=True)) == ["deleted-run"]
    desk.run(backfill=True, accept=("deleted-run",))
    assert desk.stored() == [0, 100]


def test_a_run_that_someone_else_stored_stays_deleted_too(desk):
    desk.commit(CASES | measured(MORI))
    desk.run()
    desk.sql("drop table reingest_known_runs")
    desk.run(new=True)
    by_the_app(desk, 0)
    assert (ids_of(desk.run()), desk.stored()) == (["deleted-run"], [])


def variables_of_the_first_release(desk, settled, stored_ahead, deleted):
    database = hashlib.sha256(re.sub(r".*@|\?.*", "", desk.url).encode()).hexdigest()[:12]
    prefix = "reingest-collectivex" + "-embedded" * desk.url.startswith("sqlite")
    return {
        f"{prefix}-settled-{database}": settled,
        f"{prefix}-commit-{database}-{stored_ahead}": "stored",
        f"{prefix}-deleted-{deleted[0]}": deleted[1],
    }


def test_the_deletions_in_prefects_variables_are_carried_over(any_desk):
    desk = any_desk
    desk.commit(CASES | measured(MORI))
    settled, ahead, deleted = (desk.commit(measured(SWAP, day=day)) for day in (1, 2, 3))
    desk.run(backfill=True)
    for second in (100, 200, 300):
        by_the_app(desk, second)
    desk.sql("drop table reingest_known_runs")
    desk.variables = variables_of_the_first_release(desk, settled, ahead, (FIRST_ID + 300, deleted))
    desk.commit(measured(NCCL))
    assert statuses(desk.run(new=True, dry_run=True)) == ["skipped", "planned"]
    assert statuses(desk.run(new=True)) == ["stored"]

    desk.variables.clear()
    desk.run(backfill=True)
    assert desk.stored() == [0, 400]


def test_an_empty_database_is_refilled_whatever_the_old_variables_had_settled(desk):
    first, second, third = (desk.commit(CASES | measured(MORI, day=day)) for day in (1, 2, 3))
    desk.variables = variables_of_the_first_release(desk, first, second, (FIRST_ID + 200, third))
    desk.run(backfill=True)
    assert desk.stored() == [0, 100]
