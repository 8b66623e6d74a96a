"""Past a limit there is a clear refusal, in bounded memory and time."""

import gzip
import json
import re
import threading
from contextlib import contextmanager
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from reingest import limits
from reingest.errors import TryLater, Unreadable
from reingest.results.artifacts import read_folder
from reingest.sandbox.upstream.mixes import M2
from tests.awkward import oversized
from tests.awkward.capped import capped
from tests.awkward.oversized import MIB, PAST_A_LIMIT
from tests.recoveries import loss


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_a_document_past_a_limit_is_refused(name):
    assert PAST_A_LIMIT[name][1] in capped(oversized.past_a_limit, name)


def test_a_wholly_rewritten_changelog_takes_no_quadratic_time():
    assert capped(oversized.rewritten_changelog) == "([['k10000']], None)"


def test_repetitive_text_takes_no_quadratic_time():
    assert capped(oversized.repetitive_text) == "13"


@contextmanager
def serving(body, **headers):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            for name, value in headers.items():
                self.send_header(name.replace("_", "-"), value)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *_: None  # a refusal hangs up
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_compressed_body_is_read_whole():
    numbers = list(range(300_000))
    with serving(gzip.compress(json.dumps(numbers).encode(), 1), content_encoding="gzip") as url:
        assert oversized.fetch(url, "get") == numbers


def test_a_compressed_body_that_is_cut_off_is_not_taken_for_whole():
    cut_off = serving(gzip.compress(b"1234")[:-4], content_encoding="gzip")
    with cut_off as url, pytest.raises(TryLater, match="broke off"):
        oversized.fetch(url, "get")


def test_a_compressed_body_is_measured_as_it_grows():
    bomb = gzip.compress(bytes(70 * MIB), 1)
    with serving(bomb, content_encoding="gzip") as url:
        assert "larger than the limit of 64 MiB" in capped(oversized.fetch, url, "get")
    with serving(gzip.compress(bomb), content_encoding="gzip, gzip") as url:
        assert "compressed as gzip, gzip" in capped(oversized.fetch, url, "get")


def test_pages_that_never_end_are_refused():
    with serving(b"[1]", link='</?page=2>; rel="next"') as url:
        assert "limit of 100 pages" in capped(oversized.fetch, url, "pages")


def test_a_folder_of_artifacts_is_held_to_the_limit_of_a_run(tmp_path):
    for name in ("bmk_a", "bmk_b"):
        (tmp_path / f"{name}.zip").write_bytes(oversized.zip_of(1, 33))
    with pytest.raises(Unreadable, match="sum of the run's result files"):
        read_folder(tmp_path)


def plan_under_the_cap(desk):
    env = {**desk.box.env, "REINGEST_HOME": str(desk.home)}
    return capped(oversized.plan, str(desk.box.target), env=env)


def upload_copies(desk, original, count):
    for number in range(count):
        copy = replace(original, id=original.id * 100 + number, name=f"{original.name}_{number}")
        vars(copy)["archive"] = original.archive  # the same bytes, so that the test stays small
        original.run.artifacts.append(copy)
        desk.world.actions.artifacts[copy.id] = copy


def first_upload(desk, prefix):
    uploads = desk.world.incident.source.artifacts
    found = next(a for a in uploads if a.name.startswith(prefix) and a.name != "eval_results_all")
    vars(found).pop("archive", None)
    return found


def test_evals_with_large_samples_never_add_up_in_memory(desk_for):
    desk = desk_for(loss())
    evals = first_upload(desk, "eval_")
    evals.bulk = 50 * MIB
    upload_copies(desk, evals, 11)
    assert plan_under_the_cap(desk).startswith("(<Outcome.PLANNED")
    assert desk.counted("artifact_bytes") > 600 * MIB
    assert sum(path.stat().st_size for path in desk.home.rglob("*")) < 5 * MIB


def test_result_files_that_add_up_past_the_limit_stop_the_plan(desk_for):
    desk = desk_for(loss())
    result = first_upload(desk, "bmk_")
    result.files = {"row.json": b" " * 60 * MIB}
    upload_copies(desk, result, 20)
    assert "sum of the run's result files is larger" in plan_under_the_cap(desk)


@pytest.mark.parametrize(("megabytes", "refused"), [(30, False), (33, True)])
def test_a_log_is_read_up_to_its_limit_and_else_done_without(desk_for, megabytes, refused):
    desk = desk_for(loss(M2))  # with trailers, git gives the cause and the log is not read
    (job,) = desk.world.incident.target.jobs
    job.log += [(job.started_at, "✅🚀" + "x" * 988)] * (megabytes * 1024)
    assert "Outcome.PLANNED" in plan_under_the_cap(desk)
    plan = desk.plan()
    assert (plan.cause.id, bool(plan.cause.error)) == ("L1", not refused)
    assert any("limit of 32 MiB" in message for message in desk.host.said) == refused


def test_every_limit_is_documented_with_its_value():
    page = (Path(__file__).parents[2] / "docs" / "limits.md").read_text()
    stated = re.findall(r"`([A-Z_]+)` \| ([\d,]+)( MiB)?", page)
    values = {name: int(n.replace(",", "")) * (MIB if unit else 1) for name, n, unit in stated}
    assert values == {k: v for k, v in vars(limits).items() if k.isupper() and k != "MIB"}
