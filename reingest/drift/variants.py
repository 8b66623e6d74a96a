"""The variants of a recipe file. A file with a top-level `base` is a bundle of them."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any

from reingest import limits
from reingest.errors import Unreadable
from reingest.upstream.matrix.jobs import Fields, Point

Recipe = dict[str, Any]

_ZIP = "zip_override_"
_SLICE = re.compile(rf"({_ZIP}.+)\[(\d{{1,9}})\]")
_ENGINES = {"trtllm": "trt"}


def select(recipe: Recipe, selector: str, shared: Recipe) -> list[Recipe]:
    """Each variant that a selector names, merged over `base`.

    The `shared` block is left out, but a variant that deletes one of its settings says so.
    """
    if "base" not in recipe:
        if selector:
            raise Unreadable(f"it has no base, so the selector {selector} names nothing")
        return [recipe]
    inherited = {"schema": recipe["schema"]} if "schema" in recipe else {}
    base = inherited | _block(recipe, "base")
    return [_merge(base, override, shared) for override in _overrides(recipe, selector)]


def accepts_load(recipe: Recipe, point: Point) -> bool:
    """Whether the concurrency and offload mode of `recipe`, if it states them, are the point's."""
    env = _at(recipe, "benchmark", "env")
    expected = {"CONC": point.conc, "KV_OFFLOADING": point.fields.get("kv-offloading", "none")}
    return all(str(env.get(name, value)) == str(value) for name, value in expected.items())


def fits(recipe: Recipe, point: Point) -> bool:
    """Whether the launcher would pick this variant for a single-node point."""
    fields, role = point.fields, _at(recipe, "roles", "agg")
    args = _at(role, "args")
    gpus = fields["tp"] * fields["pp"] * fields["pcp-size"]
    engine = recipe.get("engine")
    speculates = any("speculative" in str(name) and value for name, value in args.items())
    return (
        accepts_load(recipe, point)
        and role.get("gpus", gpus) == gpus
        and (not isinstance(engine, str) or _ENGINES.get(engine, engine) == fields["framework"])
        and speculates == (fields["spec-decoding"] != "none")
        and all(found == wanted for found, wanted in _topology(args, fields))
    )


def _topology(args: Recipe, fields: Fields) -> list[tuple[Any, Any]]:
    """Pairs of what the engine's arguments say and what the point asks for."""
    tp, ep, dp_attention = fields["tp"], fields["ep"], fields["dp-attn"]
    expert_switch = (args.get("enable-expert-parallel", False), ep > 1)
    context_size = (args.get("decode-context-parallel-size", 1), fields["dcp-size"])
    match fields["framework"]:
        case "sglang":
            return [
                (args.get("tensor-parallel-size", 1), tp),
                (args.get("expert-parallel-size", args.get("ep-size", 1)), ep),
                (args.get("enable-dp-attention", False), dp_attention),
            ]
        case "trt":
            return [
                (args.get("tensor_parallel_size", 1), tp),
                (args.get("moe_expert_parallel_size", 1), ep),
                (args.get("enable_attention_dp", False), dp_attention),
            ]
        case "vllm":
            replicas = int(args.get("data-parallel-size", 1))
            size = int(args.get("tensor-parallel-size", 1)) * replicas
            return [(size, tp), (replicas > 1, dp_attention), expert_switch, context_size]
        case "atom":
            attention = (args.get("enable-dp-attention", False), dp_attention)
            return [attention, expert_switch, context_size]
    return []


def _overrides(bundle: Recipe, selector: str) -> Iterator[Recipe]:
    if selector == "base":
        yield {}
    elif sliced := _SLICE.fullmatch(selector):
        yield from _slices(_block(bundle, sliced[1]))[int(sliced[2]) :][:1]
    else:
        for name in sorted(map(str, bundle)):
            if name.startswith(("override_", _ZIP)) and fnmatchcase(name, selector or "*"):
                block = _block(bundle, name)
                yield from _slices(block) if name.startswith(_ZIP) else [block]


def _block(bundle: Recipe, name: str) -> Recipe:
    block = bundle.get(name)
    if not isinstance(block, dict):
        raise Unreadable(f"{name} is missing, or is not a mapping")
    return block


def _slices(block: Recipe) -> list[Recipe]:
    """Every list in a zip block is an axis, and one of length 1 repeats."""
    lengths = set(_axis_lengths(block)) - {1}
    if len(lengths) > 1 or 0 in lengths:
        raise Unreadable("the lists of a zip block are empty, or differ in length")
    length = max(lengths, default=1)
    if length > limits.POINTS_PER_KEY:
        raise Unreadable(f"a zip block is longer than the limit of {limits.POINTS_PER_KEY:,}")
    return [_slice(block, index) for index in range(length)]


def _axis_lengths(value: Any) -> Iterator[int]:
    if isinstance(value, list):
        yield len(value)
    elif isinstance(value, dict):
        for inner in value.values():
            yield from _axis_lengths(inner)


def _slice(value: Any, index: int) -> Any:
    if isinstance(value, dict):
        return {name: _slice(inner, index) for name, inner in value.items()}
    return value[index % len(value)] if isinstance(value, list) else value


def _merge(base: Recipe, override: Recipe, shared: Recipe) -> Recipe:
    merged = dict(base)
    for name, value in override.items():
        if isinstance(value, dict):
            merged[name] = _merge(_at(base, name), value, _at(shared, name))
        elif value is not None:
            merged[name] = value
        elif name in shared:
            merged[name] = "(deleted from the shared block)"
        else:
            merged.pop(name, None)
    return merged


def _at(value: Any, *names: str) -> Recipe:
    """The mapping under these keys, or an empty one."""
    for name in names:
        value = value.get(name) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}
