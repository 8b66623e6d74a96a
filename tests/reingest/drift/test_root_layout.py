import textwrap

import pytest

from tests.reingest.drift.layouts import (
    LAUNCHER,
    LIBRARY,
    MASTER,
    MULTI,
    OTHER_SCRIPT,
    RECIPE,
    RECIPES,
    ROOT,
    RUNNERS,
    SCRIPT,
    SCRIPTS,
)
from tests.reingest.drift.story import evidence, executable, ids, link, submodule

CLIENT = "utils/bench_serving/client.py"
OLD_NAME = f"{SCRIPTS}/tiny_fp8_b200.sh"

SINGLE_NODE_EDITS = {
    "image": ({MASTER: ("vllm:1", "vllm:2")}, "changed"),
    "field nobody knows": ({MASTER: ("{tp: 8, conc", "{tp: 8, turbo: 1, conc")}, "changed"),
    "point withdrawn": ({MASTER: ("conc-end: 16", "conc-end: 8")}, "changed"),
    "key renamed": ({MASTER: ("tiny-fp8-b200-vllm:", "tiny-vllm:")}, "changed"),
    "flag at column 0 removed": ({SCRIPT: ("--max-num-seqs 256 \\\n", "")}, "changed"),
    "flag commented out": ({SCRIPT: ("--quiet", "# --quiet")}, "changed"),
    "lines swapped": (
        {SCRIPT: ("wait_for_server\nrun_client", "run_client\nwait_for_server")},
        "changed",
    ),
    "script made a link": ({SCRIPT: link("tiny_fp8_h100.sh")}, "changed"),
    "script deleted": ({SCRIPT: None}, "unknown"),
    "script made executable": ({SCRIPT: executable(ROOT[SCRIPT])}, "unknown"),
    "launcher behind a link": ({LAUNCHER: ("batch", "debug")}, "unknown"),
    "link retargeted": ({"runners/launch_b200-slurm.sh": link("launch_h100-west.sh")}, "unknown"),
    "label moved": ({RUNNERS: ("[b200-slurm_0]", "[h100-west_0]")}, "unknown"),
    "library": ({LIBRARY: ("client.py", "client.py --fast")}, "unknown"),
    "client": ({CLIENT: ("* 2", "* 3")}, "unknown"),
    "submodule": ({"utils/aiperf": submodule("2")}, "unknown"),
    "template": ({".github/workflows/benchmark-tmpl.yml": ("0.8", "1.0")}, "unknown"),
    "binary file": ({"benchmarks/weights.bin": b"\0\xff"}, "unknown"),
    "broken master": ({MASTER: ("image: dynamo:1", "image: [")}, "unknown"),
    "range spelled as a list": (
        {MASTER: ("conc-start: 4, conc-end: 16", "conc-list: [16, 8, 4]")},
        "same",
    ),
    "default spelled out": ({MASTER: ("{tp: 8, conc", "{tp: 8, ep: 1, conc")}, "same"),
    "master made executable": ({MASTER: executable(ROOT[MASTER])}, "same"),
    "other key": ({MASTER: ("dynamo:1", "dynamo:2")}, "same"),
    "comment": ({SCRIPT: ("# Start the server", "\n# It's up soon")}, "same"),
    "script renamed": ({SCRIPT: None, OLD_NAME: ROOT[SCRIPT]}, "same"),
    "python reformatted": ({CLIENT: ("n * 2", "(n*2)  # doubled")}, "same"),
    "other script": ({OTHER_SCRIPT: ("serve", "serve --fast")}, "same"),
    "script of another framework": ({OLD_NAME: "sglang serve\n"}, "same"),
    "other launcher": ({"runners/launch_h100-west.sh": ("batch", "debug")}, "same"),
    "other label": ({RUNNERS: ("[h100-west_0]", "[h100-west_1]")}, "same"),
    "other template": ({".github/workflows/benchmark-multinode-tmpl.yml": ("0.8", "1")}, "same"),
    "recipe": ({RECIPE: ("batch: 1", "batch: 2")}, "same"),
    "prose and tests": ({"README.md": "Hi", "utils/test_client.py": "assert 1\n"}, "same"),
    "changelog": ({"perf-changelog.yaml": "broken: ["}, "same"),
}
MULTI_NODE_EDITS = {
    "value": ({RECIPE: ("batch: 1", "batch: 2")}, "changed"),
    "1 to true": ({RECIPE: ("batch: 1", "batch: true")}, "changed"),
    "1 to text": ({RECIPE: ("batch: 1", "batch: '1'")}, "changed"),
    "1 to 1.0": ({RECIPE: ("batch: 1", "batch: 1.0")}, "changed"),
    "true to 1": ({RECIPE: ("eager: true", "eager: 1")}, "changed"),
    "dedented": ({RECIPE: ("  eager", "eager")}, "changed"),
    "dotted key": ({RECIPE: ("env: {A: x}", "env.A: x")}, "changed"),
    "key repeated": ({RECIPE: ("env:", "args: {}\nenv:")}, "changed"),
    "other recipe chosen": ({MASTER: ("vllm/b200/", "vllm/h100/")}, "changed"),
    "deleted": ({RECIPE: None}, "changed"),
    "broken": ({RECIPE: ("{A: x}", "{A")}, "unknown"),
    "setup script": ({f"{RECIPES}/configs/setup.sh": "pip install x\n"}, "unknown"),
    "restyled": ({RECIPE: "env:\n  A: 'x'\nargs: {eager: yes, batch: 1} # ok\nname: one"}, "same"),
    "saved on Windows": ({RECIPE: "\ufeff" + ROOT[RECIPE].replace("\n", "\r\n")}, "same"),
    "namesake of other hardware": ({f"{RECIPES}/vllm/h100/1p1d.yaml": ("1", "2")}, "same"),
}


