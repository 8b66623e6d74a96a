"""Main's changes are subtracted, and nothing of the pull request's can hide among them."""

import pytest

from tests.reingest.drift.layouts import (
    E2E,
    LAUNCHER,
    LIBRARY,
    MASTER,
    MULTI,
    RECIPE,
    ROOT,
    SCRIPT,
    SINGLE,
)
from tests.reingest.drift.story import evidence, ids, submodule

ROW = "      - {tp: 8, conc-start: 4, conc-end: 16}\n"
MAINS_ROW = "      - {tp: 4, conc-list: [2]}\n"
NEW_KEY = ROOT[MASTER][ROOT[MASTER].index(SINGLE) :].replace(SINGLE, "new-key")


def move_to_nested_layout(files):
    moved = [path for path in files if not path.startswith(".github/")]
    return dict.fromkeys(moved) | {E2E + path: files[path] for path in moved}


@pytest.mark.parametrize("catch_up", ["merge_main", "rebase", None])
def test_mains_edits_to_shared_files_are_not_drift(root, catch_up):
    root.sweep({SCRIPT: ("256", "512"), LAUNCHER: ("batch", "debug")})
    root.advance_main(
        {LIBRARY: "new\n", LAUNCHER: ('bash "', 'sh "'), "utils/aiperf": submodule("2")}
    )
    if catch_up:
        getattr(root, catch_up)()
    drift = root.judge()
    assert (drift.verdict, ids(drift)) == ("same", ["drift-shared-code"])


@pytest.mark.parametrize(
    ("edit", "shown"),
    [
        ({SCRIPT: ("CACHE=on", "CACHE=off")}, "+export CACHE=off"),
        ({MASTER: ("vllm:1", "vllm:2")}, "+image: 'vllm:2'"),
        ({MASTER: ("tiny-fp8-b200-vllm:", "tiny-vllm:")}, "withdrawn"),
    ],
)
def test_mains_edit_to_the_keys_own_inputs_warns(root, edit, shown):
    drift = root.sweep({SCRIPT: ("256", "512")}).advance_main(edit).merge_main().judge()
    assert (drift.verdict, ids(drift)) == ("same", ["drift-from-main"])
    assert shown in evidence(drift)


@pytest.mark.parametrize(
    ("path", "before", "after", "verdict"),
    [
        (SCRIPT, "CACHE=on", "CACHE=off", "changed"),
        (MASTER, "vllm:1", "vllm:2", "changed"),
        (LAUNCHER, "batch", "debug", "unknown"),
    ],
)
def test_reverting_one_of_mains_edits_is_an_own_edit(root, path, before, after, verdict):
    root.sweep({SCRIPT: ("256", "512")}).advance_main({path: (before, after)}).merge_main()
    assert root.edit({path: (after, before)}).judge().verdict == verdict


def test_undoing_the_swept_edit_is_a_change(root):
    root.sweep({SCRIPT: ("256", "512")}).edit({SCRIPT: ("512", "256")})
    assert root.judge().verdict == "changed"


def test_an_edit_hidden_in_a_clean_merge(root):
    root.sweep({SCRIPT: ("256", "512")}).advance_main({LIBRARY: "new\n"})
    assert root.merge_main({SCRIPT: ("512", "64")}).judge().verdict == "changed"


@pytest.mark.parametrize(
    ("resolution", "verdict"),
    [
        (("THREADS=4", "THREADS=8"), "same"),
        (("THREADS=4", "THREADS=4"), "same"),
        (("THREADS=4", "THREADS=8\nexport TURBO=1"), "unknown"),
        (("off\nexport THREADS=4", "on\nexport THREADS=8"), "unknown"),
    ],
    ids=["both sides", "as measured", "something new", "main's side"],
)
def test_a_conflict_in_the_script(root, resolution, verdict):
    root.sweep({SCRIPT: ("CACHE=on", "CACHE=off")})
    root.advance_main({SCRIPT: ("THREADS=4", "THREADS=8")})
    assert root.merge_main({SCRIPT: resolution}).judge().verdict == verdict


def test_a_conflict_does_not_excuse_moving_the_prs_own_line(root):
    root.sweep({LAUNCHER: ("batch\n", "batch\nOURS=1\n")})
    root.advance_main({LAUNCHER: ("batch\n", "batch\nTHEIRS=1\n")})
    resolved = ROOT[LAUNCHER].replace("batch\n", "batch\nTHEIRS=1\n") + "OURS=1\n"
    assert root.merge_main({LAUNCHER: resolved}).judge().verdict == "unknown"


