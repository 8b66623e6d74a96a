"""The app's model registry: display names, model keys, and the rules that depend on a model."""

from dataclasses import dataclass

# The models without special rules: their keys by display name.
MODELS = {
    "DeepSeek-R1-0528": ["dsr1"],
    "DeepSeek-V4-Pro": ["dsv4"],
    "GLM-5": ["glm5", "glm5.1"],
    "Kimi-K2.5": ["kimik2.5", "kimik2.6"],
    "Kimi-K3": ["kimik3"],
    "MiniMax-M3": ["minimaxm3"],
    "Qwen-3.5-397B-A17B": ["qwen3.5"],
    "gpt-oss-120b": ["gptoss120b"],
}


@dataclass(frozen=True)
class DrafterVariant:
    """A drafter graph. It has the agentic rows with one of `engines` and one of `spec_methods`."""

    id: str
    engine_family: str | None = None
    engines: tuple[str, ...] = ()
    spec_methods: tuple[str, ...] = ()


@dataclass(frozen=True)
class ModelEntry:
    keys: tuple[str, ...]
    slug: str
    interchangeable_releases: bool = False  # affects the chart, not the API
    drafter_variants: tuple[DrafterVariant, ...] = ()
    hides_deployment: bool = False  # the API omits the deployment fields of its rows


REGISTRY = {
    **{
        name: ModelEntry(tuple(keys), name.lower().replace(".", "-").removesuffix("-0528"))
        for name, keys in MODELS.items()
    },
    "GLM-5.2": ModelEntry(("glm5.2", "glm5.3"), "glm-5-3", interchangeable_releases=True),
    "Kimi-K3.1-Pro": ModelEntry(
        ("kimik3.1",),
        "kimi-k31-pro",
        drafter_variants=(
            DrafterVariant("sglang", "sglang", ("tokenspeed",), ("draft_model",)),
            DrafterVariant("vllm", "vllm", ("tokenspeed", "gpt-ada", "dynamo-gpt-ada"), ("mtp",)),
            DrafterVariant("csplash", None, ("vllm",), ("draft_model",)),
        ),
    ),
    "MiniMax-M4": ModelEntry(
        ("minimaxm4",),
        "minimax-m4",
        drafter_variants=(DrafterVariant("sglang", "sglang"), DrafterVariant("vllm", "vllm")),
        hides_deployment=True,
    ),
}
_DRAFTER_GRAPHS = {
    (key, engine, spec_method): variant.id
    for entry in REGISTRY.values()
    for key in entry.keys
    for variant in entry.drafter_variants
    for engine in variant.engines
    for spec_method in variant.spec_methods
}


def find_drafter_graph(model_key: str, framework: str, spec_method: str) -> str | None:
    family = next((name for name in ("vllm", "sglang") if name in framework), framework)
    return _DRAFTER_GRAPHS.get((model_key, family, spec_method))


def find_model(models: dict[str, ModelEntry], name: str) -> ModelEntry | None:
    """Return the entry whose display name, slug or key is `name`, ignoring case."""
    for display_name, entry in models.items():
        if name.lower() in (display_name.lower(), entry.slug, *entry.keys):
            return entry
    return None


def format_registry(models: dict[str, ModelEntry]) -> str:
    """Return the TypeScript source of the app's `models.ts`."""
    entries = "".join(_format_entry(name, entry) for name, entry in models.items())
    return (
        "export interface ModelEntry {\n"
        "  dbKeys: readonly string[];\n  interchangeableReleases?: boolean;\n"
        "  label: string;\n  slug: string;\n  drafterVariants?: readonly DrafterVariant[];\n}\n\n"
        "export interface DrafterVariant {\n"
        "  id: string;\n  label: string;\n  engineFamily?: string;\n"
        "  drafterEngines?: readonly string[];\n  drafterSpecMethods?: readonly string[];\n}\n\n"
        f"const MODELS = {{\n{entries}}} as const satisfies Record<string, ModelEntry>;\n\n"
        "export const MODEL_REGISTRY = MODELS;\n"
    )


def _format_entry(name: str, entry: ModelEntry) -> str:
    lines = [
        f"dbKeys: {list(entry.keys)!r},",
        *["interchangeableReleases: true,"] * entry.interchangeable_releases,
        f"label: '{name.replace('-', ' ')}',",
        "// The path of the model's page.",
        f"slug: '{entry.slug}',",
    ]
    if entry.drafter_variants:
        variants = (line for variant in entry.drafter_variants for line in _format_variant(variant))
        lines += ["drafterVariants: [", *variants, "],"]
    body = "".join(f"    {line}\n" for line in lines)
    return f"  '{name}': {{\n{body}  }},\n"


def _format_variant(variant: DrafterVariant) -> list[str]:
    fields = {
        "id": variant.id,
        "label": variant.id.upper(),
        "engineFamily": variant.engine_family,
        "drafterEngines": list(variant.engines),
        "drafterSpecMethods": list(variant.spec_methods),
    }
    return ["  {", *(f"    {name}: {value!r}," for name, value in fields.items() if value), "  },"]
