"""What a story has done, written down as it happens."""

from dataclasses import dataclass, field

from reingest.sandbox.github.model import PullRequest
from reingest.sandbox.github.runs import Run
from reingest.sandbox.upstream.app import benchmark_rows
from reingest.sandbox.upstream.dashboard import eval_of, point_of
from reingest.sandbox.wire import Json

# The keys of a family feed the same curves.
FAMILIES = (
    ("dsr1-fp8-b200-sglang", "dsr1-fp8-b200-sglang-tp4"),
    ("kimik3-fp4-b300-vllm-agentic", "kimik3-fp4-b300-vllm-mtp-agentic"),
    ("glm5-fp8-mi355x-sglang",),
)


def key_behind(row):
    """Return the config key that measured a benchmark or eval row."""
    family = next(keys for keys in FAMILIES if keys[0].startswith(row["model"]))
    return family[row["spec_method"] == "mtp" or row["prefill_tp"] == 4]


@dataclass(frozen=True)
class Measured:
    """A sweep's rows. They are copied at once, since its artifacts may expire."""

    run: Run
    attempt: int
    points: list[Json]
    evals: list[Json]
    has_withheld_rows: bool = False  # rows that the app skips, which `points` omits

    @classmethod
    def by(cls, run):
        uploads = {artifact.name: artifact for artifact in run.artifacts}
        evals = uploads.get("eval_results_all")
        points = [point_of(row) for row in benchmark_rows(uploads)]
        return cls(
            run,
            run.attempt,
            [point for point in points if not point["failed"]],
            [eval_of(row) for row in evals.files["agg_eval_all.json"]] if evals else [],
            any(point["failed"] for point in points),
        )


@dataclass(eq=False)
class Publication:
    """A merge that adds entries to the changelog, or a snapshot."""

    sweep: Measured
    keys: tuple[str, ...]
    pr: PullRequest | None = None
    merge: str = ""
    append_only: bool = False
    reverts: list[PullRequest] = field(default_factory=list)  # each undoes the one before
    recoveries: list[PullRequest] = field(default_factory=list)
    partial_sweeps: list[Measured] = field(default_factory=list)  # of recoveries in part
    purged: bool = False
    corrected: bool = False
    has_workflow_run: bool = False  # of the recovery workflow

    @property
    def name(self):
        return f"PR {self.pr.number}" if self.pr else f"snapshot {self.sweep.run.id}"

    @property
    def was_pushed_past_its_pr(self):
        return self.pr.merge_sha is None and not self.pr.is_open

    @property
    def is_reverted(self):
        return len(self.reverts) % 2 == 1

    @property
    def stands(self):
        return not (self.is_reverted or self.purged)

    @property
    def sweeps(self):
        return [self.sweep, *self.partial_sweeps]


@dataclass
class Record:
    publications: list[Publication] = field(default_factory=list)  # oldest first
    events: list[str] = field(default_factory=list)  # in plain words

    @property
    def merged(self):
        return [each for each in self.publications if each.pr]
