"""The configs that make videos. They give bundles of clips, and no points on a curve."""

from collections.abc import Iterable

from reingest.upstream.changelog_entry import VIDEO, ChangelogEntry
from reingest.upstream.matrix.configs import Config, MasterConfigs


def scenarios_of(config: Config) -> set[str]:
    """The names of the scenarios for which a config has settings, known or not."""
    scenarios = config.get("scenarios")
    named = scenarios.items() if isinstance(scenarios, dict) else ()
    return {str(name) for name, settings in named if settings}


def video_keys(configs: MasterConfigs, entries: Iterable[ChangelogEntry]) -> list[str]:
    """The configs whose videos the entries ask for. Only `scenario-type` ever asks for them."""
    keys = (
        key
        for entry in entries
        if VIDEO in entry.scenarios and entry.plans_benchmarks
        for pattern in entry.keys
        for key in configs.matching(pattern)
    )
    return [key for key in dict.fromkeys(keys) if VIDEO in scenarios_of(configs[key])]
