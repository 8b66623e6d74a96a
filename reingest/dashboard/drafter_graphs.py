"""Drafter graphs, which split an agentic curve by the speculative method of its rows."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from itertools import product

DrafterGraphs = dict[tuple[str, str, str], str]
"""The graph id by model key, engine family and speculative method."""

# For commands that work offline. The timestamp is that of the app's commit that added the graph.
_BUILT_IN_GRAPHS = (
    ("2026-12-18T19:47:31Z", ("kimik3.1", "tokenspeed", "draft_model"), "sglang"),
    ("2026-12-18T19:47:31Z", ("kimik3.1", "tokenspeed", "mtp"), "vllm"),
    ("2026-12-21T01:05:19Z", ("kimik3.1", "vllm", "draft_model"), "csplash"),
    ("2026-12-21T16:52:12Z", ("kimik3.1", "gpt-ada", "mtp"), "vllm"),
    ("2026-12-21T16:52:12Z", ("kimik3.1", "dynamo-gpt-ada", "mtp"), "vllm"),
)


def get_built_in_graphs(as_of: datetime | None) -> DrafterGraphs:
    """Returns the known graphs that existed at `as_of`, or all of them if it is None."""
    return {
        selector: graph_id
        for added_at, selector, graph_id in _BUILT_IN_GRAPHS
        if as_of is None or datetime.fromisoformat(added_at) <= as_of
    }


def parse_graphs(registry: Iterable[tuple[tuple[str, ...], str]]) -> DrafterGraphs:
    """Returns the graphs that `registry`, the leaves of the app's model registry, declares."""
    model_keys: dict[str, list[str]] = defaultdict(list)
    variants: dict[tuple[str, str], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for path, value in registry:
        match path:
            case (model, "dbKeys"):
                model_keys[model].append(value)
            case (model, "drafterVariants", offset, field):
                variants[model, offset][field].append(value)
    return {
        (model_key, engine, spec_method): graph_id
        for (model, _), fields in variants.items()
        for model_key, engine, spec_method, graph_id in product(
            model_keys[model], fields["drafterEngines"], fields["drafterSpecMethods"], fields["id"]
        )
    }


def get_engine_family(framework: str) -> str:
    """Returns the engine that `framework` wraps, such as `vllm` for `dynamo-vllm`."""
    return next((engine for engine in ("vllm", "sglang") if engine in framework), framework)
