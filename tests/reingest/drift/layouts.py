"""Made-up trees in upstream's two layouts."""

from tests.reingest.drift.story import link, submodule

SINGLE, MULTI = "tiny-fp8-b200-vllm", "tiny-fp8-b200-dynamo-vllm"

MASTER = "configs/nvidia-master.yaml"
RUNNERS = "configs/runners.yaml"
SCRIPTS = "benchmarks/single_node/fixed_seq_len"
SCRIPT = f"{SCRIPTS}/tiny_fp8_b200_vllm.sh"
OTHER_SCRIPT = f"{SCRIPTS}/tiny_fp8_h100.sh"
RECIPES = "benchmarks/multi_node/srt-slurm-recipes"
RECIPE = f"{RECIPES}/vllm/b200/1p1d.yaml"
LAUNCHER = "runners/launch_b200-east.sh"
LIBRARY = "benchmarks/benchmark_lib.sh"

ROOT = {
    MASTER: """\
tiny-fp8-b200-dynamo-vllm:
  image: dynamo:1
  model-prefix: tiny
  precision: fp8
  framework: dynamo-vllm
  runner: b200
  multinode: true
  scenarios:
    fixed-seq-len:
    - isl: 1024
      osl: 1024
      search-space:
      - conc-list: [64, 128]
        prefill: {tp: 4, additional-settings: ["CONFIG_FILE=recipes/vllm/b200/1p1d.yaml"]}
        decode: {tp: 8}
tiny-fp8-b200-vllm:
  image: vllm:1
  model-prefix: tiny
  precision: fp8
  framework: vllm
  runner: b200
  scenarios:
    agentic-coding:
    - search-space:
      - {tp: 2, conc-list: [1]}
    fixed-seq-len:
    - isl: 8192
      osl: 1024
      search-space:
      - {tp: 8, conc-start: 4, conc-end: 16}
""",
    RUNNERS: "labels:\n  b200: [b200-slurm_0]\n  h100: [h100-west_0]\n",
    "runners/launch_b200-slurm.sh": link("launch_b200-east.sh"),
    LAUNCHER: f"""\
#!/bin/bash
PARTITION=batch
cp -r {RECIPES}/vllm/b200 recipes/vllm/b200
bash "${{BASE}}_${{FRAMEWORK}}${{SPEC_SUFFIX}}.sh"
""",
    "runners/launch_h100-west.sh": "PARTITION=batch\n",
    SCRIPT: """\
#!/bin/bash
source ../../benchmark_lib.sh
# Start the server
export CACHE=on
export THREADS=4
vllm serve "$MODEL" \\
--max-num-seqs 256 \\
--quiet
wait_for_server
run_client
""",
    "benchmarks/single_node/agentic/tiny_fp8_b200_vllm.sh": "replay_traces\n",
    OTHER_SCRIPT: "sglang serve\n",
    LIBRARY: "run_client() {\n  python3 client.py\n}\n",
    RECIPE: "name: one\nargs:\n  batch: 1\n  eager: true\nenv: {A: x}\n",
    f"{RECIPES}/vllm/h100/1p1d.yaml": "name: two\nargs:\n  batch: 1\n",
    "utils/bench_serving/client.py": "def rate(n):\n    return n * 2\n",
    "utils/aiperf": submodule("1"),
    ".github/workflows/benchmark-tmpl.yml": "env: {RATIO: 0.8}\n",
    ".github/workflows/benchmark-multinode-tmpl.yml": "env: {RATIO: 0.8}\n",
    "perf-changelog.yaml": "- config-keys: [old]\n",
}

E2E = "inferencex-e2e/"
NESTED_MASTER = E2E + MASTER
NESTED_RUNNERS = E2E + RUNNERS
BUNDLE = f"{E2E}benchmarks/single_node/srt-slurm-recipes/tiny/8k1k.yaml"
VARIANTS = f"{E2E}{RECIPES}/tiny/variants.yaml"
SINGLE_BLOCK = f"{E2E}configs/srt-recipes/fixed-sequence-single.yaml"

NESTED = {
    NESTED_MASTER: """\
tiny-fp8-b200-vllm:
  image: vllm:1
  model-prefix: tiny
  precision: fp8
  framework: vllm
  runner: b200
  srt-recipe-dir: tiny
  scenarios:
    fixed-seq-len:
    - isl: 8192
      osl: 1024
      search-space:
      - {tp: 8, conc-list: [4, 8], srt-recipe: 8k1k.yaml}
tiny-fp8-b200-dynamo-vllm:
  image: dynamo:1
  model-prefix: tiny
  precision: fp8
  framework: dynamo-vllm
  runner: b200
  multinode: true
  srt-recipe-dir: "tiny"
  scenarios:
    fixed-seq-len:
    - isl: 1024
      osl: 1024
      search-space:
      - conc-list: [64]
        worker: {tp: 8}
        srt-recipe: variants.yaml:override_fast
        eval-srt-recipe: variants.yaml:zip_override_eval[1]
""",
    NESTED_RUNNERS: """\
labels:
  b200: [b200-east_0]
  cluster:b200-east: [b200-east_0]
  cluster:h100-west: [h100-west_0]
clusters:
  h100-west: {partition: west, exporter: &exporter {port: 9400}}
  b200-east: {partition: east, exporter: *exporter}
""",
    BUNDLE: """\
base:
  name: tiny
  engine: vllm
  roles: {agg: {args: {tensor-parallel-size: 8, max-num-seqs: 1, quiet: true}}}
zip_override_tp8:
  roles: {agg: {args: {max-num-seqs: [40, 80, 160]}}}
  benchmark: {env: {CONC: ['4', '8', '16']}}
override_tp4:
  roles: {agg: {args: {tensor-parallel-size: 4, max-num-seqs: 7}}}
""",
    VARIANTS: """\
base: {batch: 1, debug: true}
override_fast: {batch: 2, debug: null}
override_slow: {batch: 3}
zip_override_eval: {batch: [4, 5], debug: [false]}
""",
    SINGLE_BLOCK: "benchmark: {warmup: 10}\n",
    f"{E2E}configs/srt-recipes/agentic.yaml": "benchmark: {type: custom}\n",
    f"{E2E}infx/launch/run.py": "LIMIT = 60\n",
}
