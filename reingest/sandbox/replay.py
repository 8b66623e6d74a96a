"""Replays a merge of a real clone, under the rules of its own tree, with its ingest lost.

The commits are real. The runs and their results are generated from the merge's configs.
"""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from itertools import count
from pathlib import Path

from reingest.errors import BadInput
from reingest.git.history import Commit, History, committed_at
from reingest.sandbox.github.actions import StepFailed
from reingest.sandbox.github.model import MAIN, Event, PullRequest
from reingest.sandbox.github.runs import Run
from reingest.sandbox.scenario import Scenario
from reingest.sandbox.stories.losses import record_loss, stop_the_gpus
from reingest.sandbox.upstream import planner, run_sweep
from reingest.sandbox.upstream.mixes import detect_mix
from reingest.sandbox.world import CONTRIBUTOR, MAINTAINER, SWEEP_LABEL, World
from reingest.upstream.changelog.scope import pr_in_subject, read_scope, subject

LINKED_PR = re.compile(rb"/Inference(?:X|MAX)/pull/([0-9]{1,6})\b")
TRAILER = re.compile(r"(?im)^reuse-(run-id|run-attempt|head-sha):[ \t]*(\S+)[ \t\r]*$")
# The values of run-id, run-attempt and head-sha. Each attempt is simulated, hence two digits.
TRAILER_VALUES = re.compile(r"([1-9][0-9]{0,17}) ([1-9][0-9]?) ([0-9a-f]{40})")
HOURS_SINCE_MERGE = 4
MIN_MERGE_MINUTES = 60  # until then a client would treat the lost ingest as in flight


@dataclass(frozen=True)
class TrailerPin:
    run_id: int
    attempt: int
    head_sha: str


def replay(clone: Path, merge: str, source: str | None = None) -> Scenario:
    """Return the scenario for the commit `merge`. `source` is the commit that was swept."""
    history = History.open(clone)
    commit = history.commit(merge)
    if history.repo.is_shallow:
        raise BadInput(f"{clone} is a shallow clone; run `git fetch --unshallow` in it first")
    if not commit.parent_ids:
        raise BadInput(f"{merge} is the first commit; name a merge on main")
    pr_number, pin = pr_in_subject(commit), _parse_trailer_pin(commit.message)
    source_commit = history.commit(source) if source else None
    pinned_head = history.find(pin.head_sha) if pin else None
    head = pinned_head or history.find(f"refs/pull/{pr_number}/head") or source_commit
    summary = f"The real merge {commit.short_id} lost its ingest."
    if pin and not pinned_head:
        summary += (
            f" The clone lacks the head {pin.head_sha[:10]} that its trailers name, so they are "
            f"outdated here. To get that commit: git fetch origin {pin.head_sha}"
        )
    story = _Replay(_find_objects_directory(history), commit, pr_number, head, source_commit, pin)
    return Scenario("replay", summary, "recover", story)


def _parse_trailer_pin(message: str) -> TrailerPin | None:
    """Return the pin in the trailers of `message`, or `None` unless all three are well-formed."""
    trailers = {key.lower(): value for key, value in TRAILER.findall(message)}
    values = " ".join(trailers.get(key, "") for key in ("run-id", "run-attempt", "head-sha"))
    match = TRAILER_VALUES.fullmatch(values)
    return TrailerPin(int(match[1]), int(match[2]), match[3]) if match else None


def _find_objects_directory(history: History) -> Path:
    """A linked worktree stores its objects in the repository that `commondir` names."""
    git_directory = Path(history.repo.path)
    link = git_directory / "commondir"
    common_directory = git_directory / (link.read_text().strip() if link.exists() else "")
    return (common_directory / "objects").resolve()


