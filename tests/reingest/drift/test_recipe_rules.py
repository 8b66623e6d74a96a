import pytest

from reingest.curves.sharing import points_published_by
from reingest.drift.recipe_rules import RecipeRules
from reingest.git.history import History
from reingest.merges.ingest_scope import ingest_scope_of
from reingest.merges.merge import Merge
from reingest.settings import Settings
from reingest.upstream.matrix.configs import MasterConfigs
from reingest.upstream.matrix.jobs import expand, points_of
from tests.sweeps import commit_files, config, item

RECIPE_PATH = "benchmarks/single_node/srt-slurm-recipes/dsr1/agentic.yaml"
PLANNER_FILES = {
    "infx/matrix/plan.py": b"bound_variant, check_kv_offload_pools",
    "infx/srt_slurm/workload.py": b"_POINT_KEYS",
}
DRAM_POOL = {"KV_OFFLOAD_DRAM_SIZE": "64GB"}


def build_variant(**env):
    return {"benchmark": {"env": env}}


def list_errors(directory, recipe, selector="", tiers=("dram",), planner_files=PLANNER_FILES):
    fields = {"srt-recipe": f"agentic.yaml{selector}", "kv-offloading": list(tiers)}
    master = {"a": config(agentic=[item(4, 8, **fields)], **{"srt-recipe-dir": "dsr1"})}
    recipe_files = {RECIPE_PATH: recipe} if recipe else {}
    files = {"configs/amd-master.yaml": master, **planner_files, **recipe_files}
    commit = commit_files(directory, files)
    return RecipeRules(commit).list_errors(points_of(expand(MasterConfigs.at(commit), "a")))


@pytest.mark.parametrize(
    ("recipe", "options", "expected"),
    [
        (None, {}, "is missing"),
        ({"base": {}}, {"selector": ":override_c4"}, "has no variant override_c4"),
        (build_variant(), {}, "must set benchmark.env.KV_OFFLOAD_DRAM_SIZE"),
        (build_variant(**DRAM_POOL), {"tiers": ["dram", "nvme"]}, "KV_OFFLOAD_NVME_SIZE"),
        ({**build_variant(**DRAM_POOL), "model": {"path": "r1"}}, {}, "must not set model.path"),
        (
            {
                "base": {},
                "override_c4": build_variant(CONC=4, **DRAM_POOL),
                "override_c8": build_variant(CONC=8),
            },
            {},
            "must set benchmark.env.KV_OFFLOAD_DRAM_SIZE",
        ),
    ],
)
def test_reports_each_error_once_with_its_file(tmp_path, recipe, options, expected):
    (error,) = list_errors(tmp_path, recipe, **options)
    assert error.startswith(RECIPE_PATH)
    assert expected in error


def test_a_variant_inherits_the_pool_size_of_its_base(tmp_path):
    recipe = {"base": build_variant(**DRAM_POOL), "override_any": {"name": "any"}}
    assert list_errors(tmp_path, recipe) == []


def test_an_older_planner_rejects_less(tmp_path):
    recipe = {"model": {"path": "r1"}}
    assert list_errors(tmp_path, None, planner_files={}) == []
    assert (
        list_errors(tmp_path, recipe, planner_files={"infx/matrix/plan.py": b"bound_variant"}) == []
    )


@pytest.mark.parametrize(
    ("merge", "expected"),
    [
        ("438503b3d4", "agg-mk-variants.yaml must set benchmark.env.KV_OFFLOAD_DRAM_SIZE"),
        ("34ca152c55", "agentic.yaml must set benchmark.env.KV_OFFLOAD_DRAM_SIZE"),
        ("8dc0df1796", "disagg-llm-d.yaml must not set model.path"),
        ("58a1012c0e", None),
    ],
)
def test_agrees_with_upstreams_planner_on_real_merges(inferencex_git, merge, expected):
    commit = History.open(inferencex_git).commit(merge)
    points = points_published_by(ingest_scope_of(Merge.of(commit), commit, Settings()))
    errors = RecipeRules(commit).list_errors(points)
    assert expected in errors[0] if expected else errors == []