@pytest.mark.parametrize(("path", "verdict"), [(LAUNCHER, "same"), (SCRIPT, "unknown")])
def test_main_takes_over_the_prs_lines_and_adds_to_them(root, path, verdict):
    root.sweep({path: ("/bash\n", "/bash\nOURS=1\n")})
    root.advance_main({path: ("/bash\n", "/bash\nOURS=1\nTHEIRS=1\n")})
    assert root.merge_main({path: ("OURS=1\n", "OURS=1\nTHEIRS=1\n")}).judge().verdict == verdict


def test_a_conflict_between_comments(root):
    root.sweep({SCRIPT: ("Start the", "Run the")}).advance_main({SCRIPT: ("Start", "Launch")})
    assert root.merge_main({SCRIPT: ("Run", "Boot")}).judge().verdict == "same"


def test_a_conflict_of_style_in_a_recipe(root):
    root.sweep({RECIPE: ("{A: x}", "{A: x, B: y}")}).advance_main({RECIPE: ("{A: x}", "{A: 'x'}")})
    assert root.merge_main({RECIPE: ("x,", "'x',")}).judge(MULTI).verdict == "same"


def test_both_sides_move_a_submodule(root):
    root.sweep({"utils/aiperf": submodule("2")}).advance_main({"utils/aiperf": submodule("3")})
    assert root.merge_main({"utils/aiperf": submodule("3")}).judge().verdict == "unknown"


@pytest.mark.parametrize(
    ("tail", "findings"),
    [(MAINS_ROW + NEW_KEY, []), (NEW_KEY + MAINS_ROW, ["drift-points-added"])],
    ids=["in place", "slipped into the new key"],
)
def test_both_sides_append_to_the_master(root, tail, findings):
    root.sweep({MASTER: ROOT[MASTER] + NEW_KEY}).advance_main({MASTER: (ROW, ROW + MAINS_ROW)})
    assert ids(root.merge_main({MASTER: ROOT[MASTER] + tail}).judge("new-key")) == findings


def test_a_conflict_elsewhere_in_the_master_does_not_blur_a_change(root):
    root.sweep({MASTER: ("dynamo:1", "dynamo:2")}).advance_main({MASTER: ("dynamo:1", "dynamo:3")})
    root.merge_main({MASTER: ("dynamo:2", "dynamo:4")})
    assert [root.judge(key).verdict for key in (SINGLE, MULTI)] == ["same", "unknown"]
    assert root.edit({MASTER: ("vllm:1", "vllm:2")}).judge().verdict == "changed"


def test_main_deletes_the_script_that_the_pr_edited(root):
    root.sweep({SCRIPT: ("256", "512")}).advance_main({SCRIPT: None})
    assert root.merge_main({SCRIPT: None}).judge().verdict == "unknown"


def test_main_moves_the_script_that_the_pr_edited(root):
    moved = "benchmarks/single_node/tiny_fp8_b200_vllm.sh"
    root.sweep({SCRIPT: ("256", "512")}).advance_main({SCRIPT: None, moved: ROOT[SCRIPT]})
    assert root.merge_main().judge().findings == []
    assert root.edit({moved: ("512", "64")}).judge().verdict == "changed"


@pytest.mark.parametrize(("key", "path"), [(SINGLE, SCRIPT), (MULTI, RECIPE)])
def test_main_changes_the_layout(root, key, path):
    added = "benchmarks/warmup.sh"
    root.sweep({SCRIPT: ("256", "512"), RECIPE: ("batch: 1", "batch: 512"), added: "warm\n"})
    root.advance_main(move_to_nested_layout(ROOT))
    root.merge_main({added: None, E2E + added: "warm\n", "utils/aiperf": None})
    drift = root.judge(key)
    assert (drift.verdict, drift.findings) == ("same", [])
    assert root.edit({E2E + path: ("512", "64")}).judge(key).verdict == "changed"


def test_a_key_that_main_removed_comes_back_with_other_settings(root):
    without = ROOT[MASTER][: ROOT[MASTER].index(SINGLE)]
    root.sweep({SCRIPT: ("256", "512")}).advance_main({MASTER: without}).merge_main()
    drift = root.edit({MASTER: ROOT[MASTER].replace("vllm:1", "vllm:2")}).judge()
    assert drift.verdict == "unknown"
    assert "brought back" in evidence(drift)
