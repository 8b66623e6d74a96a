import json

import pygit2
import pytest
import yaml

from reingest.curves.sharing import curves_of_merge
from reingest.git.history import History
from reingest.settings import Settings
from reingest.upstream.changelog_entry import ChangelogEntry
from reingest.upstream.matrix.configs import MasterConfigs
from reingest.upstream.matrix.jobs import expand_videos
from reingest.upstream.matrix.videos import video_keys
from tests.changelogs import PULL
from tests.reingest.dashboard.published import NAMES
from tests.sweeps import config, item

MTP = {"spec-decoding": "mtp"}
CONFIGS = {
    "wide": config(item(4, 8), agentic=[item(4)]),
    "narrow": config(item(4, tp=4), runner="b200-multinode"),
    "mtp": config(
        item(4, **{"spec-decoding": "mtp"}), agentic=[item(8, **{"spec-decoding": "mtp"})]
    ),
    "elsewhere": config(item(4), runner="h200"),
}


def entry(*keys, **fields):
    fields = {name.replace("_", "-"): value for name, value in fields.items()}
    return {"config-keys": list(keys), **fields, "description": ["New"], "pr-link": f"{PULL}9"}


def merge_of(folder, *entries, configs=CONFIGS):
    """Makes a repository whose newest commit adds the entries, and has these configs."""
    repo, parents = pygit2.init_repository(folder, bare=True), []
    author, first = pygit2.Signature("on-call", "on-call@example.com", 0, 0), entry("elsewhere")
    for listed, master in (([first], CONFIGS), ([first, *entries], configs)):
        index = pygit2.Index()
        for path, content in {
            "perf-changelog.yaml": listed,
            "configs/amd-master.yaml": master,
        }.items():
            blob = repo.create_blob(yaml.dump(content, sort_keys=False).encode())
            index.add(pygit2.IndexEntry(path, blob, pygit2.enums.FileMode.BLOB))
        tree = index.write_tree(repo)
        parents = [repo.create_commit("HEAD", author, author, "Change (#9)", tree, parents)]
    return str(parents[0])


def check(reingest, clone, *merges):
    done = reingest("check", "curves", "--git", clone, "--json", *merges)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize(
    ("entries", "left_out"),
    [
        ([entry("narrow")], ["wide"]),
        ([entry("narrow", "misspelled")], ["wide"]),
        ([entry("mtp")], ["wide"]),
        ([entry("mtp", scenario_type=["fixed-seq-len"])], []),
        ([entry("wide", scenario_type=["fixed-seq-len"]), entry("narrow", "mtp")], ["wide"]),
        ([entry("*")], []),
        ([entry("narrow", evals_only=True)], []),
        ([], []),
        ([entry("narrow", append_only="perhaps")], None),
    ],
)
def test_names_the_keys_that_share_a_replaced_curve(tmp_path, entries, left_out):
    merge = merge_of(tmp_path, *entries)
    found = curves_of_merge(History.open(tmp_path).commit(merge), Settings(), NAMES)
    assert found.keys_left_out == left_out


def test_an_append_leaves_nothing_out(reingest, tmp_path):
    more = CONFIGS | {"wide": config(item(4, 8, 16), agentic=[item(4)])}
    merge = merge_of(tmp_path, entry("wide", append_only=True), configs=more)
    [found] = check(reingest, tmp_path, "HEAD")
    assert (found["merge"], found["keys_left_out"]) == (merge, [])
    assert [(curve["effect"], curve["points"]) for curve in found["curves"]] == [("extends", 1)]


def test_says_what_each_curve_would_lack(reingest, tmp_path):
    merge = merge_of(tmp_path, entry("narrow"))
    assert reingest("check", "curves", "--git", tmp_path, "HEAD").stdout.splitlines() == [
        f"{merge[:10]} leaves out 1 key",
        "  replaces dsr1 fp8 b200 sglang 8k/1k with 1 point of narrow, "
        "but without 2 points of wide",
    ]


@pytest.mark.parametrize("sample", ["curves/merges.json", "recent/curves.json"])
def test_agrees_with_the_real_merges(reingest, inferencex_git, reference_data, sample):
    cases = json.loads((reference_data / sample).read_bytes())
    found = check(reingest, inferencex_git, *(case["merge"] for case in cases))
    assert {each["merge"]: each["keys_left_out"] for each in found} == {
        case["merge"]: case["keys_left_out"] for case in cases
    }


def check_sibling(directory, sibling):
    merge = merge_of(directory, entry("mtp"), configs={"mtp": CONFIGS["mtp"], "sibling": sibling})
    return curves_of_merge(History.open(directory).commit(merge), Settings(), NAMES)


def test_a_key_with_a_list_of_offload_tiers_shares_its_curve(tmp_path):
    sibling = config(agentic=[item(4, **{"kv-offloading": ["nvme", "dram"]})])
    assert check_sibling(tmp_path, sibling).keys_left_out == ["sibling"]


@pytest.mark.parametrize(
    "sibling",
    [
        config(agentic=[item(4, **{"kv-offloading": {"dram": True}})]),
        config(agentic=[item(4), {"tp": 8, "conc-range": "1-8"}]),
        config(agentic=[item(4)], runner=["b200"]),
        config(agentic=[item(4)], **{"model-prefix": None}),
    ],
)
def test_an_unreadable_key_that_may_share_a_curve_makes_the_result_unknown(tmp_path, sibling):
    result = check_sibling(tmp_path, sibling)
    assert (result.keys_left_out, "config sibling" in result.reason) == (None, True)


@pytest.mark.parametrize("field", ["runner", "framework", "precision", "model-prefix"])
def test_an_unreadable_key_of_another_curve_is_irrelevant(tmp_path, field):
    sibling = config(agentic=[{"tp": 8}], **{field: "other"})
    assert check_sibling(tmp_path, sibling).keys_left_out == []


def test_agrees_with_upstreams_recent_planner(reingest, inferencex_git, reference_data):
    cases = json.loads((reference_data / "recent" / "scope.json").read_bytes())
    merges = [case["merge"] for case in cases]
    scopes = json.loads(
        reingest("check", "scope", "--git", inferencex_git, "--json", *merges).stdout
    )
    results, history = check(reingest, inferencex_git, *merges), History.open(inferencex_git)
    for case, scope, result in zip(cases, scopes, results, strict=True):
        configs = MasterConfigs.at(history.commit(case["merge"]))
        videos = video_keys(configs, map(ChangelogEntry, scope["entries"]))
        actual = {
            "verdict": scope["verdict"],
            "config_keys": [fields["config-keys"] for fields in scope["entries"]],
            "point_count": sum(curve["points"] for curve in result["curves"]),
            "video_job_count": sum(len(expand_videos(configs, key)) for key in videos),
        }
        if result["planner_errors"]:
            actual |= {"point_count": None, "video_job_count": None}
        assert actual == {name: case[name] for name in actual}, case["merge"]
