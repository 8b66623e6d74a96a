import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reingest.findings import verdict
from reingest.results.artifacts import read_folder
from reingest.results.inspection import Counts, inspect
from tests.sweeps import (
    agentic_row,
    as_json,
    eval_aggregate,
    eval_job,
    eval_result,
    fixed_row,
    multinode_row,
    sweep,
)

GOOD = fixed_row(1)
EVALS = {"eval_a": eval_job(), "eval_results_all": eval_aggregate({})}
LATER = "results_2026-05-02T10-00-00.5.json"
BATCH = {"eval_concs": [64, 256], "completed_eval_concs": [64], "failed_eval_concs": [256]}


def found(artifacts):
    return [f"{finding.level} {finding.id}" for finding in inspect(artifacts).findings]


def without(artifacts, *names):
    return {name: files for name, files in artifacts.items() if name not in names}


def with_file(artifact, data, name="file.json"):
    return sweep(GOOD) | {artifact: {name: data}}


def test_a_whole_sweep_has_no_finding():
    results = inspect(
        sweep(GOOD, multinode_row(), multinode_row(decoders=1), agentic_row()) | EVALS
    )
    assert (results.findings, results.counts) == ((), Counts(3, 1, 1))
    assert (len(results.rows), len(results.evals)) == (4, 1)


@pytest.mark.parametrize(
    ("artifacts", "finding"),
    [
        ({}, "stop no-results"),
        (with_file("results_bmk", b'[{"hw"'), "stop artifact-unreadable"),
        (with_file("results_bmk", b"null"), "stop artifact-unreadable"),
        (with_file("bmk_job0", b'{"hw": "\xff"}'), "stop artifact-unreadable"),
        (sweep(GOOD, fixed_row(mean_ttft=float("nan"))), "stop artifact-unreadable"),
        (sweep(GOOD, fixed_row(tp=float("inf"))), "stop artifact-unreadable"),
        (sweep(GOOD, fixed_row(hw=["b200"])), "stop row-malformed"),
        (sweep(GOOD, fixed_row(tp="8.0")), "stop row-malformed"),
        (sweep(GOOD, fixed_row(tput_per_gpu=None)), "stop row-malformed"),
        (with_file("bmk_job0", as_json(GOOD | {"p99_ttft": 2})), "stop copies-disagree"),
        (sweep(GOOD, GOOD | {"tput_per_gpu": 7}), "stop copies-disagree"),
        (sweep(GOOD, {}), "warn row-skipped"),
        (sweep(GOOD, fixed_row(isl=None)), "warn row-skipped"),
        (with_file("results_bmk", as_json([GOOD, 3])), "warn row-skipped"),
        (sweep(GOOD, agentic_row(num_requests_successful=0)), "warn row-failed"),
        (sweep(GOOD, fixed_row(1, benchmark_outcome={"status": "failed"})), "warn row-failed"),
        (sweep(GOOD, GOOD), "warn point-repeated"),
        (with_file("bmk_late", as_json(fixed_row(2))), "warn aggregate-mismatch"),
        (without(sweep(GOOD), "results_bmk"), "warn aggregate-mismatch"),
        (without(sweep(GOOD, fixed_row(2)), "bmk_job1"), "warn aggregate-mismatch"),
        (without(sweep(agentic_row()), "agentic_job0"), "warn traces-missing"),
        (sweep(GOOD) | {"agentic_failed": {}}, "warn traces-orphaned"),
        (without(sweep(GOOD), "run-stats"), "warn run-stats-missing"),
        (with_file("run-stats", b"<html>"), "warn metadata-unreadable"),
        (with_file("changelog-metadata", b"{"), "warn metadata-unreadable"),
        (with_file("eval_results_all", b"[]"), "warn artifact-empty"),
        (with_file("eval_results_all", b"[{"), "stop artifact-unreadable"),
        (with_file("eval_a", b"{", "meta_env.json"), "stop artifact-unreadable"),
        (with_file("eval_a", eval_result(), LATER), "warn eval-invalid"),
        (with_file("eval_a", eval_job()["meta_env.json"], "meta_env.json"), "warn eval-invalid"),
        (EVALS | {"eval_b": eval_job(eval_result(None), conc=8)}, "warn eval-invalid"),
        (EVALS | {"eval_b": eval_job(eval_result(1.5), conc=8)}, "warn eval-invalid"),
        (EVALS | {"eval_b": eval_job(conc="8")}, "warn eval-invalid"),
        (
            EVALS | {"eval_b": eval_job(eval_result(integration_error=1), LATER)},
            "warn eval-invalid",
        ),
        (EVALS | {"eval_b": eval_job(eval_result(**{"n-samples": {}}))}, "warn eval-invalid"),
        (EVALS | {"eval_a": eval_job(file="results_conc64.json", **BATCH)}, "warn eval-invalid"),
        (EVALS | {"eval_results_all": eval_aggregate({}, {"score": None})}, "warn eval-invalid"),
        (EVALS | {"eval_results_all": eval_aggregate({"score": 0.1})}, "stop copies-disagree"),
        (without(EVALS, "eval_results_all"), "warn aggregate-mismatch"),
    ],
)
def test_each_fault_gives_its_one_finding(artifacts, finding):
    assert found(artifacts) == [finding]


def test_a_run_whose_only_row_failed_stops():
    failed = sweep(agentic_row(num_requests_successful=0))
    assert found(failed) == ["stop no-results", "warn row-failed"]