@dataclass(frozen=True)
class _Replay:
    objects_directory: Path
    merge: Commit
    pr_number: int | None
    head: Commit | None
    source: Commit | None
    pin: TrailerPin | None

    def __call__(self, world: World) -> None:
        merge_sha, merged_at = str(self.merge.id), committed_at(self.merge)
        if world.timeline.opened_at < merged_at + timedelta(minutes=MIN_MERGE_MINUTES):
            raise BadInput(
                f"{self.merge.short_id} was committed at {merged_at:%F %H:%M} UTC; a replay needs "
                f"a merge that is at least {MIN_MERGE_MINUTES} minutes old"
            )
        world.store.borrow(self.objects_directory)
        world.store.point(f"refs/heads/{MAIN}", str(self.merge.parent_ids[0]))
        world.mix = detect_mix(world.store, merge_sha)
        world.app_version = world.mix.app_version
        attempt_count = self.pin.attempt if self.pin else 1
        world.at(hours_ago=HOURS_SINCE_MERGE + attempt_count * world.sweep_seconds / 3600)
        pr = self._open_pr(world)
        source_run = self._run_sweep(world, pr, attempt_count)
        cause = self._prepare_loss(world, pr, source_run)
        world.timeline.advance_to(merged_at)  # no run of a commit is older than the commit
        world.hub.record_merge(pr, merge_sha, MAINTAINER)
        world.hub.push(MAIN, merge_sha, MAINTAINER)
        record_loss(world, cause, pr, source_run, stop_the_gpus(world, merge_sha, force=True))
        world.faults.vanishing_dispatches = world.faults.vanishing_video_dispatches = 0

    def _prepare_loss(self, world: World, pr: PullRequest, source_run: Run) -> str:
        """Make the merge, whose message is fixed, lose its ingest. Return the cause's id."""
        if not world.mix.pins_by_trailers:
            return "L1"
        world.pin(pr, source_run)
        world.settle()
        if self.pin is None:
            return "L15"
        if self.pin.head_sha != pr.head:
            return "L17"
        world.faults.vanishing_dispatches = world.faults.vanishing_video_dispatches = 1
        return "L10"

    def _open_pr(self, world: World) -> PullRequest:
        store, title = world.store, re.sub(r" \(#\d+\)$", "", subject(self.merge))
        linked_numbers = LINKED_PR.findall(planner.changelog_at(store, str(self.merge.id)))
        unused_number = max(self.pr_number or 0, *map(int, linked_numbers), 0) + 1000
        if self.head:
            head_sha = str(self.head.id)
        else:  # one commit with the merge's tree replaces the PR's commits
            tree = str(self.merge.tree_id)
            head_sha = store.commit(tree, [store.main], title, CONTRIBUTOR, world.now)
        world.hub.next_number = self.pr_number or unused_number
        pr = world.hub.enter(f"{CONTRIBUTOR}/replayed", head_sha, title, CONTRIBUTOR)
        pr.labels.append(SWEEP_LABEL)
        world.hub.next_number = unused_number + 1
        return pr

    def _run_sweep(self, world: World, pr: PullRequest, attempt_count: int) -> Run:
        plan = self._plan_sweep(world)
        for point in plan.points + plan.evals:
            world.dashboard.learn(point["model-prefix"])
        source_sha = str(self.source.id) if self.source else pr.head
        event = Event("pull_request", CONTRIBUTOR, source_sha, "synchronize", pr=pr)
        if self.pin:  # the sweep gets the id that the trailers name, and later runs get higher ids
            world.actions.run_ids = count(self.pin.run_id)
        run = world.actions.start(
            run_sweep.RUN_SWEEP, event, pr.title, lambda run: run_sweep.sweep(world, run, plan, "")
        )
        world.settle()
        while run.attempt < attempt_count:
            world.rerun(run)
            world.settle()
        return run

    def _plan_sweep(self, world: World) -> planner.Plan:
        """Plan the merge's entries with the configs of `source`, or else those of `merge`."""
        entries = [dict(entry.fields) for entry in read_scope(self.merge).entries]
        for checkout in filter(None, (self.source, self.merge)):
            with suppress(StepFailed):
                return planner.plan_between(
                    world.store, entries, world.store.main, str(checkout.id)
                )
        return planner.Plan(entries, [], [])
