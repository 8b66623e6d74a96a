"""The lost ingests that the suite repairs. Each works with real and modelled workflows."""

import re
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass

from reingest.errors import Failure
from reingest.sandbox.github.model import MAIN, PullRequest, pr_url
from reingest.sandbox.github.runs import Run
from reingest.sandbox.upstream import configs, planner
from reingest.sandbox.upstream.edits import Edit, entry_text
from reingest.sandbox.upstream.planner import AGENTIC, FIXED, VIDEO
from reingest.sandbox.wire import Json
from reingest.sandbox.world import MAINTAINER, SWEEP_LABEL, World


@dataclass(frozen=True)
class Loss:
    pr: PullRequest
    source: Run
    attempt: int = 1  # of `source`: the one that a repair must publish
    append_only: bool = False


@dataclass(frozen=True)
class Story:
    name: str
    route: str
    scenarios: tuple[str, ...]  # of its config, in order of preference
    lose_ingest: Callable[[World, str], Loss]  # takes the config key


def fail_app_run(world: World, key: str) -> Loss:
    pr, source = _sweep_pr(world, key)
    world.faults.failing_steps["Ingest results to DB"] += 1
    _merge_pinned(world, pr, source)
    return Loss(pr, source)


def drop_dispatch(world: World, key: str) -> Loss:
    """Where trailers pin the attempt, the sweep is also re-run after the merge."""
    pr, source = _sweep_pr(world, key)
    world.faults.vanishing_dispatches += 1
    _merge_pinned(world, pr, source)
    if world.mix.pins_by_trailers:
        _rerun_sweep(world, source)
    return Loss(pr, source)


def drop_video_dispatch(world: World, key: str) -> Loss:
    pr, source = _sweep_pr(world, key, {"scenario-type": [VIDEO]})
    world.faults.vanishing_video_dispatches += 1
    _merge_pinned(world, pr, source)
    return Loss(pr, source)


def omit_pin(world: World, key: str) -> Loss:
    pr, source = _sweep_pr(world, key)
    _merge(world, pr)
    return Loss(pr, source)


def omit_pin_of_second_attempt(world: World, key: str) -> Loss:
    pr, source = _sweep_pr(world, key)
    _rerun_sweep(world, source)
    _merge(world, pr)
    return Loss(pr, source, attempt=2)


def omit_pin_of_videos(world: World, key: str) -> Loss:
    pr, source = _sweep_pr(world, key, {"scenario-type": [VIDEO]})
    _merge(world, pr)
    return Loss(pr, source)


def omit_pin_of_appended_point(world: World, key: str) -> Loss:
    """The PR restores a point of the revision, so the planner is sure to have a recipe for it."""
    pr, source = _sweep_pr(world, key, {"append-only": True}, _remove_point(world, key))
    _merge(world, pr)
    return Loss(pr, source, append_only=True)


STORIES = (
    Story("rerun-app", "rerun-app", (FIXED, AGENTIC), fail_app_run),
    Story("redispatch", "redispatch", (AGENTIC,), drop_dispatch),
    Story("redispatch-videos", "redispatch", (VIDEO,), drop_video_dispatch),
    Story("recovery-workflow", "recovery-workflow", (AGENTIC,), omit_pin),
    Story("append-only", "recovery-workflow", (FIXED, AGENTIC), omit_pin_of_appended_point),
    Story("recovery-pr", "recovery-pr", (FIXED, AGENTIC), omit_pin),
    Story("second-attempt", "recovery-pr", (AGENTIC,), omit_pin_of_second_attempt),
    Story("recovery-pr-videos", "recovery-pr", (VIDEO,), omit_pin_of_videos),
)


def wait_until_idle(world: World) -> None:
    """Like `World.settle`, but without the state lock, as `RunnerClock` requires."""
    world.timeline.settle()


def _sweep_pr(
    world: World, key: str, fields: Json | None = None, files: dict[str, str] | None = None
) -> tuple[PullRequest, Run]:
    """Open a PR that writes `files` and adds an entry with `fields` for `key`, and sweep it."""
    title = f"Measure {key} again"
    entry = entry_text([key], title, pr_url(world.hub.next_number), fields or {})

    def change(edit: Edit) -> None:
        edit.files |= files or {}
        edit.append(entry)

    pr = world.propose(title, change)
    world.label(pr, SWEEP_LABEL)
    wait_until_idle(world)
    runs = world.runs_at(pr.head)
    if not runs or runs[-1].conclusion != "success":
        raise Failure(f"the label {SWEEP_LABEL} started no successful sweep of {key}")
    return pr, runs[-1]


def _rerun_sweep(world: World, source: Run) -> None:
    world.rerun(source)
    wait_until_idle(world)
    if source.conclusion != "success":
        raise Failure(f"attempt {source.attempt} of the sweep ended as {source.conclusion}")


def _merge_pinned(world: World, pr: PullRequest, source: Run) -> None:
    world.pin(pr, source)
    _merge(world, pr)


def _merge(world: World, pr: PullRequest) -> None:
    world.merge(pr)
    wait_until_idle(world)


def _remove_point(world: World, key: str) -> dict[str, str]:
    """Push a commit to main that removes a point of `key`. Return the original file, by path."""
    store = world.store
    config = deepcopy(planner.configs_at(store, store.main)[key])
    [(scenario, blocks)] = config["scenarios"].items()
    search_space = blocks[-1]["search-space"]
    last_item = search_space.pop()
    points = planner.points_of({"scenarios": {scenario: [{"search-space": [last_item]}]}}, scenario)
    if concurrencies := [point["conc"] for point in points][:-1]:
        fields = {name: value for name, value in last_item.items() if not name.startswith("conc-")}
        search_space.append(fields | {"conc-list": concurrencies})
    elif not search_space:
        blocks.pop()
    block_pattern = re.compile(rf"^{re.escape(key)}:.*\n(?:[ #].*\n|\n)*", re.M)
    paths = (f"{world.mix.root}configs/{vendor}-master.yaml" for vendor in ("amd", "nvidia"))
    masters = {path: (store.read(store.main, path) or b"").decode() for path in paths}
    block = configs.dump({key: config})
    edited = {path: block_pattern.sub(lambda _: block, text) for path, text in masters.items()}
    tree = store.edit(store.main, edited)
    sha = store.commit(tree, [store.main], f"Remove a point of {key}\n", MAINTAINER, world.now)
    world.hub.push(MAIN, sha, MAINTAINER)
    return masters
