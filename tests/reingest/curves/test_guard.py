from collections import defaultdict
from datetime import UTC, datetime, timedelta

import pytest

from reingest.curves.guard import Ingest, judge_curves, review_curves
from reingest.curves.reading import Reading
from reingest.dashboard.client import PublishedPoint
from reingest.dashboard.curves import spot_of_published
from reingest.dashboard.names import Names
from reingest.errors import Failure
from reingest.results.coverage import measure_coverage
from reingest.upstream.matrix.configs import MasterConfigs
from tests.reingest.dashboard.published import NAMES, published
from tests.sweeps import agentic_row, config, fixed_row, item, points, rows

MERGED = datetime(2026, 5, 10, 12, tzinfo=UTC)
TODAY = MERGED + timedelta(days=9)
CURVE = "dsr1 fp8 b200 sglang 8k/1k"
NEWER = published(date="2026-05-12")


def ingest(*written, planned=(4,), dated_at=TODAY, configs=None, **fields):
    measured, ours = rows(*written or [fixed_row(4)]), config(item(*planned))
    coverage = measure_coverage(points(a=ours), measured)
    return Ingest(
        measured, coverage, MasterConfigs(configs or {"a": ours}), MERGED, dated_at, **fields
    )


def judge(shown, ours):
    by_curve = defaultdict(list)
    for point in (PublishedPoint(**point) for point in shown):
        by_curve[spot_of_published(point, NAMES).curve].append(point)
    return judge_curves(by_curve, NAMES, ours)


def review_with(dashboard, names, ours):
    return review_curves(Reading(dashboard, lambda: names), ours)


def found(shown, ours):
    return [finding.id for finding in judge(shown, ours).findings]


def test_lists_the_curves_that_would_change():
    review = judge([published(), published(hardware="h100")], ingest(fixed_row(), agentic_row()))
    assert [str(change) for change in review.changes] == [
        f"{CURVE}: 1 point from run 100 of 2026-05-01, replaced by 1 point",
        "dsr1 fp8 b200 sglang agentic: a new curve of 1 point",
    ]
    assert review.findings == ()


def test_a_newer_curve_stops_with_evidence_that_does_not_age():
    (finding,) = judge([NEWER], ingest()).findings
    assert (finding.id, finding.waivable) == ("superseded", True)
    assert finding.evidence == (f"{CURVE}: published on 2026-05-12 by run 100",)
    assert judge([NEWER], ingest(dated_at=TODAY + timedelta(days=3))).findings == (finding,)


@pytest.mark.parametrize(
    ("started", "findings"),
    [("2026-05-10T11:00Z", []), ("2026-05-10T13:00Z", ["superseded"]), (None, ["superseded"])],
)
def test_on_the_day_of_the_merge_the_start_decides(started, findings):
    point = published(date="2026-05-10") | ({"run_started_at": started} if started else {})
    assert found([point], ingest()) == findings


def test_rows_with_the_original_date_stay_behind_a_newer_curve():
    review = judge([NEWER, NEWER | {"conc": 8}], ingest(planned=(4, 8), dated_at=MERGED))
    assert ([change.effect for change in review.changes], review.findings) == (["stays-behind"], ())


def test_the_incidents_own_ingest_is_no_newer_result():
    assert found([NEWER], ingest(is_accounted_for=lambda layer: layer.run == 100)) == []


def test_speculation_splits_a_fixed_length_curve_but_no_agentic_one():
    speculative = NEWER | {"spec_method": "mtp"}
    assert found([speculative], ingest()) == []
    agentic = speculative | {"benchmark_type": "agentic_traces", "isl": None, "osl": None}
    assert "superseded" in found([agentic], ingest(agentic_row()))


@pytest.mark.parametrize(
    ("planned", "also_shown", "findings"),
    [
        ((4, 8), [published(8)], ["partial-coverage"]),
        ((4, 8), [published(8, prefill_tp=4)], ["partial-coverage"]),
        ((4, 8), [], []),
        ((4, 8), [published(2)], ["curve-shrinks"]),
        ((4,), [published(8)], ["curve-shrinks"]),
        ((4,), [published(4, recipe_fingerprint="twin")], ["curve-shrinks"]),
    ],
)
def test_only_losing_a_planned_point_stops(planned, also_shown, findings):
    assert found([published(4), *also_shown], ingest(planned=planned)) == findings


def test_an_ingest_must_not_hide_another_keys_points():
    configs = {"a": config(item(4)), "b": config(item(8))}
    hidden, retired = judge(map(published, (4, 8, 16)), ingest(configs=configs)).findings
    assert (hidden.id, retired.id) == ("partial-coverage", "curve-shrinks")
    assert hidden.evidence == (f"{CURVE} would lose tp8 conc 8, a point of b",)


