"""The three states of a pull request that drift compares: measured, expected and merged."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from reingest.documents.yaml import load_yaml
from reingest.drift import lines
from reingest.drift.inputs import InputFinder, Inputs
from reingest.drift.masters import configs_at
from reingest.drift.meaning import Lines, settings, yaml_lines
from reingest.drift.paths import is_master
from reingest.drift.replay import replay_main
from reingest.drift.tree import Tree
from reingest.errors import Unreadable
from reingest.git.history import Commit, History
from reingest.upstream.changelog_entry import SCENARIOS
from reingest.upstream.matrix.configs import Config, MasterConfigs
from reingest.upstream.matrix.jobs import expand


@dataclass(frozen=True)
class KeyVersions:
    measured: list[Inputs]
    expected: list[Inputs]
    merged: list[Inputs]
    contested: bool
    """The PR and main conflicted over the config, and the resolution is more than their sides."""
    unexpanded: tuple[Lines, Lines]
    """The settings of the scenarios that give no points here, such as video: expected, merged."""


class Versions:
    """The source was measured. Expected is the source with main's later changes replayed onto
    it, so whatever the head has beyond that is the pull request's own edit."""

    def __init__(
        self, history: History, base: Commit, source: Commit, head: Commit, patterns: Sequence[str]
    ) -> None:
        old_main, new_main = (_fork_point(history, base, commit) for commit in (source, head))
        if new_main.id == head.id != source.id:
            raise Unreadable("the base contains the head, so all its edits would pass as main's")
        self.source, self.head = Tree.at(source), Tree.at(head)
        self.replay = replay_main(Tree.at(old_main), self.source, Tree.at(new_main), self.head)
        self.edited_paths = self.replay.expected.differing(self.head)
        self.changed_by_main = self.source.differing(self.replay.expected)
        self._source_configs = configs_at(source, patterns)
        # An own edit anywhere in a master may have broken it, so then it is read in full.
        in_full = any(map(is_master, self.edited_paths))
        self._head_configs = MasterConfigs.at(head) if in_full else configs_at(head, patterns)
        self._configs = (
            configs_at(old_main, patterns),
            self._source_configs,
            configs_at(new_main, patterns),
            self._head_configs,
        )

    def matching(self, pattern: str) -> set[str]:
        return {*self._source_configs.matching(pattern), *self._head_configs.matching(pattern)}

    def of_key(self, key: str, scenarios: Collection[str]) -> KeyVersions:
        # A config is replayed alone: in the whole file, lines can pass from a key to its neighbour.
        versions = [yaml_lines(configs[key]) if key in configs else () for configs in self._configs]
        replayed = lines.replay(*versions, strict=True)
        config = load_yaml(replayed.text.encode(), f"{key} with main's changes")
        expected = {key: config} if isinstance(config, dict) else {}

        def inputs(tree: Tree, configs: MasterConfigs) -> list[Inputs]:
            jobs = expand(configs, key, scenarios) if key in configs else []
            finder = InputFinder(tree, names_count=not self.head.root)
            return [each for job in jobs for each in finder.find(job)]

        return KeyVersions(
            measured=inputs(self.source, self._source_configs),
            expected=inputs(self.replay.expected, replace(self._head_configs, configs=expected)),
            merged=inputs(self.head, self._head_configs),
            contested=replayed.contested,
            unexpanded=(
                _unexpanded(expected.get(key), scenarios),
                _unexpanded(self._head_configs.get(key), scenarios),
            ),
        )


def _unexpanded(config: Config | None, wanted: Collection[str]) -> Lines:
    """List the config's settings for scenarios that `expand` does not know, if it has any."""
    if not config or not isinstance(blocks := config.get("scenarios"), dict):
        return ()
    takes_all = set(SCENARIOS) <= set(wanted)
    others = {
        name: block
        for name, block in blocks.items()
        if block and name not in SCENARIOS and (takes_all or name in wanted)
    }
    return settings({**config, "scenarios": others}) if others else ()


def _fork_point(history: History, base: Commit, commit: Commit) -> Commit:
    fork = history.repo.merge_base(base.id, commit.id)
    if fork is None:
        raise Unreadable(
            f"{commit.short_id} shares no history with the base; the clone may be shallow"
        )
    return history.commit(str(fork))
