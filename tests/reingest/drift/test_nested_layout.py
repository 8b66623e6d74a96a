import pytest

from tests.reingest.drift.layouts import (
    BUNDLE,
    E2E,
    MULTI,
    NESTED,
    NESTED_MASTER,
    NESTED_RUNNERS,
    SINGLE_BLOCK,
    VARIANTS,
)
from tests.reingest.drift.story import evidence, ids

SINGLE_NODE_EDITS = {
    "slice in use": ({BUNDLE: ("40, 80", "40, 81")}, "changed"),
    "base": ({BUNDLE: ("quiet: true", "quiet: false")}, "changed"),
    "shared setting deleted": ({BUNDLE: ("{env:", "{warmup: null, env:")}, "changed"),
    "no variant fits": ({BUNDLE: ("'8'", "'9'")}, "unknown"),
    "second variant fits": ({BUNDLE: ("tensor-parallel-size: 4, ", "")}, "unknown"),
    "axes differ in length": ({BUNDLE: (", 160", "")}, "unknown"),
    "recipe deleted": ({BUNDLE: None}, "unknown"),
    "own shared block": ({SINGLE_BLOCK: ("10", "20")}, "unknown"),
    "telemetry block": ({f"{E2E}configs/srt-recipes/telemetry-dcgm.yaml": "a: 1\n"}, "unknown"),
    "own cluster": ({NESTED_RUNNERS: ("partition: east", "partition: north")}, "unknown"),
    "anchor in another cluster": ({NESTED_RUNNERS: ("9400", "9401")}, "unknown"),
    "cluster reached": ({NESTED_RUNNERS: ("  b200: [", "  b200: [h100-west_0, ")}, "unknown"),
    "launcher": ({f"{E2E}infx/launch/run.py": ("60", "90")}, "unknown"),
    "any script": ({f"{E2E}benchmarks/single_node/tiny_fp8_h100.sh": "serve\n"}, "unknown"),
    "sweep workflow": ({".github/workflows/run-sweep.yml": "name: Sweep\n"}, "unknown"),
    "unlisted path": ({"tools/tune.py": "X = 1\n"}, "unknown"),
    "slice not in use": ({BUNDLE: ("160", "161")}, "same"),
    "variant that does not fit": ({BUNDLE: ("seqs: 7", "seqs: 9")}, "same"),
    "base value always replaced": ({BUNDLE: ("seqs: 1,", "seqs: 2,")}, "same"),
    "name": ({BUNDLE: ("name: tiny", "name: small")}, "same"),
    "file renamed": (
        {
            BUNDLE: None,
            BUNDLE.replace("8k1k", "long"): NESTED[BUNDLE],
            NESTED_MASTER: ("8k1k.yaml", "long.yaml"),
        },
        "same",
    ),
    "other key's recipe": ({VARIANTS: ("batch: 2", "batch: 9")}, "same"),
    "other scenario's block": ({f"{E2E}configs/srt-recipes/agentic.yaml": "a: 1\n"}, "same"),
    "other cluster": ({NESTED_RUNNERS: ("partition: west", "partition: north")}, "same"),
    "runner added": ({NESTED_RUNNERS: ("  b200: [", "  b200: [b200-east_1, ")}, "same"),
    "tests and other projects": (
        {f"{E2E}infx/tests/test_run.py": "X = 1\n", "collectivex/run.py": "X = 1\n"},
        "same",
    ),
}
MULTI_NODE_EDITS = {
    "selected variant": ({VARIANTS: ("batch: 2", "batch: 9")}, "changed"),
    "null removed": ({VARIANTS: (", debug: null", "")}, "changed"),
    "eval slice": ({VARIANTS: ("4, 5", "4, 6")}, "changed"),
    "other selector": ({NESTED_MASTER: ("override_fast", "override_slow")}, "changed"),
    "selector names nothing": ({VARIANTS: ("override_fast", "override_quick")}, "unknown"),
    "other variant": ({VARIANTS: ("batch: 3", "batch: 9")}, "same"),
    "other slice": ({VARIANTS: ("4, 5", "6, 5")}, "same"),
    "base value deleted or replaced": ({VARIANTS: ("debug: true", "debug: 2")}, "same"),
    "variant renamed": (
        {VARIANTS: ("_fast", "_quick"), NESTED_MASTER: ("_fast", "_quick")},
        "same",
    ),
    "other shape's block": ({SINGLE_BLOCK: ("10", "20")}, "same"),
}


@pytest.mark.parametrize(("edit", "verdict"), SINGLE_NODE_EDITS.values(), ids=SINGLE_NODE_EDITS)
def test_edit_as_a_single_node_key_sees_it(nested, edit, verdict):
    assert nested.edit(edit).judge().verdict == verdict


@pytest.mark.parametrize(("edit", "verdict"), MULTI_NODE_EDITS.values(), ids=MULTI_NODE_EDITS)
def test_edit_as_a_multi_node_key_sees_it(nested, edit, verdict):
    assert nested.edit(edit).judge(MULTI).verdict == verdict


def test_a_point_added_with_its_variant_only_warns(nested):
    nested.edit({NESTED_MASTER: ("[4, 8]", "[4, 8, 32]"), BUNDLE: ("'16'", "'32'")})
    drift = nested.judge()
    assert (drift.verdict, ids(drift)) == ("same", ["drift-points-added"])


def test_an_unresolved_recipe_shows_its_hunk_and_the_cause(nested):
    text = evidence(nested.edit({BUNDLE: ("'8'", "'9'")}).judge())
    assert "+      - '9'" in text
    assert "has no variant that fits the point" in text
