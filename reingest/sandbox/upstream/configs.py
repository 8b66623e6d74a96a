"""Made-up benchmark configs. A key spells out all of one, so a story may invent any:

    <model>-<precision>-<hardware>-<framework>[-mtp|-draft][-tp<n>][-agentic|-video]

A framework that starts with `dynamo-` runs on several nodes. Keys that differ only in `-tp<n>`
feed the same curves, and so do agentic keys that differ in `-mtp` or `-draft`, unless the
model has drafter graphs. `-draft` is the speculative method `draft_model`.
"""

import re
from dataclasses import dataclass
from functools import cache
from typing import Any

import yaml

from reingest.sandbox.upstream.mixes import Mix
from reingest.sandbox.wire import Json

FIXED_KEY = "dsr1-fp8-b200-sglang"
SIBLING_KEY = f"{FIXED_KEY}-tp4"  # on the same curves
AGENTIC_KEY = "kimik3-fp4-b300-vllm-agentic"
MULTI_NODE_KEY = "dsr1-fp4-gb200-dynamo-sglang"
OTHER_KEY = "glm5-fp8-mi355x-sglang"
VIDEO_KEY = "h3-bf16-h200-sglang-video"
STANDING_KEYS = (
    FIXED_KEY,
    AGENTIC_KEY,
    MULTI_NODE_KEY,
    OTHER_KEY,
    "dsv4-fp4-b200-sglang",
    "dsv4-fp4-b300-sglang-mtp",
    "qwen3.5-fp4-b200-sglang-mtp",
    "qwen3.5-fp4-b300-sglang-mtp",
)
HARDWARE = ("b200", "b300", "gb200", "h100", "h200", "mi300x", "mi355x")
KEY = re.compile(r"([^-]+)-([^-]+)-([^-]+)-(.+?)(-mtp|-draft)?(?:-tp(\d+))?(-agentic)?(-video)?")


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def dump(document: Any) -> str:
    return yaml.dump(document, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1000)


@dataclass(frozen=True)
class Config:
    key: str
    mix: Mix
    model: str
    precision: str
    hardware: str
    framework: str
    mtp: bool
    tp: int
    agentic: bool
    video: bool
    draft: bool = False

    @staticmethod
    @cache
    def named(key: str, mix: Mix) -> "Config":
        parts = KEY.fullmatch(key)
        if parts is None or parts[3] not in HARDWARE:
            raise ValueError(f"{key} does not spell out a config")
        model, precision, hardware, framework, spec, tp, agentic, video = parts.groups()
        traits = spec == "-mtp", int(tp or 8), bool(agentic), bool(video), spec == "-draft"
        return Config(key, mix, model, precision, hardware, framework, *traits)

    @property
    def multinode(self) -> bool:
        return self.framework.startswith("dynamo-")

    @property
    def master(self) -> str:
        vendor = "amd" if self.hardware.startswith("mi") else "nvidia"
        return f"{self.mix.root}configs/{vendor}-master.yaml"

    @property
    def program(self) -> str:
        """The path of the script or recipe that says how to serve the model."""
        folder = f"{self.mix.root}benchmarks/{'multi' if self.multinode else 'single'}_node"
        if self.mix.root:
            return f"{folder}/srt-slurm-recipes/{self._recipe_folder}/{self._recipe}"
        if not self.multinode:
            folder += "/agentic" if self.agentic else "/fixed_seq_len"
        stem = "_".join([self.model, self.precision, self.hardware, self.framework])
        return f"{folder}/{stem}{'_mtp' * self.mtp}{'_draft' * self.draft}.sh"

    def block(self) -> str:
        """The config as it stands in its master file."""
        return _block(self)

    def program_text(self, memory_share: float = 0.85) -> str:
        return _program_text(self, memory_share)

    @property
    def _recipe_folder(self) -> str:
        suffix = "-mtp" * self.mtp + "-draft" * self.draft
        return f"{self.model}/{self.framework}/{self.hardware}-{self.precision}{suffix}"

    @property
    def _recipe(self) -> str:
        size = "" if self.tp == 8 else f"-tp{self.tp}"
        kind = "video" if self.video else "agentic" if self.agentic else "fixed"
        return f"{kind}{size}.yaml"

    def scenarios(self) -> Json:
        if self.video:
            deployment = {"gpus": 2, "srt-recipe": self._recipe, "conc-list": [1]}
            return {"video-generation": [{"set": "release-v1", "search-space": [deployment]}]}
        worker = {"num-worker": 1, "tp": self.tp, "ep": 1, "dp-attn": False}
        item: Json = {"prefill": worker, "decode": worker} if self.multinode else {"tp": self.tp}
        item |= {"conc-start": 4, "conc-end": 32}
        item |= {"spec-decoding": "mtp"} if self.mtp else {}
        item |= {"spec-decoding": "draft_model"} if self.draft else {}
        item |= {"srt-recipe": self._recipe} if self.mix.root else {}
        if self.agentic:
            return {"agentic-coding": [{"search-space": [item | {"kv-offloading": "none"}]}]}
        blocks = [{"isl": isl, "osl": 1024, "search-space": [item]} for isl in (1024, 8192)]
        return {"fixed-seq-len": blocks}


@cache
def _block(config: Config) -> str:
    fields = {
        "image": f"example/{config.framework}:v0.5.0",
        "model": f"example/{config.model}-{config.precision}",
        "model-prefix": config.model,
        "runner": f"cluster:{config.hardware}-lab" if config.agentic else config.hardware,
        "precision": config.precision,
        "framework": config.framework,
        "multinode": config.multinode,
        **({"disagg": True} if config.multinode else {}),
        **({"srt-recipe-dir": config._recipe_folder} if config.mix.root else {}),
        "scenarios": config.scenarios(),
    }
    return dump({config.key: fields}) + "\n"


@cache
def _program_text(config: Config, memory_share: float) -> str:
    if not config.mix.root:
        return (
            "#!/usr/bin/env bash\n"
            'source "$(git rev-parse --show-toplevel)/benchmarks/benchmark_lib.sh"\n\n'
            f'serve "$MODEL" --tensor-parallel-size "$TP" --mem-fraction-static {memory_share}\n'
            'measure --concurrency "$CONC"\n'
        )
    engine = config.framework.removeprefix("dynamo-")
    args: Json = {"tensor-parallel-size": config.tp, "mem-fraction-static": memory_share}
    if config.mtp and engine == "vllm":
        args["speculative-config"] = '{"method": "mtp"}'
    elif config.mtp:
        args["speculative-algorithm"] = "EAGLE"
    roles = ("prefill", "decode") if config.multinode else ("agg",)
    workers = {role: {"nodes": 1, "workers": 1, "gpus": config.tp, "args": args} for role in roles}
    return dump({"schema": 2, "name": config.key, "engine": engine, "roles": workers})


def rewrite(master: str, key: str, field: str, value: str) -> str:
    """Set a field wherever it stands in one key's block."""

    def in_block(block: re.Match[str]) -> str:
        return re.sub(rf"(?m)(?<=[ ]{field}: ).*$", value, block[0])

    return re.sub(_block_pattern(key), in_block, master)


def value_of(master: str, key: str, field: str) -> str | None:
    """Return the first value of a field in one key's block."""
    block = re.search(_block_pattern(key), master)
    found = re.search(rf"(?m)(?<=[ ]{field}: ).*$", block[0]) if block else None
    return found[0] if found else None


def without(master: str, key: str) -> str:
    return re.sub(_block_pattern(key), "", master)


def _block_pattern(key: str) -> str:
    return rf"(?m)^{re.escape(key)}:\n(?: .*\n)*\n"
