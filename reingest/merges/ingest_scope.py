"""What a merge owes the dashboard. A red run does not prove a loss: its entries decide."""

from dataclasses import dataclass
from functools import cached_property

from reingest.errors import Unreadable
from reingest.findings import Ending, Halt, Outcome
from reingest.findings.merges import NOTHING_OWED, SCOPE_AMBIGUOUS
from reingest.git.history import Commit, History
from reingest.github.models import PullRequest
from reingest.merges.merge import Merge
from reingest.services import Services
from reingest.settings import Settings
from reingest.upstream.changelog.entries import FileEntry
from reingest.upstream.changelog.scope import scope_between
from reingest.upstream.changelog_entry import KNOWN_SCENARIOS, SCENARIOS, VIDEO
from reingest.upstream.matrix.configs import MasterConfigs
from reingest.upstream.matrix.jobs import PlannedJob, Point, planned_jobs, points_of
from reingest.upstream.matrix.videos import scenarios_of, video_keys
from reingest.upstream.rules import detect

EVALUATED_LENGTHS = "8k1k"


@dataclass(frozen=True)
class IngestScope:
    merge: Merge
    entries: tuple[FileEntry, ...]
    main: Commit

    @property
    def keys(self) -> list[str]:
        return list(dict.fromkeys(key for entry in self.entries for key in entry.keys))

    @property
    def scenarios(self) -> set[str]:
        return {s for entry in self.entries for s in entry.scenarios}

    @property
    def is_append_only(self) -> bool:
        return any(entry.is_append_only for entry in self.entries)

    @property
    def is_evals_only(self) -> bool:
        """Whether any entry is. The app then skips the benchmark rows of all of them."""
        return any(entry.is_evals_only for entry in self.entries)

    @property
    def is_all_evals(self) -> bool:
        return any(entry.is_all_evals for entry in self.entries)

    @property
    def excludes_evals(self) -> bool:
        return all(entry.flags_without_evals for entry in self.entries)

    @cached_property
    def jobs(self) -> list[PlannedJob]:
        """The jobs that the merge planned. If its configs were broken, today's are used."""
        if self._jobs_at_the_merge is not None:
            return self._jobs_at_the_merge
        return self._jobs_at(self.main) or []

    @cached_property
    def _jobs_at_the_merge(self) -> list[PlannedJob] | None:
        try:
            return self._jobs_at(self.merge.commit)
        except Unreadable:
            if self.merge.base == self.main:
                raise  # the merge is yet to be made, so nothing has mended them since
            return None

    def _jobs_at(self, commit: Commit) -> list[PlannedJob] | None:
        configs, before = MasterConfigs.at(commit), self.merge.base
        if not all(configs.matching(key) for key in self.keys):
            return None
        base = MasterConfigs.at(before) if before and self.is_append_only else None
        return planned_jobs(configs, self.entries, base)

    @property
    def points(self) -> list[Point]:
        return points_of(self.jobs)

    @property
    def evaluated_points(self) -> list[Point]:
        """Those beside which upstream runs an eval, unless an entry says otherwise."""
        return points_of(job for job in self.jobs if job.bucket == EVALUATED_LENGTHS)

    @property
    def plans_evals(self) -> bool:
        if self.excludes_evals:
            return False
        return self.is_all_evals or bool(self.evaluated_points)

    @property
    def agentic(self) -> bool:
        return any(job.agentic for job in self.jobs)

    @property
    def models(self) -> set[str]:
        return {job.fields["model-prefix"].lower() for job in self.jobs}

    @cached_property
    def videos(self) -> list[str]:
        """The configs whose videos are due."""
        if VIDEO not in self.scenarios:
            return []
        commit = self.main if self._jobs_at_the_merge is None else self.merge.commit
        return video_keys(MasterConfigs.at(commit), self.entries)

    @property
    def has_only_videos(self) -> bool:
        """Whether the merge sends nothing to the app's database."""
        return bool(self.videos) and not (self.jobs or self._asks_for_evals)

    @property
    def plans_nothing(self) -> bool:
        return self._jobs_at_the_merge == [] and not (self._asks_for_evals or self.videos)

    @property
    def _asks_for_evals(self) -> bool:
        return self.is_evals_only or self.is_all_evals


