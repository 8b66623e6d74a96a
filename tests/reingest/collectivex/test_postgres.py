"""What only the real server can show."""

import multiprocessing
import os
import signal
import socket
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from reingest.collectivex import store
from reingest.collectivex.database import WRITE_LOCK
from reingest.collectivex.tables import MIGRATIONS
from reingest.errors import BadInput, Failure
from reingest.sandbox.stories.collectivex import measure, path_of
from tests.collectivex import CASES, FIRST_ID, MORI, NCCL, SWAP, ids_of, measured

pytest_plugins = ["tests.collectivex"]
pytestmark = pytest.mark.slow

# Stands for any table that the app hangs on a run.
NOTES = """
    create table cx_notes (
        id serial primary key, about bigint references cx_runs on delete cascade,
        tags text[], day date, figures jsonb, said timestamptz default now(), remark text,
        page bytea default '\\x00ff'
    )
"""
A_NOTE = """
    insert into cx_notes (about, tags, day, figures)
    values (%s, '{"a,b", null}', '2026-10-01', '[0.10000000000000000001, "延迟"]')
"""


@pytest.fixture
def desk(open_desk, postgres_url):
    desk = open_desk(postgres_url)
    desk.commit(CASES | measured(MORI, SWAP))
    return desk


def schema_of(desk):
    return desk.sql(
        "select table_name, column_name, data_type from information_schema.columns "
        "where table_schema = 'public' order by 1, 2"
    )


def test_overlapping_ingests_wait_for_the_apps_lock_and_store_each_document_once(desk):
    waiters = "select count(*) from pg_locks where locktype = 'advisory' and not granted"
    with ThreadPoolExecutor() as pool:
        with psycopg.connect(desk.url) as app:
            app.execute("select pg_advisory_xact_lock(%s)", [WRITE_LOCK])
            runs = [pool.submit(desk.run) for _ in range(4)]
            while desk.sql(waiters) != [(4,)] and not any(run.done() for run in runs):
                time.sleep(0.02)
            assert schema_of(desk) == []
        assert [run.result().outcome for run in runs] == ["published"] * 4
    assert desk.documents(0) == [measure(MORI), measure(SWAP)]


def die_while_writing(desk):
    text = store._text

    def text_or_death(file):
        if file.path == path_of(SWAP):  # the old documents are deleted by now
            os.kill(os.getpid(), signal.SIGKILL)
        return text(file)

    store._text = text_or_death
    desk.run()


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_kill_in_the_middle_of_a_write_leaves_the_old_run_whole(desk):
    desk.run()
    before = desk.rows()
    writer = multiprocessing.get_context("fork").Process(target=die_while_writing, args=[desk])
    writer.start()
    writer.join()
    assert (writer.exitcode, desk.rows()) == (-signal.SIGKILL, before)
    assert desk.run().outcome == "published"


def test_the_apps_rows_survive_a_replace_and_return_with_a_restore(desk):
    desk.run()
    desk.sql(NOTES)
    desk.sql(A_NOTE, FIRST_ID)
    desk.run()
    before = desk.rows("cx_notes"), desk.sql("select figures::text from cx_notes")
    archive = desk.run(delete_run=str(FIRST_ID)).archive
    assert not any(desk.rows("cx_notes").values())
    desk.run(restore=archive)
    assert (desk.rows("cx_notes"), desk.sql("select figures::text from cx_notes")) == before
    assert "0.10000000000000000001" in before[1][0][0]

    desk.run(delete_run=str(FIRST_ID))
    desk.sql("drop table cx_notes")
    with pytest.raises(BadInput, match="no column cx_notes"):
        desk.run(restore=archive)
    assert desk.stored() == []


def test_an_archive_restores_into_a_database_that_was_built_anew(desk, open_desk, postgres):
    desk.upload(-50, measure(SWAP), measure(NCCL), measure(MORI))
    anew = open_desk(postgres.fresh_database())
    anew.run()
    for each, run_id in [(desk, FIRST_ID - 50), (anew, FIRST_ID)]:
        each.sql(NOTES)
        each.sql(A_NOTE, run_id)
    archive = desk.run(delete_run=str(FIRST_ID - 50), accept=("uploaded-run",)).archive
    counter = "select last_value from cx_run_docs_id_seq"
    assert (anew.run(restore=archive, dry_run=True).outcome, anew.sql(counter)) == (
        "planned",
        [(2,)],
    )
    assert anew.run(restore=archive).outcome == "published"
    assert anew.documents(-50) == [measure(SWAP), measure(NCCL), measure(MORI)]
    anew.sql(A_NOTE, FIRST_ID)
    assert anew.sql("select id from cx_notes where about < %s", FIRST_ID) == [(2,)]
    assert anew.run().outcome == "published"


