import pytest

from reingest.curves.reading import Reading
from reingest.publications.comparison import Expected
from reingest.publications.verification import evaluate_ingest
from reingest.results.inspection import inspect
from tests.reingest.dashboard.published import NAMES, published
from tests.sweeps import agentic_row, as_json, eval_job, fixed_row, multinode_row, sweep

MULTINODE = {"is_multinode": True, "prefill_tp": 4, "prefill_num_workers": 1}
AGENTIC = {"benchmark_type": "agentic_traces", "isl": None, "osl": None}


def find_landed(api, dashboard, results, run, attempt=None, **options):
    """Stored rows have the throughput of the artifacts' first row, unless they bring their own."""
    speed = {"tput_per_gpu": results.rows[0].throughput} if results.rows else {}
    rows = [{"metrics": speed} | row for row in api.replies.get("/benchmarks", [])]
    api.replies = {
        "/availability": rows,
        "/evaluations": [],
        "/trace-availability": {},
        **api.replies,
        "/benchmarks": rows,
    }
    expected = Expected(run, attempt, results, **options)
    return evaluate_ingest(Reading(dashboard, lambda: NAMES), expected).run_comparison.comparison


def test_lists_the_rows_that_this_run_did_not_store(api, dashboard):
    api.replies["/benchmarks"] = [published(4, run=7), published(8, run=6)]
    landed = find_landed(api, dashboard, inspect(sweep(fixed_row(4), fixed_row(8))), 7)
    assert (str(landed), landed.is_complete) == ("1 of 2 benchmark rows", False)
    assert landed.missing == ("dsr1 fp8 b200 sglang 8k/1k tp8 conc 8",)


@pytest.mark.parametrize(
    ("row", "stored"),
    [
        (fixed_row(hw="cluster:b200-lab", pp=2), {}),
        (fixed_row(recipe_fingerprint="a"), {}),
        (agentic_row(kv_offloading="dram"), AGENTIC | {"offload_mode": "on"}),
        (multinode_row(), MULTINODE | {"disagg": True, "decode_num_workers": 2}),
        (multinode_row(decoders=0), MULTINODE | {"decode_tp": 0}),
        (multinode_row(decoders=0), MULTINODE | {"decode_tp": 4, "decode_num_workers": 1}),
    ],
)
def test_knows_a_row_in_the_form_that_the_app_stores(api, dashboard, row, stored):
    api.replies["/benchmarks"] = [published(**stored)]
    assert find_landed(api, dashboard, inspect(sweep(row)), 100, 1).is_complete


def test_each_recipe_has_to_land(api, dashboard):
    api.replies["/benchmarks"] = [published(recipe_fingerprint="a")]
    results = inspect(sweep(*(fixed_row(recipe_fingerprint=recipe) for recipe in "ab")))
    (missing,) = find_landed(api, dashboard, results, 100).missing
    assert missing.endswith("(recipe b)")


def test_an_evals_only_ingest_is_proved_by_its_evals(api, dashboard):
    api.replies["/evaluations"] = [published(64, task="gsm8k"), published(8, run=6, task="gsm8k")]
    results = inspect(sweep(fixed_row()) | {"eval_a": eval_job(), "eval_b": eval_job(conc=8)})
    assert str(find_landed(api, dashboard, results, 100, evals_only=True)) == "1 of 2 eval rows"


def test_expecting_nothing_proves_nothing(api, dashboard):
    api.replies["/evaluations"] = []
    assert not find_landed(api, dashboard, inspect({}), 100).is_complete


@pytest.mark.parametrize("metrics", [{"tput_per_gpu": 0}, {"tput_per_gpu": 1}, {}])
def test_a_row_with_another_throughput_has_not_landed(api, dashboard, metrics):
    api.replies["/benchmarks"] = [published(metrics=metrics)]
    [missing] = find_landed(api, dashboard, inspect(sweep(fixed_row())), 100).missing
    assert "tput_per_gpu is stored as" in missing


def test_a_row_with_another_latency_has_not_landed(api, dashboard):
    row = fixed_row(median_ttft=0.5)
    api.replies["/benchmarks"] = [published(metrics=row | {"median_ttft": 5})]
    [missing] = find_landed(api, dashboard, inspect(sweep(row)), 100).missing
    assert missing.endswith("median_ttft is stored as 5, not 0.5")


def test_the_rows_of_another_attempt_have_not_landed(api, dashboard):
    api.replies["/benchmarks"] = [published()]
    assert find_landed(api, dashboard, inspect(sweep(fixed_row())), 100, 2).found == 0


def test_copies_that_disagree_exempt_only_their_own_row_from_the_comparison(api, dashboard):
    artifacts = sweep(fixed_row(4), fixed_row(8))
    artifacts["bmk_job0"] = {"row.json": as_json(fixed_row(4, tput_per_gpu=7))}
    halved = {"metrics": {"tput_per_gpu": 50}}
    api.replies["/benchmarks"] = [published(4) | halved, published(8) | halved]
    [missing] = find_landed(api, dashboard, inspect(artifacts), 100).missing
    assert missing.startswith("dsr1 fp8 b200 sglang 8k/1k tp8 conc 8")


def test_a_job_without_traces_exempts_only_its_own_row(api, dashboard):
    artifacts = sweep(agentic_row(4), agentic_row(8))
    del artifacts["agentic_job0"]
    api.replies["/benchmarks"] = [published(conc, **AGENTIC) | {"id": conc} for conc in (4, 8)]
    [missing] = find_landed(api, dashboard, inspect(artifacts), 100).missing
    assert missing.startswith("the trace of")
    assert missing.endswith("conc 8")
