"""What the dashboard would hold for the rows of `tests.sweeps`."""

from reingest.dashboard.names import MODELS_FILE, Names
from tests.sweeps import IMAGE, STACK

MODELS = b"export const DB_MODEL_TO_DISPLAY = { dsr1: 'R1', glm5: 'GLM', 'glm5.1': 'GLM' };"
NAMES = Names({MODELS_FILE: MODELS}.get, {})


def published(conc=4, run=100, date="2026-05-01", **fields):
    return {
        "model": "dsr1",
        "hardware": "b200",
        **STACK,
        "benchmark_type": "single_turn",
        "isl": 8192,
        "osl": 1024,
        "prefill_tp": 8,
        "decode_tp": 8,
        "conc": conc,
        "offload_mode": "off",
        "image": IMAGE,
        "date": date,
        "run_url": f"https://github.example/lab/bench/actions/runs/{run}/attempts/1",
        "a_field_added_later": [1],
        **fields,
    }