def test_the_keys_to_add_bring_the_keys_of_their_other_curves():
    configs = {
        "a": config(item(4)),
        "b": config(item(8), agentic=[item(1, 2)]),
        "c": config(agentic=[item(4)]),
        "d": config(item(8), runner="h200"),
    }
    [hidden] = judge(map(published, (4, 8)), ingest(configs=configs)).findings
    assert hidden.remedy.endswith("together with b, c (4 more jobs).")


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"planned": (4, 8)}, "Some jobs left no result"),
        ({"configs": {"a": config(item(4, 8))}}, "The sweep has only a part of a"),
        ({"configs": {"a": config(item(4, 8))}, "append_only": True}, "The PR is `append-only`"),
    ],
)
def test_the_remedy_names_the_reason(fields, reason):
    [finding] = judge([published(8, image="old:1")], ingest(**fields)).findings
    assert finding.remedy.startswith(reason)


@pytest.mark.parametrize(
    ("throughput", "speed", "drops"),
    [(81, 50, []), (80, 50, ["throughput -20%"]), (300, 25, ["interactivity -50%"])],
)
def test_a_large_drop_at_a_point_in_common_warns(throughput, speed, drops):
    before = published(metrics={"tput_per_gpu": 100, "median_intvty": 50})
    review = judge([before], ingest(fixed_row(tput_per_gpu=throughput, median_intvty=speed)))
    assert [(f.id, f.level, *f.evidence) for f in review.findings] == [
        ("large-drop", "warn", f"{CURVE} tp8 conc 4: {drop}") for drop in drops
    ]
    assert f"at 1 point in common, throughput {throughput - 100:+.1f}%" in str(review.summaries[0])


def test_append_only_extends_a_curve_unless_its_image_changed():
    other_point, appending = NEWER | {"conc": 8}, ingest(append_only=True)
    review = judge([other_point], appending)
    assert (review.changes[0].points_after, review.findings) == (2, ())
    assert found([NEWER], appending) == ["superseded"]
    assert found([other_point | {"image": "new:2"}], appending) == ["superseded", "curve-shrinks"]


def test_an_append_extends_an_agentic_curve_whose_lines_have_different_images():
    agentic = {"benchmark_type": "agentic_traces", "isl": None, "osl": None}
    shown = [published(8, **agentic), published(8, spec_method="mtp", image="other:1", **agentic)]
    [change] = judge(shown, ingest(agentic_row(), append_only=True)).changes
    assert (change.effect, change.points_after) == ("extends", 3)


def test_evals_only_touches_no_curve(api, dashboard):
    assert review_with(dashboard, NAMES, ingest(evals_only=True)).changes == ()
    assert api.requests == []


def test_asks_once_for_models_that_share_a_name(api, dashboard):
    api.replies["/benchmarks"] = api.replies["/benchmarks/history"] = [NEWER | {"model": "glm5.1"}]
    ours = ingest(*(fixed_row(infmax_model_prefix=model) for model in ("glm5", "glm5.1")))
    review = review_with(dashboard, NAMES, ours)
    assert [change.effect for change in review.changes] == ["new", "replaces"]
    models = [query["model"] for path, query in api.requests if path == "/benchmarks"]
    assert sorted(models) == ["dsr1", "glm5"]  # dsr1 is planned and has no row


def test_looks_up_a_start_time_that_the_points_lack(api, dashboard):
    api.replies["/benchmarks"] = api.replies["/benchmarks/history"] = [published(date="2026-05-10")]
    earlier = {"github_run_id": "100", "run_started_at": "2026-05-10T08:00:00Z"}
    api.replies["/workflow-info/changelogs"] = {"dates": []}
    api.replies["/workflow-info"] = {"runs": [], "runConfigs": [earlier]}
    assert review_with(dashboard, NAMES, ingest()).findings == ()


def test_a_model_known_only_from_a_setting_may_be_stored_under_any_key(api, dashboard):
    api.replies["/benchmarks"] = api.replies["/benchmarks/history"] = [
        NEWER | {"model": "deepseek-r1"}
    ]
    review = review_with(dashboard, Names({}.get, {"dsr1": "R1"}), ingest())
    assert [finding.id for finding in review.findings] == ["superseded"]


@pytest.mark.parametrize("model", ["dsr1", "novel"])
def test_curves_that_cannot_be_read_are_a_failure(api, dashboard, model):
    api.replies["/benchmarks"] = 503
    with pytest.raises(Failure, match="the dashboard cannot be read"):
        review_with(dashboard, NAMES, ingest(fixed_row(infmax_model_prefix=model)))


def test_stops_if_an_unreadable_config_may_plan_a_lost_point():
    configs = {"a": config(item(4)), "unreadable": config({"tp": 8, "conc-range": "4-8"})}
    assert "curves-unknown" in found([published(), published(conc=8)], ingest(configs=configs))
    assert found([published()], ingest(configs=configs)) == []
