"""Selects the config keys for the stories from the revision's own configs."""

from dataclasses import dataclass

from reingest.errors import Failure
from reingest.sandbox.upstream.planner import points_of
from reingest.sandbox.wire import Json


@dataclass
class ConfigSelector:
    configs: dict[str, Json]  # those that are still available, by key

    def select_key(self, *scenarios: str) -> str:
        """Return the smallest single-node config of the first of `scenarios` that has one.

        It has at least two points, and shares no curve with a config that was selected earlier.
        """
        for scenario in scenarios:
            point_counts = {
                key: len(list(points_of(config, scenario)))
                for key, config in self.configs.items()
                if not config.get("multinode") and list(config["scenarios"]) == [scenario]
            }
            if candidates := [key for key, count in point_counts.items() if count > 1]:
                key = min(candidates, key=point_counts.__getitem__)
                self._remove_curve(_get_curve(self.configs[key]))
                return key
        raise Failure(f"the revision has too few single-node configs of {' or '.join(scenarios)}")

    def _remove_curve(self, curve: tuple[str, ...]) -> None:
        self.configs = {
            k: config for k, config in self.configs.items() if _get_curve(config) != curve
        }


def _get_curve(config: Json) -> tuple[str, ...]:
    hardware = config["runner"].removeprefix("cluster:").partition("-")[0]
    return config["model-prefix"], hardware, config["framework"], config["precision"]