@pytest.mark.parametrize(("edit", "verdict"), SINGLE_NODE_EDITS.values(), ids=SINGLE_NODE_EDITS)
def test_edit_as_a_single_node_key_sees_it(root, edit, verdict):
    drift = root.edit(edit).judge()
    assert drift.verdict == verdict
    assert ids(drift) == ([] if verdict == "same" else [f"drift-{verdict}"])


@pytest.mark.parametrize(("edit", "verdict"), MULTI_NODE_EDITS.values(), ids=MULTI_NODE_EDITS)
def test_edit_as_a_multi_node_key_sees_it(root, edit, verdict):
    assert root.edit(edit).judge(MULTI).verdict == verdict


@pytest.mark.parametrize(
    ("line", "path"),
    [
        ("source tiny_fp8_h100.sh", OTHER_SCRIPT),
        ('exec "$HERE/${MODEL_PREFIX}_fp8_h100.sh"', OTHER_SCRIPT),
        ("bash /workspace/runners/launch_h100-west.sh", "runners/launch_h100-west.sh"),
        ("cd /workspace/experimental/replay", "experimental/replay/main.py"),
        ("python3 utils/test_warmup.py", "utils/test_warmup.py"),
    ],
)
def test_a_file_that_looks_harmless_counts_once_the_script_names_it(root, line, path):
    root.sweep({SCRIPT: ("run_client", line)}).edit({path: "something_else\n"})
    assert root.judge().verdict == "unknown"


def test_names_are_followed_through_other_files(root):
    root.sweep({LIBRARY: "source tiny_fp8_h100.sh\n"}).edit({OTHER_SCRIPT: "something_else\n"})
    assert root.judge().verdict == "unknown"


def test_a_script_is_read_through_a_linked_folder(root):
    moved = "docs/scripts/tiny_fp8_b200_vllm.sh"
    root.sweep({SCRIPT: None, OTHER_SCRIPT: None, moved: ROOT[SCRIPT]})
    root.sweep({SCRIPTS: link("../../docs/scripts")}).edit({moved: ("256", "512")})
    assert root.judge().verdict == "changed"


