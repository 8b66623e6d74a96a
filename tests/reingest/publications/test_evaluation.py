"""`evaluate_publication` on plain data: no sandbox, no client and no clock."""

from dataclasses import replace
from datetime import date

import pytest

from reingest.curves.corrections import OVERRIDES
from reingest.curves.stored import StoredRun
from reingest.dashboard.client import PublishedPoint
from reingest.dashboard.curves import Curve, Spot
from reingest.ingest.videos import StoredVideos
from reingest.publications.comparison import Comparison, Gap, RunComparison
from reingest.publications.evaluation import NOT_YET_COMPARED, evaluate_publication
from reingest.publications.facts import (
    IngestFacts,
    Provenance,
    PublicationFacts,
    SourceFacts,
    SweepFacts,
    VideoFacts,
)
from reingest.results.identity import Identity, Workers
from reingest.upstream.causes import Cause

MERGE, RECOVERY = "merge", "recovery"
RUN_ID, OTHER_RUN_ID = 100, 200
FRAMEWORK_OVERRIDES = "packages/db/src/etl/run-framework-overrides.ts"


def make_spot(hardware):
    curve = Curve("dsr1", "fp8", hardware, "sglang", (1024, 1024))
    workload = (curve.lengths, False, Workers(8), None, "none", 4)
    return Spot(curve, Identity("dsr1", hardware, "sglang", "fp8", "none", *workload))


B200, H100 = make_spot("b200"), make_spot("h100")
SPOTS_BY_KEY = {"b200-key": frozenset([B200]), "h100-key": frozenset([H100])}
INGESTED = IngestFacts(MERGE, source_run=RUN_ID, is_ingested=True)


def make_point(run_id, day=2):
    return PublishedPoint(
        model="dsr1",
        hardware="b200",
        framework="sglang",
        precision="fp8",
        prefill_tp=8,
        conc=4,
        date=date(2027, 1, day),
        run_url=f"https://github.com/o/r/actions/runs/{run_id}/attempts/1",
    )


def make_source(run_id=RUN_ID, *gaps, stored=None, **fields):
    """A run that `MERGE` ingested, with two expected rows of which `gaps` are missing."""
    point = make_point(run_id)
    stored = stored or StoredRun(run_id, [point], displayed={B200.curve: [point]})
    found = 2 - sum(gap.category == "benchmark" for gap in gaps)
    compared = RunComparison(stored, Comparison("benchmark", 2, found, gaps))
    return SourceFacts(run_id, compared, **({"ingest_id": MERGE, "was_ingested": True} | fields))


def make_unstored_source(**fields):
    return make_source(RUN_ID, Gap("b", B200), Gap("h", H100), stored=StoredRun(RUN_ID), **fields)


def evaluate(*sources, ingests=(INGESTED,), **fields):
    return evaluate_publication(PublicationFacts(SPOTS_BY_KEY, sources, ingests, **fields))


def test_a_completely_stored_source_is_published():
    status = evaluate(make_source())
    assert (status.state, status.source_run, status.ingest_id) == ("published", RUN_ID, MERGE)
    assert not status.is_manual


def test_a_stored_source_that_no_merge_ingested_is_a_manual_ingest():
    status = evaluate(make_source(ingest_id=None, was_ingested=False))
    assert (status.state, status.is_manual) == ("published", True)


@pytest.mark.parametrize("category", ["benchmark", "eval", "trace"])
def test_one_gap_is_a_loss_on_its_own_curve(category):
    status = evaluate(make_source(RUN_ID, Gap("missing", H100, category=category)))
    assert (status.state, status.cause) == ("lost", Cause.ROWS_MISSING)
    assert status.incomplete_curves == {H100.curve}


def test_a_gap_without_a_spot_is_a_loss_on_every_curve():
    status = evaluate(make_source(RUN_ID, Gap("the evals", category="eval")))
    assert status.incomplete_curves == {B200.curve, H100.curve}


def test_a_comparison_that_expects_no_row_is_not_published():
    compared = RunComparison(StoredRun(RUN_ID), Comparison("benchmark", 0, 0))
    assert evaluate(SourceFacts(RUN_ID, compared, MERGE, True)).state == "lost"


def test_a_merge_without_a_stored_source_has_the_cause_of_its_last_failed_ingest():
    ingests = (IngestFacts(MERGE, Cause.NO_PIN), IngestFacts(RECOVERY, Cause.DISPATCH_FAILED))
    status = evaluate(make_unstored_source(was_ingested=False), ingests=ingests)
    assert (status.state, status.ingest_id) == ("lost", RECOVERY)
    assert status.cause == Cause.DISPATCH_FAILED


