"""The names under which the app stores and shows results. They change often, so they are read
from its repository."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cache, cached_property

from reingest.dashboard.drafter_graphs import get_built_in_graphs, get_engine_family, parse_graphs
from reingest.dashboard.typescript import leaves, table
from reingest.errors import Failure
from reingest.results.identity import Identity

MODELS_FILE = "packages/constants/src/models.ts"
ALIAS_FILES = (
    "packages/constants/src/framework-aliases.ts",
    "packages/constants/src/gpu-keys.ts",
    "packages/constants/src/precision-keys.ts",
    "packages/db/src/etl/normalizers.ts",
)

# Stored rows keep these names, so they still hold if the app moves its tables.
_GPUS = {"h100", "h200", "b200", "b300", "gb200", "gb300", "mi300x", "mi325x", "mi355x"}
_ENGINES = {"vllm", "sglang", "trt", "atom"}
_FORMATS = {"fp4", "fp8", "bf16", "int4"}
_MODELS = {"gptoss": "gptoss120b", "dsv4pro": "dsv4", "kimik2.7": "kimik2.7-code"}
_HARDWARE = {"vrnvl72": "vr200"}
_PRECISIONS = {"nvfp4": "fp4", "mxfp4": "fp4"}
_DISAGGREGATED = {"sglang-disagg": "mori-sglang", "atom-disagg": "mooncake-atom"}
_FRAMEWORKS = {"trtllm": "trt", "dynamo-trtllm": "dynamo-trt", **_DISAGGREGATED}
_PRECISION_SUFFIX = re.compile(r"-(?:mx|nv)?fp[48](?:-|$).*")


@dataclass(frozen=True)
class _Aliases:
    models: Mapping[str, str]
    model_paths: Mapping[str, str]
    hardware: Mapping[str, str]
    frameworks: Mapping[str, str]
    precisions: Mapping[str, str]
    disaggregated: Collection[str]


class Names:
    def __init__(
        self,
        read_app_file: Callable[[str], bytes | None],
        overrides: Mapping[str, str],
        paths_of: Callable[[str], Collection[str]] = lambda prefix: (),
        as_of: datetime | None = None,
    ) -> None:
        """Any file may be absent. `overrides` maps a model prefix to its display name.

        `paths_of` gives the model paths of the configs that have a prefix. Without a model
        registry, the drafter graphs are the built-in ones that existed at `as_of` (default: all).
        """
        self._read_app_file, self._paths_of = read_app_file, cache(paths_of)
        self._models_file = self._read(MODELS_FILE)
        registry = list(leaves(self._models_file, "MODELS"))
        self.overrides = {prefix.lower(): name for prefix, name in overrides.items()}
        self.display = table(self._models_file, "DB_MODEL_TO_DISPLAY") | {
            key: path[0] for path, key in registry if path[1:] == ("dbKeys",)
        }
        self._drafter_graphs = parse_graphs(registry) if registry else get_built_in_graphs(as_of)
        self._interchangeable_models = {
            path[0] for path, _ in registry if path[1:] == ("interchangeableReleases",)
        }

    def get_drafter_graph(self, model_key: str, framework: str, spec_method: str) -> str:
        """Returns the id of the drafter graph that an agentic row selects, or "" for none."""
        return self._drafter_graphs.get((model_key, get_engine_family(framework), spec_method), "")

    def list_interchangeable_keys(self, model_key: str) -> list[str]:
        """Returns `model_key` and the model keys that share chart lines with it, sorted."""
        model = self.display.get(model_key)
        if model not in self._interchangeable_models:
            return [model_key]
        return sorted(key for key, name in self.display.items() if name == model)

    def _read(self, path: str) -> str:
        return (self._read_app_file(path) or b"").decode("utf-8-sig", "replace")

    @cached_property
    def _aliases(self) -> _Aliases:
        """Four more requests, which the usual names do not need."""
        source = "\n".join([self._models_file, *map(self._read, ALIAS_FILES)])
        registry = leaves(source, "PRECISIONS")
        precisions = {alias: path[0] for path, alias in registry if path[1:] == ("aliases",)}
        return _Aliases(
            models=_MODELS | table(source, "(?:MODEL_)?PREFIX_ALIASES"),
            model_paths=table(source, "MODEL_TO_KEY"),
            hardware=_HARDWARE | table(source, "GPU_RUNNER_ALIASES"),
            frameworks=_FRAMEWORKS | table(source, "FRAMEWORK_ALIASES", "canonical"),
            precisions=_PRECISIONS | table(source, "PRECISION_ALIASES") | precisions,
            disaggregated={*_DISAGGREGATED, *table(source, "FRAMEWORK_ALIASES", "disagg")},
        )

    def is_disaggregated(self, framework: str) -> bool:
        """Whether the framework's rows, as sweeps name it, count as that whatever they say."""
        return framework not in _ENGINES and framework in self._aliases.disaggregated

    def model_key(self, prefix: str) -> str:
        bare = _PRECISION_SUFFIX.sub("", prefix)
        for name in (prefix, bare):
            if name in self.display:
                return name
            if name in self._aliases.models:
                return self._aliases.models[name]
        # The app then goes by each row's model path, which its config states.
        by_path = self._aliases.model_paths
        keys = {by_path.get(path) for path in self._paths_of(prefix)} if by_path else set()
        return (keys.pop() if len(keys) == 1 else None) or bare

    def display_name(self, prefix: str) -> str:
        """What `/benchmarks` calls the model."""
        key = self.model_key(prefix)
        if name := self.overrides.get(prefix) or self.overrides.get(key) or self.display.get(key):
            return name
        raise Failure(
            f"the app's {MODELS_FILE} does not name the model {prefix}, so the app may skip its "
            f"rows; if the dashboard has it, add {prefix}=NAME to the setting model_names"
        )

    def stored(self, identity: Identity) -> Identity:
        """With the app's names in place of the sweep's."""
        gpu = identity.hardware.rpartition(":")[2].partition("-")[0]
        engine, precision = identity.framework, identity.precision
        return identity._replace(
            model=self.model_key(identity.model),
            hardware=gpu if gpu in _GPUS else self._aliases.hardware.get(gpu, gpu),
            framework=engine
            if engine in _ENGINES
            else self._aliases.frameworks.get(engine, engine),
            precision=precision
            if precision in _FORMATS
            else self._aliases.precisions.get(precision, precision),
        )
