"""The verbs in which stories and tests say what people do upstream."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from datetime import timedelta
from functools import wraps
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

from reingest.clock import Clock
from reingest.sandbox.faults import Faults
from reingest.sandbox.github import merging
from reingest.sandbox.github.model import (
    APP_REPO,
    MAIN,
    Account,
    Comment,
    Event,
    PullRequest,
    Token,
    pr_url,
)
from reingest.sandbox.github.runs import Run
from reingest.sandbox.ledger import Ledger
from reingest.sandbox.state import State
from reingest.sandbox.upstream import (
    app,
    bots,
    e2e,
    merge_ingest,
    planner,
    recover_ingest,
    reuse,
    run_sweep,
    trees,
)
from reingest.sandbox.upstream.app_code import Bug
from reingest.sandbox.upstream.configs import FIXED_KEY, OTHER_KEY, STANDING_KEYS, Config
from reingest.sandbox.upstream.edits import Edit, entry_text
from reingest.sandbox.upstream.mixes import M3, Mix
from reingest.sandbox.wire import Json

OPERATOR, MAINTAINER, CONTRIBUTOR, STRANGER = "on-call", "maintainer", "contributor", "stranger"
SWEEP_LABEL = "full-sweep-enabled"

Args = ParamSpec("Args")
Result = TypeVar("Result")
Change = Callable[[Edit], None]


def verb(
    method: Callable[Concatenate["World", Args], Result],
) -> Callable[Concatenate["World", Args], Result]:
    """A verb may be used at any moment, also while a client is at work."""

    @wraps(method)
    def in_turn(world: "World", /, *args: Args.args, **kwargs: Args.kwargs) -> Result:
        with world.locked():
            return method(world, *args, **kwargs)

    return in_turn


@dataclass
class Incident:
    """A merge whose results are missing from the dashboard."""

    pr: PullRequest
    merge: str
    source: Run
    target: Run | None  # the run that should have published them
    cause: str


class World(State):
    def __init__(self, folder: Path, clock: Clock) -> None:
        super().__init__(folder, clock)
        self.listeners += [bots.on_event, run_sweep.on_event, merge_ingest.on_event]
        self.dispatchable[recover_ingest.RECOVER_INGEST.file] = recover_ingest.dispatch
        self.dispatchable[e2e.E2E.file] = e2e.dispatch
        self.incidents: list[Incident] = []
        self.target = ""  # what the operator pastes; by default, the last incident
        self.token = self.hire(OPERATOR)
        self.operator = self.token.account
        self.hub.accounts[MAINTAINER] = Account(MAINTAINER, "admin", "public")
        self.hub.accounts[CONTRIBUTOR] = Account(CONTRIBUTOR, "write", "collaborator")

    @property
    def incident(self) -> Incident:
        return self.incidents[-1]

    @property
    def newest_pr(self) -> PullRequest:
        return self.hub.pulls[self.hub.next_number - 1]

    @verb
    def account_for(self) -> Json:
        """The ledger, with what can only be counted by looking."""
        sources = {incident.source for incident in self.incidents}
        sources |= {run for run in self.actions.runs.values() if run.workflow == e2e.E2E}
        uploads = [{each.name: each for each in source.artifacts} for source in sources]
        published = self.dashboard.list_displayed_points()
        running = (job for job in self.actions.jobs.values() if job.on_gpu and not job.conclusion)
        return asdict(self.ledger) | {
            "videos_published": sum(len(self.stored_videos.get(s.id, ())) for s in sources),
            "gpu_jobs_running": sum(1 for _ in running),
            "rows_expected": sum(len(app.benchmark_rows(each)) for each in uploads),
            "rows_published": sum(each.run.source in sources for each in published),
        }

    # Time

    @verb
    def at(self, days_ago: float = 0, hours_ago: float = 0) -> None:
        """Move a story on to that moment, unless it is past it already."""
        ago = timedelta(days=days_ago, hours=hours_ago)
        self.timeline.advance_to(self.timeline.opened_at - ago)

    @verb
    def wait(self, seconds: float) -> None:
        self.timeline.wait_until(self.timeline.later(seconds))

    @verb
    def settle(self) -> None:
        """Wait until every workflow has finished."""
        self.timeline.settle()

    @contextmanager
    def offstage(self) -> Iterator[None]:
        """Other people's ordinary work: it takes no time, meets no fault and is not counted."""
        with self.locked():
            ledger, faults = self.ledger, self.faults
            self.ledger, self.faults = Ledger(), Faults()
            try:
                with self.timeline.in_no_time():
                    yield
            finally:
                self.ledger, self.faults = ledger, faults

    # The repository and its people

    @verb
    def found(
        self, mix: Mix = M3, days_ago: float = 3, keys: Sequence[str] = STANDING_KEYS
    ) -> None:
        """Begin the repository, and publish a first curve for each config."""
        self.at(days_ago)
        self.mix, self.app_version = mix, mix.app_version
        first_entry = entry_text([FIXED_KEY], "Add the first config", pr_url(1), {})
        tree = self.store.edit(None, trees.project_files(mix, keys, first_entry))
        self.hub.push(
            MAIN, self.store.commit(tree, [], "Begin\n", MAINTAINER, self.now), MAINTAINER
        )
        self.advance_main(*keys)
        self.wait(3600)

    @verb
    def upgrade(self, mix: Mix = M3) -> None:
        """Change main's rules, and with them, if need be, its layout."""
        configs = planner.configs_at(self.store, self.store.main)
        changelog = planner.changelog_at(self.store, self.store.main)
        moved = self.store.edit(None, trees.project_files(mix, configs, changelog))
        old, edit = Edit(self.store, self.mix, self.store.main), Edit(self.store, mix, moved)
        for key, config in configs.items():
            edit.set_field(key, "image", config["image"])
            edit.set_field(key, "conc-end", old.field(key, "conc-end") or 32)
        title, tree = f"Move to the {mix.name} workflows", self.store.edit(moved, edit.files)
        with self.offstage():
            pr = self._propose(title, tree, MAINTAINER)
            self.mix, self.app_version = mix, mix.app_version
            self.merge(pr)

    @verb
    def hire(self, login: str) -> Token:
        """A public member with write access, and a token that may do all that they can."""
        account = self.hub.accounts[login] = Account(login, "write", "public")
        token = Token(f"sandbox-token-of-{login}", account)
        self.hub.tokens[token.secret] = token
        return token

    # Pull requests

    @verb
    def propose(
        self, title: str, change: Change, by: str = CONTRIBUTOR, branch: str = ""
    ) -> PullRequest:
        return self._propose(title, self._changed(self.store.main, change), by, branch)

    @verb
    def open_pr(
        self,
        *keys: str,
        title: str = "",
        fields: Json | None = None,
        entry_each: bool = False,
        on: PullRequest | None = None,
    ) -> PullRequest:
        """Update the configs, or add them, with one changelog entry or with one for each key.

        With `on`, the branch starts from that PR's head.
        """
        number, extra = self.hub.next_number, fields or {}
        keys, version = keys or (FIXED_KEY,), f"v0.5.{number - 2379}"
        has_videos = {Config.named(key, self.mix).video for key in keys}
        if True in has_videos:
            others = [planner.FIXED, planner.AGENTIC] * (False in has_videos)
            extra = {"scenario-type": [*others, planner.VIDEO]} | extra
        title = title or f"Update {keys[0]}{' and others' * (len(keys) > 1)} to {version}"

        def change(edit: Edit) -> None:
            for key in keys:
                if extra.get("retired"):
                    edit.remove_config(key)
                elif extra.get("append-only"):
                    edit.set_field(key, "conc-end", 4 * int(edit.field(key, "conc-end") or 32))
                else:
                    engine = Config.named(key, self.mix).framework
                    edit.set_field(key, "image", f"example/{engine}:{version}")
            for named in [[key] for key in keys] if entry_each else [list(keys)]:
                edit.append(entry_text(named, title, pr_url(number), extra))

        base = on.head if on else self.store.main
        return self._propose(title, self._changed(base, change), CONTRIBUTOR, base=base)

    @verb
    def open_fork_pr(self, branch: str, title: str, body: str, by: str = STRANGER) -> PullRequest:
        """Anybody can do this, under any branch name and title."""
        main = self.store.main
        head = self.store.commit(self.store.edit(main, {}), [main], title, by, self.now)
        pr = self.hub.enter(branch, head, title, by)
        pr.owner, pr.body = by, body
        return pr

    @verb
    def push(
        self, pr: PullRequest, change: Change, message: str = "Follow up", by: str = CONTRIBUTOR
    ) -> str:
        sha = self.store.commit(self._changed(pr.head, change), [pr.head], message, by, self.now)
        self.hub.push(pr.branch, sha, by)
        return sha

    @verb
    def merge_main_into(self, pr: PullRequest, message: str = "Merge main [skip-sweep]") -> None:
        """Resolves the changelog as people do: main's entries, then the PR's own."""
        store, main = self.store, self.store.main
        fork, ours, theirs = (
            planner.changelog_at(store, sha)
            for sha in (store.merge_base(main, pr.head), pr.head, main)
        )
        tree = store.merged_tree(main, pr.head, {self.mix.changelog: theirs + ours[len(fork) :]})
        if tree is None:
            raise ValueError(f"PR #{pr.number} conflicts with main outside the changelog")
        sha = store.commit(tree, [pr.head, main], message, pr.author.login, self.now)
        self.hub.push(pr.branch, sha, pr.author.login)

    @verb
    def sweep(self, pr: PullRequest) -> Run:
        """Label the PR for a sweep, and wait for it."""
        if SWEEP_LABEL in pr.labels:
            self.unlabel(pr, SWEEP_LABEL)
        self.label(pr, SWEEP_LABEL)
        self.settle()
        return self.run_at(pr.head)

    @verb
    def label(self, pr: PullRequest, name: str, by: str = MAINTAINER) -> None:
        self.hub.label(pr, name, by)

    @verb
    def unlabel(self, pr: PullRequest, name: str, by: str = MAINTAINER) -> None:
        self.hub.unlabel(pr, name, by)

    @verb
    def comment(self, pr: PullRequest, body: str, by: str = STRANGER) -> Comment:
        return self.hub.comment(pr, body, by)

    @verb
    def edit_comment(self, comment: Comment, body: str, by: str = MAINTAINER) -> None:
        self.hub.edit_comment(comment, body, by)

    @verb
    def pin(self, pr: PullRequest, source: Run | None, by: str = MAINTAINER) -> Comment:
        return self.comment(pr, f"/reuse-sweep-run {source.id if source else ''}".strip(), by)

    @verb
    def approve(self, pr: PullRequest, by: str = MAINTAINER) -> None:
        self.hub.review(pr, "APPROVED", by)

    @verb
    def post_status(self, pr: PullRequest, context: str, state: str = "success") -> None:
        self.hub.statuses.setdefault(pr.head, {})[context] = state

    @verb
    def close(self, pr: PullRequest) -> None:
        self.hub.close(pr)

    @verb
    def merge(self, pr: PullRequest, message: str | None = "") -> str:
        """An admin's squash merge. It returns before the workflows that it starts have run.

        An empty `message` becomes the trailers for the run that the PR's comment pins, and `None`
        GitHub's default message.
        """
        body = reuse.format_trailers(self, pr) if message == "" else message
        sha = self.hub.squash(pr, None, body)
        merging.land(self, pr, sha, MAINTAINER)
        return sha

    @verb
    def publish(self, pr: PullRequest) -> Run:
        """Sweep, pin and merge, as it should be done. Returns the sweep."""
        source = self.sweep(pr)
        self.pin(pr, source)
        self.merge(pr)
        self.settle()
        return source

    @verb
    def advance_main(self, *keys: str) -> PullRequest:
        """Somebody else's PR adds an entry to main and publishes its results, all at once."""
        with self.offstage():
            pr = self.open_pr(*keys or (OTHER_KEY,))
            self.publish(pr)
        return pr

    # Runs

    def runs_at(self, sha: str) -> list[Run]:
        """The commit's sweeps or publishing runs, oldest first."""
        wanted = (run_sweep.RUN_SWEEP, merge_ingest.MERGE_INGEST)
        return [run for run in self.actions.runs_at(sha) if run.workflow in wanted]

    @verb
    def run_at(self, sha: str) -> Run:
        return self.runs_at(sha)[-1]

    @verb
    def cancel(self, run: Run, force: bool = False) -> None:
        self.actions.cancel(run, force)

    @verb
    def rerun(self, run: Run, by: str = MAINTAINER, delete_artifacts: bool = False) -> None:
        """Start the next attempt. GitHub's "Re-run all jobs" is `delete_artifacts`."""
        if run.updated_at > self.now - timedelta(seconds=1):
            self.wait(1)  # the API's timestamps, in seconds, assign uploads to attempts
        self.actions.rerun(run, by, partial=not delete_artifacts)

    @verb
    def start_recovery_workflow(self, source: Run, merge: Run | str, by: str = MAINTAINER) -> Run:
        """Dispatch upstream's recovery workflow for a merge run, or for a merge's SHA."""
        inputs = {"source-run-id": str(source.id)}
        if isinstance(merge, Run):
            inputs["merge-run-id"] = str(merge.id)
        else:
            inputs["original-merge-sha"] = merge
        event = Event("workflow_dispatch", by, self.store.main, payload=inputs)
        return self.dispatchable[recover_ingest.RECOVER_INGEST.file](self, event)

    @verb
    def expire(self, run: Run) -> None:
        for artifact in run.artifacts:
            artifact.expires_at = self.now

    @verb
    def delete_run(self, run: Run) -> None:
        self.actions.delete(run)

    # The app

    @verb
    def break_app(self, bug: Bug) -> None:
        """Give the app's current commit a bug. Its runs keep the bug, also when they are re-run."""
        self.app_code.head.bugs.add(bug)

    @verb
    def advance_app(self, message: str = "Restyle a chart") -> str:
        """Merge a change to the app that leaves its bugs in place, and return the commit."""
        return self.app_code.commit(message, self.now).sha

    @verb
    def mend_app(self) -> str:
        """Merge a fix for all the app's bugs, and return the commit."""
        sha = self.advance_app("Fix the ingest")
        self.app_code.head.bugs.clear()
        return sha

    @verb
    def add_migration(self, file_name: str = "038_add_column.sql") -> str:
        """Merge a migration into the app without applying it, and return the commit."""
        sha = self.advance_app(f"Add {file_name}")
        self.app_code.head.migrations.add(file_name)
        return sha

    @verb
    def apply_migrations(self) -> None:
        """Migrate the app's database by hand. The app gets no commit."""
        self.dashboard.applied_migrations |= self.app_code.head.migrations

    @verb
    def ingest(self, source: Run, merge: Run | None = None, target: str = "production") -> Run:
        """Dispatch an ingest by hand, wait for it, and return the app's run."""
        payload = {"source-run-id": str(source.id), "merge-run-id": str((merge or source).id)}
        app.dispatch(self, app.EVENT_TYPES[0], payload | {"database-target": target}, MAINTAINER)
        self.settle()
        return self.app_runs[-1]

    @property
    def app_runs(self) -> list[Run]:
        return [run for run in self.actions.runs.values() if run.workflow.repo == APP_REPO]

    def _changed(self, sha: str, change: Change) -> str:
        edit = Edit(self.store, self.mix, sha)
        change(edit)
        return self.store.edit(sha, edit.files)

    def _propose(
        self, title: str, tree: str, by: str, branch: str = "", base: str = ""
    ) -> PullRequest:
        branch = branch or f"{by}/change-{self.hub.next_number}"
        sha = self.store.commit(tree, [base or self.store.main], f"{title}\n", by, self.now)
        self.store.point(f"refs/heads/{branch}", sha)
        return self.hub.open(branch, title, None, by)
