import pytest

from reingest.dashboard.names import MODELS_FILE, Names
from reingest.errors import Failure
from reingest.results.identity import of_row
from tests.reingest.dashboard.published import NAMES
from tests.sweeps import fixed_row

REGISTRY = rb"""
// const MODELS = { Decoy: { dbKeys: ['one'] } };
const MODELS = {
  'First-1': {
    // It's at https://example.com/{first}
    label: 'The lab\'s } first // model',
    dbKeys: ['one', "one.1"], /* dbKeys: ['old'] */
    releaseNames: { 'one.1': 'First-1.1' },
    aliases: ['two'],
    order: rank(1, 2),
  },
  Second: { dbKeys: ['two'] },
} as const satisfies Record<string, Entry>;
export const DB_MODEL_TO_DISPLAY: Record<string, string> = Object.fromEntries(derived);
export const MODEL_PREFIX_ALIASES: Record<string, Key> = { uno: 'one' };
export const GPU_RUNNER_ALIASES: Record<string, string> = { rack9: 'x9' };
export const FRAMEWORK_ALIASES: Record<string, { canonical: string; disagg?: boolean }> = {
  split: { canonical: 'joined', disagg: true },
  whole: { canonical: 'entire', disagg: false },
};
"""


@pytest.mark.parametrize("source", [REGISTRY, b"\xef\xbb\xbf" + REGISTRY.replace(b"\n", b"\r\n")])
def test_reads_the_registry_and_the_aliases(source):
    names = Names({MODELS_FILE: source}.get, {})
    assert names.display == {"one": "First-1", "one.1": "First-1", "two": "Second"}
    stored = names.stored(
        of_row(fixed_row(infmax_model_prefix="uno", hw="rack9", framework="split"))
    )
    assert stored[:3] == ("one", "x9", "joined")
    assert (names.is_disaggregated("split"), names.is_disaggregated("whole")) == (True, False)


def test_normalises_a_row_as_the_app_does():
    row = fixed_row(
        infmax_model_prefix="GPTOSS-mxfp4",
        hw="cluster:MI355X-amds",
        framework="sglang-disagg",
        precision="mxfp4",
    )
    assert NAMES.stored(of_row(row))[:4] == ("gptoss120b", "mi355x", "mori-sglang", "fp4")


def test_a_setting_overrides_the_app_and_works_without_it():
    assert Names({MODELS_FILE: REGISTRY}.get, {"ONE": "Mine"}).display_name("uno") == "Mine"
    assert Names({}.get, {"dsr1": "Mine"}).display_name("dsr1") == "Mine"


def test_an_unknown_model_says_what_to_set():
    with pytest.raises(Failure, match="add novel=NAME to the setting model_names"):
        NAMES.display_name("novel")