def test_new_tables_are_recorded_for_the_apps_migration_runner(desk):
    desk.sql("create table schema_migrations (filename text primary key, applied_at date)")
    assert desk.run(dry_run=True).outcome == "planned"
    assert {row[0] for row in schema_of(desk)} == {"schema_migrations"}
    desk.run()
    assert desk.sql("select filename from schema_migrations order by 1") == list(zip(MIGRATIONS))
    with pytest.raises(psycopg.errors.CheckViolation):
        desk.upload(10**10)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ("drop table cx_run_docs, cx_runs", "cx_runs is missing; the table cx_run_docs is missing"),
        ("alter table cx_run_docs drop run_attempt", "cx_run_docs.run_attempt is missing"),
        ("alter table cx_runs alter summary type text", "cx_runs.summary is not of type jsonb"),
        ("alter table cx_runs add deleted_at timestamptz", "004_committed_results.sql"),
        ("alter table cx_runs add owner text not null", "cx_runs.owner needs a value"),
    ],
)
def test_another_schema_is_named_and_left_alone(desk, change, complaint):
    desk.run(delete_run="1")
    desk.sql(change)
    before = schema_of(desk)
    with pytest.raises(BadInput, match=complaint):
        desk.run(new=True)
    assert (schema_of(desk), len(desk.host.notices)) == (before, 1)


def test_odd_but_valid_json_is_stored(desk):
    odd = rb', "a": "\u0000", "a": 1e-999999, "b": "100%s \ud83d\ude00"}'
    plain = store.compact(measure(NCCL)).encode()
    desk.commit({path_of(NCCL): b"\xef\xbb\xbf" + plain[:-1] + odd})
    desk.run()
    assert desk.documents(100)[0] == measure(NCCL) | {"a": 0, "b": "100%s \U0001f600"}


def test_without_a_purge_secret_the_stale_cache_is_pointed_out(desk):
    del desk.env["REINGEST_COLLECTIVEX_PURGE_SECRET"]
    assert (ids_of(desk.run()), desk.purges) == (["cache-not-purged"], [])


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("postgresql://tester:hunter2@127.0.0.1:{port}/postgres", "refused the user"),
        ("postgresql+psycopg://tester:{password}@127.0.0.1:{port}/hunter2", "no such database"),
        ("postgres://tester:hunter2%zz@127.0.0.1:{port}/postgres", "cannot read"),
        ("postgresql://tester:hunter2@127.0.0.1:{closed}/postgres", "cannot be reached"),
        ("tester:hunter2@127.0.0.1:{port}/postgres", "not valid"),
    ],
)
def test_no_error_repeats_the_url(desk, postgres, url, cause):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        closed = unheard.getsockname()[1]
        desk.env["REINGEST_COLLECTIVEX_DATABASE_URL"] = url.format(closed=closed, **vars(postgres))
        try:
            said = repr(desk.run(new=True))
        except Failure as failure:
            said = "".join(traceback.format_exception(failure))
    said += repr(desk.host.notices)
    assert cause in said
    assert not any(part in said for part in ("hunter2", postgres.password, "127.0.0.1"))


def test_a_missing_root_certificate_is_named(tmp_path):
    def offer_tls():
        with server.accept()[0] as client:
            client.recv(8)
            client.sendall(b"S")
            client.recv(1)

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=offer_tls, daemon=True).start()
        options = f"sslmode=verify-full&gssencmode=disable&sslrootcert={tmp_path}/root.crt"
        url = f"postgresql://tester:hunter2@127.0.0.1:{server.getsockname()[1]}/db?{options}"
        with pytest.raises(BadInput, match="root certificate is missing"), store.Store.open(url):
            pass


def test_a_user_who_may_not_create_our_table_is_told_what_to_grant(desk):
    desk.run()
    desk.sql("drop table reingest_known_runs")
    desk.sql("create role narrow login password 'narrow'")
    desk.sql("revoke create on schema public from public")
    desk.sql("grant all on all tables in schema public to narrow")
    address = desk.url.partition("@")[2]
    desk.env["REINGEST_COLLECTIVEX_DATABASE_URL"] = f"postgresql://narrow:narrow@{address}"
    with pytest.raises(BadInput, match="grant it CREATE"):
        desk.run()
