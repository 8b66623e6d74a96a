import pytest

from reingest.errors import Unreadable
from reingest.upstream.matrix.configs import MasterConfigs, UnknownKey
from tests.sweeps import commit_files, config, item

ANY = config(item(4))
CONFIGS = MasterConfigs(dict.fromkeys(["q3.5-sglang", "q3x5-sglang", "q3.5-sglang-mtp"], ANY))


@pytest.mark.parametrize(
    ("root", "folder"),
    [("", ".github/configs"), ("", "configs"), ("inferencex-e2e/", "inferencex-e2e/configs")],
)
def test_reads_each_layout_with_the_amd_file_first(tmp_path, root, folder):
    files = {f"{folder}/nvidia-master.yaml": {"a": ANY}, f"{folder}/amd-master.yaml": {"b": ANY}}
    configs = MasterConfigs.at(commit_files(tmp_path, files))
    assert (configs.root, configs.folder, list(configs.keys())) == (root, folder, ["b", "a"])


def test_commits_share_the_parse_of_an_unchanged_file(tmp_path):
    files = {"configs/amd-master.yaml": {"a": ANY}}
    first, second = commit_files(tmp_path, files), commit_files(tmp_path, {**files, "new": b""})
    assert MasterConfigs.at(first)["a"] is MasterConfigs.at(second)["a"]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"README.md": b""}, "has no amd-master.yaml or nvidia-master.yaml in inferencex-e2e"),
        ({"configs/amd-master.yaml": b"- a"}, "is not a mapping"),
        ({"configs/amd-master.yaml": b"a: 1"}, "a in configs/amd-master.yaml is not a config"),
        ({f"configs/{v}-master.yaml": {"a": ANY} for v in ("amd", "nvidia")}, "repeats the config"),
    ],
)
def test_names_what_is_wrong_with_a_tree(tmp_path, files, cause):
    with pytest.raises(Unreadable, match=cause):
        MasterConfigs.at(commit_files(tmp_path, files))


@pytest.mark.parametrize(
    ("pattern", "keys"),
    [
        ("q3.5-*", ["q3.5-sglang", "q3.5-sglang-mtp"]),
        ("*-sglang", ["q3.5-sglang", "q3x5-sglang"]),
        ("q*g*p", ["q3.5-sglang-mtp"]),
        ("q3?5-*", []),
        ("q3.5", []),
        ("*" * 200 + "z", []),
    ],
)
def test_only_the_star_is_special_and_the_whole_key_must_match(pattern, keys):
    assert CONFIGS.matching(pattern) == keys


def test_an_unknown_key_comes_with_the_nearest_names():
    with pytest.raises(UnknownKey, match=r"nearest are q3\.5-sglang, "):
        CONFIGS.resolve("q3.5-sglnag")
