from reingest.dashboard.names import MODELS_FILE, Names
from reingest.ingest.callback import _parse
from reingest.results.identity import of_row
from reingest.sandbox.upstream.configs import AGENTIC_KEY
from tests.recoveries import after_founding
from tests.sweeps import fixed_row

FILES = {
    MODELS_FILE: b"const MODELS = {\n  Heron: { dbKeys: ['heron2'] },\n};\n"
    b"export const MODEL_TO_KEY: Record<string, Key> = {\n  'lab/Heron-2': 'heron2',\n};\n",
    "packages/constants/src/precision-keys.ts": b"const PRECISIONS = {\n"
    b"  fp6: { label: 'FP6', aliases: ['mxfp6'] },\n};\n",
}


def test_a_precision_alias_comes_from_the_registry():
    assert Names(FILES.get, {}).stored(of_row(fixed_row(precision="mxfp6"))).precision == "fp6"


def test_an_unknown_prefix_goes_by_the_model_path_if_that_leaves_no_doubt():
    paths = {"bird": {"lab/Heron-2"}, "birds": {"lab/Heron-2", "lab/Other"}}
    names = Names(FILES.get, {}, paths.__getitem__)
    assert (names.model_key("bird"), names.display_name("bird")) == ("heron2", "Heron")
    assert names.model_key("birds") == "birds"


def test_the_path_is_that_of_the_configs_on_main(desk_for):
    desk = desk_for(lambda world: world.found(keys=["bird-fp8-b200-sglang"]))
    table = "const MODEL_TO_KEY = { 'example/bird-fp8': 'dsr1' };"
    desk.world.app_code.edits["packages/db/src/etl/normalizers.ts"] = table
    with desk.services() as services:
        assert services.names.model_key("bird") == "dsr1"


def test_the_callback_counts_traces_too(desk_for):
    desk = desk_for(after_founding(lambda world: world.advance_main(AGENTIC_KEY)))
    counts = _parse(desk.world.newest_pr.comments[-1].body).counts
    stored = list(desk.world.dashboard.runs.values())[-1]
    assert (counts["trace"].new, counts["power"].new) == (len(stored.traces), 0) != (0, 0)
