import subprocess
from datetime import UTC, datetime
from random import Random

import pytest

from reingest.collectivex.commits import RESULTS_FOLDER, files_at, results_history, results_log
from reingest.sandbox.github.store import Store

T, DAY = 1_790_000_000, 86_400


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "repo.git")


def commit(store, parents, files, time, base=None):
    tree = store.edit(base or next(iter(parents), None), files)
    return store.commit(tree, parents, "Work\n", "contributor", datetime.fromtimestamp(time, UTC))


@pytest.mark.parametrize(
    ("times", "run_ids"),
    [
        ([T, T, T - DAY, T + DAY], [T, T + 1, T + 2, T + DAY]),
        ([0, 0], [1, 2]),
    ],
)
def test_run_ids_rise_whatever_the_clocks_say(store, times, run_ids):
    tip = []
    for number, time in enumerate(times):
        tip = [commit(store, tip, {f"{RESULTS_FOLDER}/cases.json": str(number)}, time)]
        tip = [commit(store, tip, {"README.md": str(number)}, T)]
    history = results_history(store.get(tip[0]))
    assert [(each.time, each.run_id) for each in history] == list(zip(times, run_ids, strict=True))


@pytest.mark.parametrize("seed", range(12))
def test_the_history_is_the_one_that_git_lists(store, seed):
    dice, shas = Random(seed), [commit(store, [], {"README.md": "Begin"}, T)]
    for number in range(60):
        parents = dice.sample(shas[-4:], min(len(shas), dice.choice([1, 1, 2])))
        path = dice.choice(["README.md", "README.md", f"{RESULTS_FOLDER}/cases.json"])
        time = T + number + dice.randint(-3, 3)
        shas.append(commit(store, parents, {path: str(number)}, time, dice.choice(parents)))
    log = ["git", f"--git-dir={store.path}", "log", "--format=%H", shas[-1], "--", RESULTS_FOLDER]
    listed = subprocess.run(log, capture_output=True, text=True, check=True).stdout.split()
    assert listed
    assert [str(each.id) for each in results_log(store.get(shas[-1]))] == listed


def test_only_json_files_are_listed(store):
    files = {f"{RESULTS_FOLDER}/{path}": "{}" for path in ("a/b.json", "a/b.md", "c.json/d.txt")}
    [file] = files_at(store.repo, commit(store, [], files, T))
    assert (file.path, file.size, file.read()) == ("a/b.json", 2, b"{}")