def test_an_ingest_in_flight_has_no_cause_yet():
    ingests = (IngestFacts(MERGE, Cause.NO_PIN), IngestFacts(RECOVERY, is_in_flight=True))
    status = evaluate(ingests=ingests)
    assert (status.state, status.ingest_id, status.cause) == ("lost", RECOVERY, None)


def test_a_pending_run_is_a_failure_of_the_app_that_no_correction_explains():
    older_rows = {B200.curve: [make_point(OTHER_RUN_ID, day=1)]}
    stored = StoredRun(RUN_ID, [make_point(RUN_ID)], displayed=older_rows)
    source = make_source(RUN_ID, Gap("pending", B200), stored=stored, correction_file=OVERRIDES)
    status = evaluate(source, ingests=(IngestFacts(MERGE, Cause.APP_FAILED, RUN_ID),))
    assert (status.state, status.cause) == ("lost", Cause.APP_FAILED)


def test_a_purged_source_without_rows_is_purged():
    status = evaluate(make_unstored_source(is_purged=True))
    assert (status.state, status.source_run) == ("purged", RUN_ID)


@pytest.mark.parametrize(
    ("correction_file", "category", "expected_state"),
    [
        (OVERRIDES, "benchmark", "published"),
        (OVERRIDES, "eval", "lost"),
        (OVERRIDES, "trace", "lost"),
        (FRAMEWORK_OVERRIDES, "eval", "published"),
        (FRAMEWORK_OVERRIDES, "trace", "lost"),
    ],
)
def test_a_correction_explains_only_what_its_file_changes(
    correction_file, category, expected_state
):
    gaps = Gap("corrected", B200), Gap("other", H100, category=category)
    status = evaluate(make_source(RUN_ID, *gaps, correction_file=correction_file))
    assert status.state == expected_state


def test_a_recovery_that_swept_one_key_leaves_the_other_lost():
    source = make_source(OTHER_RUN_ID, ingest_id=RECOVERY, keys=frozenset(["b200-key"]))
    status = evaluate(source, ingests=(IngestFacts(MERGE, Cause.NO_PIN),))
    assert (status.cause, status.incomplete_curves) == (Cause.NO_PIN, {H100.curve})


@pytest.mark.parametrize(("gap_spot", "expected_state"), [(B200, "published"), (H100, "lost")])
def test_a_recovery_of_one_key_completes_a_run_whose_gaps_are_in_that_key(gap_spot, expected_state):
    recovery = make_source(OTHER_RUN_ID, ingest_id=RECOVERY, keys=frozenset(["b200-key"]))
    assert evaluate(recovery, make_source(RUN_ID, Gap("row", gap_spot))).state == expected_state


@pytest.mark.parametrize(
    ("provenance", "expected_cause"),
    [
        (Provenance("own", SweepFacts(RUN_ID)), None),
        (Provenance("own", SweepFacts(RUN_ID), is_outdated=True), Cause.WRONG_SOURCE),
        (Provenance("foreign", SweepFacts(RUN_ID)), None),
        (
            Provenance("foreign", SweepFacts(RUN_ID), pr_sweeps=(SweepFacts(OTHER_RUN_ID),)),
            Cause.WRONG_SOURCE,
        ),
        (Provenance("deleted", SweepFacts(RUN_ID)), None),
        (Provenance("deleted", SweepFacts(RUN_ID), has_planned_images=False), Cause.WRONG_SOURCE),
    ],
)
def test_a_completely_stored_run_can_be_the_wrong_source(provenance, expected_cause):
    status = evaluate(make_source(provenance=provenance))
    assert status.cause == expected_cause
    assert status.state == ("lost" if expected_cause else "published")


def test_an_unreadable_dashboard_makes_an_ingested_merge_unknown():
    status = evaluate(read_error="HTTP 503")
    assert (status.state, status.reason) == ("unknown", "HTTP 503")


def test_an_unreadable_dashboard_does_not_hide_a_failed_ingest():
    status = evaluate(ingests=(IngestFacts(MERGE, Cause.NO_PIN),), read_error="HTTP 503")
    assert (status.state, status.cause) == ("lost", Cause.NO_PIN)


def test_values_that_are_not_yet_compared_are_unknown():
    status = evaluate(make_source(), is_deferred=True)
    assert (status.state, status.reason) == ("unknown", NOT_YET_COMPARED)


@pytest.mark.parametrize(
    ("videos", "expected_state"),
    [
        (StoredVideos(RUN_ID, stored=2), "published"),
        (StoredVideos(RUN_ID, stored=1, missing=("h200",)), "lost"),
        (StoredVideos(RUN_ID, fault="HTTP 503"), "unknown"),
    ],
)
def test_stored_rows_are_published_only_with_their_videos(videos, expected_state):
    ingests = (replace(INGESTED, videos=videos),)
    status = evaluate(make_source(), ingests=ingests, videos=VideoFacts(frozenset([RUN_ID]), ()))
    assert status.state == expected_state
