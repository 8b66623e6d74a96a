import pytest

from reingest.errors import Unreadable
from reingest.upstream.changelog_entry import ChangelogEntry
from reingest.upstream.matrix.configs import MasterConfigs, UnknownKey
from reingest.upstream.matrix.jobs import expand, planned_jobs
from tests.sweeps import config, item, points

WORKER = {"worker": {"tp": 16}, "num-nodes": 4, "conc-list": [1, 2]}
BOTH = config(item(4), agentic=[item(1)])
CONFIGS = MasterConfigs({"a": BOTH, "b": BOTH})


def jobs(written):
    return expand(MasterConfigs({"key": written}), "key")


def plan(*entries):
    return [(job.key, job.bucket) for job in planned_jobs(CONFIGS, map(ChangelogEntry, entries))]


@pytest.mark.parametrize(
    ("spelling", "concs"),
    [
        ({"conc-start": 4, "conc-end": 32}, [4, 8, 16, 32]),
        ({"conc-start": 3, "conc-end": 20}, [3, 6, 12, 20]),
        ({"conc-start": 4, "conc-end": 4}, [4]),
        ({"conc-list": [8, 2, 8]}, [8, 2, 8]),
    ],
)
def test_a_single_node_item_gives_a_job_for_each_concurrency(spelling, concs):
    assert [job.concs for job in jobs(config({"tp": 8, **spelling}))] == [(c,) for c in concs]


def test_only_a_fixed_length_multi_node_job_runs_several_points():
    expanded = jobs(config(WORKER, agentic=[WORKER], multinode=True))
    assert [(job.agentic, job.concs) for job in expanded] == [
        (False, (1, 2)),
        (True, (1,)),
        (True, (2,)),
    ]
    assert (expanded[0].prefill["num-worker"], expanded[0].decode) == (1, None)


def test_reads_the_shape_from_before_scenarios():
    older = config(item(4, 8))
    older["seq-len-configs"] = older.pop("scenarios")["fixed-seq-len"]
    assert jobs(older) == jobs(config(item(4, 8)))


def test_spelling_out_a_default_or_a_range_changes_no_point():
    spelled = {"tp": 8, "ep": 1, "spec-decoding": "none", "conc-start": 4, "conc-end": 8}
    assert points(key=config(spelled)) == points(key=config(item(4, 8)))


def test_a_point_keeps_unknown_fields_even_overridden_ones():
    (point,) = points(key=config(item(4, power=True), novelty=1, power=False))
    assert (point.fields["novelty"], point.fields["power"]) == (1, True)
    assert [point] != points(key=config(item(4, power=True), novelty=1, power="dcgm"))


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        (config({"tp": 8, "conc-start": 0, "conc-end": 8}), "needs conc-list"),
        (config({"tp": 8, "conc-start": 9, "conc-end": 8}), "needs conc-list"),
        (config(item("4")), "conc-list is not"),
        (config(item(*range(1, 10_002))), "more than the limit"),
        (config("tp8"), "search-space is not a list of mappings"),
        (config({"conc-list": [4]}), "no tp"),
        (config(item(4, prefill=3)), "prefill is not a mapping"),
        (config(item(4), runner=None), "runner is missing"),
        (config(scenarios=[]), "scenarios is not a mapping"),
    ],
)
def test_a_malformed_config_is_named(written, cause):
    with pytest.raises(Unreadable, match=f"config key .*{cause}"):
        jobs(written)


def test_each_key_and_scenario_is_planned_once():
    first = {"config-keys": ["b"], "scenario-type": ["agentic-coding"]}
    assert plan(first, {"config-keys": ["*", "a"]}) == [
        ("b", "agentic"),
        ("a", "8k1k"),
        ("a", "agentic"),
        ("b", "8k1k"),
    ]


@pytest.mark.parametrize("flag", ["evals-only", "evals_only", "all-evals", "retired"])
def test_an_entry_without_throughput_leaves_its_keys_to_later_entries(flag):
    assert plan({"config-keys": ["a"], flag: True}) == []
    assert len(plan({"config-keys": ["a"], flag: True}, {"config-keys": ["a"]})) == 2


def test_a_pattern_without_a_match_is_refused():
    with pytest.raises(UnknownKey):
        plan({"config-keys": ["z*"]})


def test_append_only_plans_the_points_that_the_base_lacks():
    base, head = (MasterConfigs({"a": config(item(*concs))}) for concs in ([4], [4, 8]))
    planned = planned_jobs(
        head, [ChangelogEntry({"config-keys": ["a"], "append-only": True})], base
    )
    assert [job.concs for job in planned] == [(8,)]


@pytest.mark.parametrize(
    ("tiers", "expected"),
    [(["dram"], "dram"), (["nvme", "dram"], "dram-nvme"), ([], "none"), ("dram", "dram")],
)
def test_joins_offload_tiers_as_upstream_does(tiers, expected):
    configs = MasterConfigs({"a": config(agentic=[item(4, **{"kv-offloading": tiers})])})
    assert [job.fields["kv-offloading"] for job in expand(configs, "a")] == [expected]
