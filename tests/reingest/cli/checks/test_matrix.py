import json

from tests.sweeps import commit_files, config, item


def check(reingest, clone, files, *args):
    return reingest(
        "check", "matrix", "--git", clone, "--ref", commit_files(clone, files).id, *args
    )


def test_prints_a_line_for_each_key_and_a_total(reingest, tmp_path):
    files = {"configs/amd-master.yaml": {"a": config(item(4, 8)), "b": config(agentic=[item(1)])}}
    assert check(reingest, tmp_path, files, "*").stdout.splitlines() == [
        "a  2 jobs, 2 points (8k1k)",
        "b  1 job, 1 point (agentic)",
        "2 keys: 3 jobs, 3 points",
    ]


def test_an_unknown_key_is_bad_input(reingest, tmp_path):
    done = check(reingest, tmp_path, {"configs/amd-master.yaml": {"dsr1": config()}}, "dsr2")
    assert done.returncode == 2
    assert done.stderr == "error: dsr2 names no config in configs; the nearest are dsr1\n"


def test_agrees_with_upstreams_generator_and_scorer(reingest, tmp_path, reference_data):
    folder = reference_data / "sweep"
    files = {f"configs/{path.name}": path.read_bytes() for path in folder.glob("*.yaml")}
    keys = json.loads(check(reingest, tmp_path, files, "*", "--json").stdout)["keys"]
    assert [
        (key, v["job_count"], v["point_count"], v["priorities"]) for key, v in keys.items()
    ] == [
        (key, v["job_count"], v["point_count"], [job["priority"] for job in v["jobs"]])
        for key, v in json.loads((folder / "points.json").read_bytes()).items()
    ]


def test_counts_the_nested_layout(reingest, tmp_path, reference_data):
    tree = reference_data / "layout" / "tree"
    files = {path.relative_to(tree).as_posix(): path.read_bytes() for path in tree.rglob("*.yaml")}
    keys = json.loads(check(reingest, tmp_path, files, "*", "--json").stdout)["keys"]
    counts = [(key["job_count"], key["point_count"]) for key in keys.values()]
    assert counts == [(7, 7), (6, 6), (3, 16), (3, 17), (3, 3)]


def test_counts_one_video_job_per_deployment(reingest, tmp_path):
    deployments = [{"gpus": 2, "conc-list": [1, 2]}, {"gpus": 4, "conc-list": [1]}]
    video = config(scenarios={"video-generation": [{"search-space": deployments}]})
    done = check(reingest, tmp_path, {"configs/amd-master.yaml": {"a": video}}, "a")
    assert done.stdout == "a  2 jobs, 3 points (video)\n"


def test_agrees_with_upstreams_recent_generator(reingest, inferencex_git, reference_data):
    samples = json.loads((reference_data / "recent" / "points.json").read_bytes())
    for ref, expected in samples.items():
        done = reingest("check", "matrix", "--git", inferencex_git, "--ref", ref, "--json", "*")
        summaries = json.loads(done.stdout)["keys"]
        actual = {key: {name: summaries[key][name] for name in expected[key]} for key in expected}
        assert actual == expected, ref


def test_names_what_upstreams_planner_rejects(reingest, inferencex_git):
    key = "dsv4-fp4-gb200-llmd-vllm-agentic-mtp-agg"
    done = reingest("check", "matrix", "--git", inferencex_git, "--ref", "8dc0df1796", key)
    assert "planner rejects it" in done.stdout
    assert "agg-llm-d.yaml must not set model.path" in done.stdout
