from types import SimpleNamespace

import pytest

from reingest.curves.stored import StoredRun
from reingest.dashboard.client import PublishedEval
from reingest.dashboard.names import Names
from reingest.publications.comparison import compare_with_artifacts
from reingest.results.evals import Eval
from reingest.results.identity import of_eval

SETUP = {
    "framework": "atom",
    "precision": "fp8",
    "is_multinode": True,
    "prefill_tp": 4,
    "prefill_num_workers": 1,
    "decode_tp": 4,
    "decode_num_workers": 1,
}


@pytest.mark.parametrize("disagg", [False, True])
@pytest.mark.parametrize(("decode_tp", "found"), [(4, 1), (8, 0)])
def test_an_eval_on_equal_workers_is_found_however_it_is_flagged(disagg, decode_tp, found):
    identity = of_eval(SETUP | {"model_prefix": "dsr1", "hw": "mi355x"}, conc=512)
    results = SimpleNamespace(untraced_rows=[], evals=[Eval(identity, "gsm8k", "", 0.9, {})])
    columns = SETUP | {"decode_tp": decode_tp, "disagg": disagg, "conc": 512}
    stored = PublishedEval(model="dsr1", hardware="mi355x", task="gsm8k", **columns)
    comparison = compare_with_artifacts(
        StoredRun(1, [], [stored]),
        SimpleNamespace(results=results, rows=[]),
        Names(lambda path: None, {}),
    )
    assert (comparison.found, comparison.expected) == (found, 1)
