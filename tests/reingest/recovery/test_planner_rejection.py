import pytest
import yaml

from reingest.diagnosis.trace import IngestTrace
from reingest.git.history import History
from reingest.merges.ingest_scope import ingest_scope_of
from reingest.merges.merge import Merge
from reingest.recovery.planner_rejection import check_planner_accepts
from reingest.sandbox.stories.losses import lose_swept
from reingest.sandbox.upstream.configs import AGENTIC_KEY, FIXED_KEY, Config
from reingest.sandbox.upstream.mixes import M3
from reingest.settings import Settings
from reingest.upstream.causes import Cause, Diagnosis
from tests.changelogs import PULL
from tests.recoveries import after_founding, loss
from tests.sweeps import commit_files, config, item

RECIPE_DIRECTORY = "benchmarks/single_node/srt-slurm-recipes/dsr1"
RECIPE_ERROR = f"ValueError: {RECIPE_DIRECTORY}/tp8.yaml (dsr1_8k1k conc 4): no variant matches"
CONFIG_ERROR = "ValueError: gpus-per-worker=8 exceeds gpus-per-node=4 for runner 'b200'"
CONFIG = config(
    item(4, **{"srt-recipe": "tp8.yaml"}),
    item(4, tp=4, **{"srt-recipe": "tp4.yaml"}),
    **{"srt-recipe-dir": "dsr1"},
)
PLANNER_MARKERS = {
    "inferencex-e2e/infx/matrix/plan.py": "bound_variant",
    "inferencex-e2e/infx/srt_slurm/workload.py": "_POINT_KEYS",
}
MERGED_FILES = {
    "perf-changelog.yaml": [{"config-keys": ["a"], "description": ["New"], "pr-link": f"{PULL}9"}],
    "configs/amd-master.yaml": {"a": CONFIG},
    f"{RECIPE_DIRECTORY}/tp8.yaml": {"name": "tp8"},
    f"{RECIPE_DIRECTORY}/tp4.yaml": {"name": "tp4"},
}


def check_merge(merge, main, error="", cause=Cause.CHANGELOG_REJECTED):
    trace = IngestTrace(merge, diagnosis=Diagnosis(cause, error=error))
    return check_planner_accepts(ingest_scope_of(merge, main, Settings()), trace)


def check_failure(directory, error, changes_on_main):
    base = commit_files(directory, MERGED_FILES | {"perf-changelog.yaml": b""})
    merged = commit_files(directory, MERGED_FILES)
    repo = History.open(directory).repo
    sha = repo.create_commit(None, base.author, base.author, "New (#9)", merged.tree_id, [base.id])
    main = commit_files(directory, MERGED_FILES | changes_on_main)
    return check_merge(Merge.of(repo[sha]), main, error)


@pytest.mark.parametrize(
    ("error", "changes_on_main"),
    [
        (RECIPE_ERROR, {}),
        (RECIPE_ERROR, {f"{RECIPE_DIRECTORY}/tp4.yaml": {"name": "edited"}}),
        (CONFIG_ERROR, {"configs/amd-master.yaml": {"a": CONFIG, "b": config(item(4))}}),
    ],
)
def test_stops_while_the_rejected_inputs_are_unchanged(tmp_path, error, changes_on_main):
    (finding,) = check_failure(tmp_path, error, changes_on_main)
    assert (finding.id, finding.level) == ("planner-rejects", "stop")
    assert finding.evidence[0].endswith(error)
    assert "`reingest recover 9`" in finding.remedy


@pytest.mark.parametrize(
    ("error", "changes_on_main"),
    [
        (RECIPE_ERROR, {f"{RECIPE_DIRECTORY}/tp8.yaml": {"name": "fixed"}}),
        (CONFIG_ERROR, {"configs/amd-master.yaml": {"a": CONFIG | {"runner": "b300"}}}),
        ("ValueError: Deletions are not allowed in perf-changelog.yaml.", {}),
        ("yaml.parser.ParserError: while parsing a block mapping", {}),
        ("pydantic_core.ValidationError: 1 validation error for ChangelogEntry", {}),
        ("Failed to download `pydantic`", {}),
        ("", {}),
    ],
)
def test_passes_after_a_fix_or_an_error_of_another_kind(tmp_path, error, changes_on_main):
    assert check_failure(tmp_path, error, changes_on_main) == []


@pytest.mark.parametrize(
    ("merge", "main", "expected"),
    [
        ("438503b3d4", "58a1012c0e^", "KV_OFFLOAD_DRAM_SIZE"),
        ("438503b3d4", "58a1012c0e", None),
        ("8dc0df1796", "f8eceffc1f^", "must not set model.path"),
        ("8dc0df1796", "f8eceffc1f", None),
    ],
)
def test_decides_real_merges_without_their_logs(inferencex_git, merge, main, expected):
    history = History.open(inferencex_git)
    findings = check_merge(Merge.of(history.commit(merge)), history.commit(main))
    assert expected in findings[0].evidence[0] if expected else findings == []


@pytest.mark.parametrize("key", [FIXED_KEY, AGENTIC_KEY])
def test_a_recovery_stops_before_any_write_until_the_recipe_is_fixed(desk_for, key):
    recipe_path = Config.named(key, M3).program

    def enforce_rules(edit):
        for path, marker in PLANNER_MARKERS.items():
            edit.write(path, f"{edit.read(path)}# {marker}\n")

    def set_model_path(edit):
        recipe = yaml.safe_load(edit.read(recipe_path))
        recipe.get("base", recipe)["model"] = {"path": "weights"}
        edit.write(recipe_path, yaml.dump(recipe))

    def write_events(world):
        world.merge(world.propose("Bind recipes in the planner", enforce_rules))
        pr = world.open_pr(key)
        world.push(pr, set_model_path, "Set the model's path")
        lose_swept(world, "L1", pr, world.sweep(pr))

    desk = desk_for(after_founding(write_events, M3))
    result = desk.recover(accept=["upstream-unverified"])
    (stop,) = [finding for finding in result.findings if finding.id == "planner-rejects"]
    assert stop.evidence == (f"{recipe_path} must not set model.path: the launcher sets them",)
    assert (result.outcome, desk.counted("writes")) == ("stopped", 0)

    desk.world.merge(desk.world.propose("Fix the recipe", lambda edit: edit.retune(key)))
    assert desk.recover(accept=["upstream-unverified"]).outcome == "recovered"


def test_an_edit_of_an_old_entry_is_still_recovered_by_a_pr(desk_for):
    desk = desk_for(loss(M3, "L4"))
    assert (desk.recover().outcome, len(desk.our_prs)) == ("recovered", 1)
