import json
from itertools import chain

import pytest

from reingest.drift.judge import judge_drift
from reingest.errors import BadInput
from reingest.findings import blocking
from reingest.git.history import History
from tests.reingest.drift.layouts import LAUNCHER, LIBRARY, MASTER, ROOT, SCRIPT, SINGLE
from tests.reingest.drift.story import AUTHOR, Story, evidence

NEW_KEY = ROOT[MASTER][ROOT[MASTER].index(SINGLE) :].replace(SINGLE, "tiny-new")


def test_one_waiver_covers_a_change_and_what_is_unclear_beside_it(root):
    root.edit({MASTER: ("vllm:1", "vllm:2"), SCRIPT: ("256", "512"), LAUNCHER: ("batch", "debug")})
    drift = root.judge(scenario_types=["fixed-seq-len"])
    assert blocking(drift.findings) == drift.findings
    assert blocking(drift.findings, ["drift-changed"]) == []
    assert drift.findings[0].evidence == (
        f"config of {SINGLE}: 8k1k tp8 at conc 4, 8, 16\n-image: 'vllm:1'\n+image: 'vllm:2'",
        f'{SCRIPT}\n vllm serve "$MODEL" \\\n---max-num-seqs 256 \\\n+--max-num-seqs 512 \\',
        f"unclear: {LAUNCHER}\n #!/bin/bash\n-PARTITION=batch\n+PARTITION=debug",
    )


def test_points_are_listed(root):
    drift = root.edit({MASTER: ("conc-start: 4, conc-end: 16", "conc-list: [8, 16, 32]")}).judge()
    assert [(finding.id, *finding.evidence) for finding in drift.findings] == [
        ("drift-changed", f"withdrawn: {SINGLE}: 8k1k tp8 at conc 4"),
        ("drift-points-added", f"{SINGLE}: 8k1k tp8 at conc 32"),
    ]


@pytest.mark.parametrize(
    ("layout", "path"),
    [("root", "utils/matrix_logic/generate.py"), ("nested", "inferencex-e2e/infx/matrix/plan.py")],
)
def test_an_own_edit_of_the_generator_is_unknown(request, layout, path):
    story = request.getfixturevalue(layout).sweep({path: "DURATION = 3600\n"})
    assert story.edit({path: "DURATION = 3600  # seconds\n"}).judge().verdict == "same"
    drift = story.edit({path: ("3600", "1800")}).judge()
    assert drift.verdict == "unknown"
    assert "-DURATION = 3600\n+DURATION = 1800" in evidence(drift)


def test_evidence_stays_as_it_is_when_main_moves(root):
    [before] = root.edit({SCRIPT: ("256", "512")}).judge().findings
    assert root.advance_main({LIBRARY: "new\n"}).merge_main().judge().findings[0] == before


def test_evidence_is_bounded_yet_covers_what_it_leaves_out(root):
    files = {f"benchmarks/data{n:02}.txt": f"{'x' * 999}\n" * 999 for n in range(30)}
    before = evidence(root.edit(files).judge())
    after = evidence(root.edit({"benchmarks/data29.txt": "other\n"}).judge())
    assert len(before) < 40_000
    assert before != after


def test_evidence_holds_no_terminal_escapes_or_stray_bytes(root):
    assert "+echo \ufffd[2J\ufffd" in evidence(root.edit({SCRIPT: b"echo \x1b[2J\xff"}).judge())


def test_scenario_types_narrow_the_inputs(root):
    root.edit({SCRIPT: ("256", "512")})
    assert root.judge(scenario_types=["agentic-coding"]).verdict == "same"
    assert root.judge(scenario_types=["fixed-seq-len"]).verdict == "changed"


def test_a_key_that_the_pr_added_later_was_not_measured(root):
    root.edit({MASTER: ROOT[MASTER] + NEW_KEY})
    assert [root.judge(key).verdict for key in ("tiny-new", "tiny-*")] == ["changed", "changed"]


def test_a_key_that_main_added_counts_only_when_it_is_named(root):
    root.sweep({SCRIPT: ("256", "512")}).advance_main({MASTER: ROOT[MASTER] + NEW_KEY})
    root.merge_main()
    assert [root.judge(key).verdict for key in ("tiny-new", "tiny-*")] == ["changed", "same"]


def test_a_key_that_exists_nowhere_is_never_same(root):
    drift = root.edit({"README.md": "Hi"}).judge("tiny-typo")
    assert drift.verdict == "unknown"
    assert "tiny-typo names no config" in evidence(drift)


def test_a_base_that_contains_the_head_is_never_same(root):
    root.main = root.edit({SCRIPT: ("256", "512")}).head
    assert root.judge_head(root.head).verdict == "unknown"


def test_unrelated_history_is_never_same(root):
    orphan = root.repo.create_commit(
        None, AUTHOR, AUTHOR, "Other", root.repo[root.head].tree_id, []
    )
    assert "shares no history" in evidence(root.judge_head(orphan))


def test_a_missing_commit_is_bad_input(root):
    with pytest.raises(BadInput, match="names no commit"):
        root.judge_head("f" * 40)


def test_nothing_is_written_to_the_repository(root, tmp_path):
    root.sweep({SCRIPT: ("256", "512")}).advance_main({SCRIPT: ("=on", "=off")}).merge_main()
    root.edit({SCRIPT: ("512", "64")})
    before = set(tmp_path.rglob("*"))
    assert root.judge_head(root.head).verdict == "changed"
    assert set(tmp_path.rglob("*")) == before


def test_labelled_edits_of_the_nested_layout(reference_data, tmp_path):
    tree = reference_data / "layout/tree"
    files = {str(p.relative_to(tree)): p.read_text() for p in tree.rglob("*") if p.is_file()}
    for edit in json.loads((reference_data / "layout/edits.json").read_text()):
        story = Story(tmp_path / edit["name"], files, key=None)
        story.edit({edit["file"]: edit.get("create") or (edit["find"], edit["replace"])})
        for keys in (edit["config_keys"], *([key] for key in edit["config_keys"])):
            assert story.judge_head(story.head, *keys).verdict == edit["verdict"], edit["name"]


def test_labelled_real_pairs(reference_data, inferencex_git):
    history = History.open(inferencex_git)
    for row in json.loads((reference_data / "history/drift.json").read_text()):
        commits = {name: row[name] for name in ("base", "source", "head")}
        drift = judge_drift(history, **commits, keys=row["config_keys"])
        assert (drift.verdict == "same") == (row["verdict"] == "same"), row["pr"]


@pytest.mark.parametrize("head", ["head", "merge"])
def test_real_incidents_need_no_waiver(reference_data, inferencex_git, head):
    history = History.open(inferencex_git)
    incidents = json.loads((reference_data / "history/incidents.json").read_text())
    for row in (row for row in incidents if row["source"]):
        commits = {"base": row["base"], "source": row["source"], "head": row[head]}
        drift = judge_drift(history, **commits, keys=list(chain(*row["config_keys"])))
        assert drift.verdict == "same", row["pr"]