def test_the_later_attempt_wins_and_the_earlier_needs_no_traces():
    first, second = (agentic_row(run_attempt=n, num_requests_successful=n) for n in (1, 2))
    results = inspect(without(sweep(second, first), "results_bmk", "agentic_job1"))
    assert ([row.raw for row in results.rows], results.findings) == ([second], ())


def test_a_job_that_was_retried_in_part_stops():
    first, retry = [fixed_row(c, run_attempt=1) for c in (1, 2)], fixed_row(2, run_attempt=2)
    artifacts = sweep(retry, first[0]) | {"bmk_job1": {"rows.json": as_json(first)}}
    assert found(artifacts) == ["stop job-partly-retried"]


def test_two_recipes_on_one_topology_are_both_stored():
    artifacts = sweep(*(fixed_row(recipe_fingerprint=f, tput_per_gpu=len(f)) for f in ("a", "bb")))
    assert (len(inspect(artifacts).rows), found(artifacts)) == (2, ["warn point-repeated"])


@pytest.mark.parametrize("earlier", [eval_result(0.2), eval_result(None)])
def test_the_latest_run_of_an_eval_wins(earlier):
    results = inspect(EVALS | {"eval_a": eval_job(file=LATER), "eval_z": eval_job(earlier)})
    assert ([row.score for row in results.evals], results.findings) == ([0.9], ())


def test_the_aggregate_may_predate_the_latest_run_of_an_eval():
    results = inspect(EVALS | {"eval_b": eval_job(eval_result(0.5), LATER)})
    assert ([row.score for row in results.evals], results.findings) == ([0.5], ())


def test_copies_that_disagree_are_shown_with_their_difference():
    (finding,) = inspect(with_file("bmk_job0", as_json(GOOD | {"tput_per_gpu": "7.5"}))).findings
    assert finding.evidence == (
        "dsr1 fp8 b200 sglang 8k/1k tp8 conc 1: "
        "bmk_job0/file.json and results_bmk/agg_bmk.json row 1 differ in tput_per_gpu",
    )


def test_undated_runs_of_an_eval_must_agree():
    undated = {f"eval_{s}": eval_job(eval_result(s), "results.json") for s in (0.2, 0.9)}
    assert found(without(EVALS, "eval_a") | undated) == ["stop copies-disagree"]


def test_each_task_is_an_eval():
    job = eval_job(eval_result(tasks=["gsm8k", "gpqa"]))
    results = inspect({"eval_a": job, "eval_results_all": eval_aggregate({}, {"task": "gpqa"})})
    assert (results.counts.evals, results.findings) == (2, ())


def test_an_eval_whose_sizes_the_collector_left_out_is_stored_once():
    assert len(inspect(EVALS | {"eval_a": eval_job(pp=2)}).evals) == 1


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_reads_files_as_windows_saves_them(encoding):
    saved = json.dumps([GOOD], indent=1).replace("\n", "\r\n").encode(encoding)
    assert inspect(with_file("results_bmk", saved)) == inspect(sweep(GOOD))


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("name"), inner),
    max_leaves=3,
)
FIELDS = sorted({*multinode_row(), *agentic_row(), *BATCH, "run_attempt", "kv_offload_backend"})


@given(st.dictionaries(st.sampled_from(FIELDS), VALUES, max_size=3), VALUES)
def test_no_value_in_one_row_costs_the_others(change, value):
    odd_eval = eval_job(eval_result(value, **{"n-samples": value}), **change)
    artifacts = sweep(fixed_row(hw="h100"), agentic_row() | change) | {"eval_a": odd_eval}
    results = inspect(artifacts | {"eval_results_all": eval_aggregate(change)})
    assert "h100" in [row.identity.hardware for row in results.rows]


def test_agrees_with_upstreams_newest_rules(reference_data):
    cases = reference_data / "artifacts" / "cases"
    for name, expected in json.loads((cases / "expected.json").read_bytes()).items():
        newest = expected.get("newest", expected)
        results = inspect(read_folder(cases / name))
        clean = newest["valid"] and name != "agentic-zero-successes"
        assert (verdict(results.findings) == "ok") == clean, name
        assert results.counts == Counts(newest["fixed"], newest["agentic"], newest["evals"]), name


@pytest.mark.parametrize(
    ("fields", "is_stored"),
    [
        ({"require_power": True, "power_valid": 1}, True),
        ({"require_power": True, "power_valid": "1"}, True),
        ({"require_power": False, "power_valid": 0}, True),
        ({"require_power": "true", "power_valid": 0}, True),
        ({"require_power": True, "power_valid": 0}, False),
        ({"require_power": True, "power_valid": True}, False),
        ({"require_power": True}, False),
    ],
)
def test_row_without_required_power_is_failed(fields, is_stored):
    results = inspect(sweep(GOOD, fixed_row(2, **fields)))
    assert len(results.rows) == 1 + is_stored
    assert [finding.id for finding in results.findings] == ([] if is_stored else ["row-failed"])


@pytest.mark.parametrize(("withheld_attempt", "expected_attempts"), [(1, [2]), (3, [])])
def test_withheld_retry_supersedes_earlier_copy(withheld_attempt, expected_attempts):
    withheld_row = fixed_row(run_attempt=withheld_attempt, require_power=True, power_valid=0)
    results = inspect(sweep(fixed_row(run_attempt=2), withheld_row))
    assert [row.attempt for row in results.rows] == expected_attempts


def test_last_valid_of_unordered_copies_is_stored():
    withheld_row = fixed_row(image="withheld", require_power=True)
    aggregate = as_json([fixed_row(image="first"), fixed_row(image="last"), withheld_row])
    results = inspect({"results_bmk": {"agg_bmk.json": aggregate}})
    assert [row.image for row in results.rows] == ["last"]