def test_a_loop_of_links_is_no_script(root):
    assert root.edit({SCRIPT: link("tiny_fp8_b200_vllm.sh")}).judge().verdict == "unknown"


def test_the_older_name_counts_where_the_launcher_may_not_know_the_newer(root):
    root.sweep({LAUNCHER: ("_${FRAMEWORK}", ""), OLD_NAME: "vllm serve\n"})
    assert root.edit({OLD_NAME: ("serve", "serve --fast")}).judge().verdict == "unknown"


def test_mtp_points_have_a_script_of_their_own(root):
    mtp = f"{SCRIPTS}/tiny_fp8_b200_vllm_mtp.sh"
    root.sweep({MASTER: ("{tp: 8, conc", "{tp: 8, spec-decoding: mtp, conc"), mtp: "draft 1\n"})
    assert root.edit({SCRIPT: ("256", "512")}).judge().verdict == "same"
    assert root.edit({mtp: "draft 2\n"}).judge().verdict == "changed"


def test_a_recipe_is_found_where_the_launcher_copies_it_from(root):
    root.sweep({LAUNCHER: ("-recipes/vllm/b200", "-recipes/vllm/h100")})
    assert (
        root.edit({f"{RECIPES}/vllm/h100/1p1d.yaml": ("1", "2")}).judge(MULTI).verdict == "changed"
    )


def test_a_recipe_of_another_repository_is_no_obstacle(root):
    root.sweep({MASTER: ("1p1d.yaml", "theirs.yaml")}).edit({OTHER_SCRIPT: "other\n"})
    assert root.judge(MULTI).verdict == "same"


def test_without_a_script_no_file_can_be_called_another_configs(root):
    root.sweep({SCRIPT: None})
    assert root.edit({"README.md": "Hi"}).judge().verdict == "same"
    drift = root.edit({OTHER_SCRIPT: "other\n"}).judge()
    assert drift.verdict == "unknown"
    assert "neither a script nor a recipe" in evidence(drift)


def test_an_anchor_carries_an_edit_from_another_key(root):
    root.sweep({MASTER: ("image: dynamo:1", "image: &image dynamo:1")})
    root.sweep({MASTER: ("image: vllm:1", "image: *image")})
    assert root.edit({MASTER: ("dynamo:1", "dynamo:2")}).judge().verdict == "changed"


def test_a_repeated_key_replaces_the_first(root):
    again = ROOT[MASTER][ROOT[MASTER].index("tiny-fp8-b200-vllm:") :].replace("vllm:1", "vllm:2")
    assert root.edit({MASTER: ROOT[MASTER] + again}).judge().verdict == "changed"


@pytest.mark.parametrize(
    "master",
    [
        ROOT[MASTER].replace("\n", "\r"),
        ROOT[MASTER].replace("\n", "\r\n"),
        ROOT[MASTER].replace("\n", "\x85"),
        f"\ufeff{ROOT[MASTER]}",
        f"---\n{ROOT[MASTER]}",
        textwrap.indent(ROOT[MASTER], "  "),
        ROOT[MASTER].replace("tiny-fp8-b200-vllm:", '"tiny-fp8-b200-vllm":'),
    ],
    ids=["CR", "CRLF", "NEL", "BOM", "document marker", "indented", "quoted key"],
)
def test_a_pattern_finds_every_key_however_the_master_is_saved(root, master):
    root.sweep({MASTER: master}).edit({SCRIPT: ("256", "512")})
    assert root.judge("*").verdict == "changed"


def test_a_recipe_from_elsewhere_is_not_taken_for_a_namesake_that_is_never_copied(root):
    namesake = f"{RECIPES}/vllm/h100/1p1d.yaml"
    root.sweep({RECIPE: None}).advance_main({namesake: ("batch: 1", "batch: 2")}).merge_main()
    assert root.judge(MULTI).findings == []
    assert root.edit({namesake: ("batch: 2", "batch: 3")}).judge(MULTI).verdict == "unknown"
