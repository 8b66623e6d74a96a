"""Retried points, and which jobs' own uploads it takes to judge them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reingest.results.inspection import inspect
from reingest.results.job_copies import job_uploads_to_read
from tests.sweeps import as_json, fixed_row, multinode_row

FIRST, RETRY = (fixed_row(1, tput_per_gpu=speed) for speed in (5.0, 7.0))


def run(*jobs, collected=None, late=()):
    """Each job is a list of rows. The artifacts are in the order of their upload."""

    def upload(rows):
        return {f"agg_{n}.json": as_json(row) for n, row in enumerate(rows)}

    # The collector goes by name, and names do not sort by age.
    rows = [row for job in reversed(jobs[:collected]) for row in job]
    return {
        **{f"bmk_{99 - n}": upload(job) for n, job in enumerate(jobs)},
        "results_bmk": {"agg_bmk.json": as_json(rows)},
        "run-stats": {"run_stats.json": b"{}"},
        **{f"bmk_late{n}": upload(job) for n, job in enumerate(late)},
    }


def judged(artifacts):
    results = inspect(artifacts, list(artifacts))
    return [row.raw for row in results.rows], [finding.id for finding in results.findings]


def read_sparingly(artifacts):
    held = {name: files for name, files in artifacts.items() if not name.startswith("bmk_")}
    for batch in job_uploads_to_read(held, list(artifacts), batch_size=1):
        held |= {name: artifacts[name] for name in batch}
    return held


@pytest.mark.parametrize("artifacts", [run([FIRST], [RETRY]), run([FIRST], late=[[RETRY]])])
def test_the_later_upload_of_a_point_wins(artifacts):
    assert judged(artifacts) == ([RETRY], ["point-repeated"])


def test_the_higher_attempt_wins_over_the_later_upload():
    first, retry = FIRST | {"run_attempt": 1}, RETRY | {"run_attempt": 2}
    assert judged(run([retry], [first])) == ([retry], ["point-repeated"])


def test_a_later_aggregate_must_hold_the_copy_that_wins():
    artifacts = run([FIRST]) | {"bmk_99": {"agg.json": as_json(RETRY)}}
    assert judged(artifacts)[1] == ["copies-disagree"]


def test_a_later_upload_of_only_some_of_a_jobs_points_stops():
    rows = [multinode_row() | {"conc": conc} for conc in (4, 8)]
    assert "job-partly-retried" in judged(run(rows, [rows[1] | {"tput_per_gpu": 7.0}]))[1]


def test_no_job_is_read_where_the_aggregate_accounts_for_each():
    multinode = [multinode_row() | {"conc": conc} for conc in (4, 8)]
    held = read_sparingly(run([fixed_row(1)], [fixed_row(2)], multinode))
    assert list(held) == ["results_bmk", "run-stats"]


def test_a_retry_is_found_from_the_newest_upload_back():
    held = read_sparingly(run([FIRST], [fixed_row(2)], [fixed_row(3)], [RETRY]))
    assert list(held) == ["results_bmk", "run-stats", "bmk_96"]


CHANGES = st.fixed_dictionaries(
    {"conc": st.integers(1, 4), "tput_per_gpu": st.sampled_from([5.0, 7.0])},
    optional={"benchmark_outcome": st.just({"status": "failed"})},
)
JOBS = CHANGES.map(lambda change: [fixed_row() | change]) | st.lists(
    CHANGES.map(multinode_row().__or__), min_size=1, max_size=2, unique_by=lambda row: row["conc"]
)


@given(st.lists(JOBS, max_size=5), st.none() | st.integers(0, 4), st.lists(JOBS, max_size=1))
def test_the_jobs_that_go_unread_change_nothing(jobs, collected, late):
    artifacts = run(*jobs, collected=collected, late=late)
    sparing, whole = (inspect(a, list(artifacts)) for a in (read_sparingly(artifacts), artifacts))
    assert {row: row.raw for row in sparing.rows} == {row: row.raw for row in whole.rows}
    assert [f.id for f in sparing.findings] == [f.id for f in whole.findings]
    assert sparing.counts == whole.counts