def ingest_owed_by(
    services: Services, merge: Merge, pull: PullRequest | None, main: Commit
) -> IngestScope | Ending:
    """Returns what the merge owes, or why it owes nothing. Raises `Halt` if that is unclear."""
    adds_nothing = merge.changelog.verdict == "nothing"
    if adds_nothing and pull and _branch_adds_entries(services, merge, pull):
        raise _ambiguous("the PR's branch adds an entry, but its merge does not")
    scope = ingest_scope_of(merge, main, services.settings)
    return scope if isinstance(scope, Ending) else unless_empty(scope)


def unless_empty(scope: IngestScope) -> IngestScope | Ending:
    """Returns the scope if its entries plan any work."""
    if not scope.plans_nothing:
        return scope
    # Such entries may well ask for work of a kind that reingest does not know.
    if unknown := sorted(name for entry in scope.entries for name in entry.unknown_fields):
        raise _ambiguous(f"an entry plans nothing known, and has the unknown field {unknown[0]}")
    configs = MasterConfigs.at(scope.merge.commit)
    for key in configs.resolve(*scope.keys):
        if others := sorted(scenarios_of(configs[key]) - {*SCENARIOS}):
            raise _ambiguous(f"its entries plan nothing, but {key} has the scenario {others[0]}")
    return _nothing("its entries plan no benchmark, eval or video")


def ingest_scope_of(merge: Merge, main: Commit, settings: Settings) -> IngestScope | Ending:
    """Returns the entries that the merge owes, or why it owes none. It reads no config."""
    changelog = merge.changelog
    if not merge.commit.parent_ids:
        return _nothing("it is the repository's first commit")
    if changelog.verdict == "ambiguous":
        raise _ambiguous(changelog.reason)
    if changelog.verdict == "nothing":
        return _nothing(changelog.reason)
    for entry in changelog.entries:
        if flags := entry.non_boolean_flags:
            raise _ambiguous(f"{flags[0]} {entry.location} is neither true nor false")
    entries = [entry for entry in changelog.entries if not entry.is_retired]
    if not entries:
        return _nothing("its entries only retire configs")
    entries = [entry for entry in entries if not _is_dropped(entry, merge, settings)]
    if not entries:
        return _nothing("its entries belong to another repository's PRs")
    scope = IngestScope(merge, tuple(entries), main)
    if unknown := sorted(scope.scenarios - {*KNOWN_SCENARIOS}):
        raise _ambiguous(f"an entry has the unknown scenario-type {unknown[0]}")
    return scope


def _is_dropped(entry: FileEntry, merge: Merge, settings: Settings) -> bool:
    foreign = entry.link and entry.link[0] != settings.repo.lower() and not entry.links_to(merge.pr)
    return bool(foreign) and detect(merge.commit, settings).drops_foreign_entries


def _branch_adds_entries(services: Services, merge: Merge, pull: PullRequest) -> bool:
    """Whether the PR's branch adds an entry, which its merge may have lost in a conflict."""
    head, parent = services.mirror.fetch_commit(pull.head_sha), merge.base
    history = services.mirror.history
    return bool(head and parent and entries_of_branch(history, parent, head, pull.number))


def entries_of_branch(
    history: History, base: Commit, head: Commit, pr: int
) -> tuple[FileEntry, ...]:
    fork_point = history.repo.merge_base(head.id, base.id)
    if fork_point is None:
        return ()
    return scope_between(history.commit(str(fork_point)), head, pr).entries


def _nothing(reason: str) -> Ending:
    return Ending(Outcome.NOTHING_OWED, (NOTHING_OWED(f"No ingest is due: {reason}."),))


def _ambiguous(reason: str) -> Halt:
    """S7: entries are permanent, so they are never guessed."""
    finding = SCOPE_AMBIGUOUS(
        "It is not clear which changelog entries this merge added, or what they ask for.", [reason]
    )
    return Halt(Outcome.STOPPED, finding)
