"""The workflow runner, on small workflows and without a clone of upstream."""

import shutil
from contextlib import ExitStack
from textwrap import dedent

import httpx
import pytest

from reingest.errors import BadInput
from reingest.sandbox.clock import START
from reingest.sandbox.conformance.runner.clock import RunnerClock
from reingest.sandbox.conformance.runner.expressions import WorkflowError
from reingest.sandbox.conformance.runner.machine import open_machine, require_tools
from reingest.sandbox.conformance.runner.scheduler import RunAttempt, Scheduler
from reingest.sandbox.conformance.runner.workflow_file import parse_workflow
from reingest.sandbox.conformance.stories import wait_until_idle
from reingest.sandbox.conformance.sweep import execute_sweep
from reingest.sandbox.github.model import MAIN, REPO
from reingest.sandbox.server import Sandbox

WORKFLOW = "example.yml"


def requires_tool(name):
    return pytest.mark.skipif(shutil.which(name) is None, reason=f"{name} is not on PATH")


@pytest.fixture
def install_workflow():
    """Return a function that opens a sandbox whose only workflow has the given source."""
    with ExitStack() as stack:

        def install(source, script=RunAttempt.execute_all_jobs):
            def create_repository(world):
                files = {f".github/workflows/{WORKFLOW}": dedent(source), "data.txt": "first\n"}
                sha = world.store.commit(world.store.edit(None, files), [], "Root", "a", world.now)
                world.store.point(f"refs/heads/{MAIN}", sha)

            clock = RunnerClock(START)
            world = stack.enter_context(Sandbox.open(create_repository, clock)).world
            machine = stack.enter_context(open_machine(world))
            Scheduler(world, machine, clock, {WORKFLOW: script}).install()
            return world

        yield install


def open_pr(world, path="data.txt"):
    pr = world.propose("Change a file", lambda edit: edit.write(path, "second\n"))
    wait_until_idle(world)
    return pr


def merge_pr(world, path="data.txt"):
    """Return the runs that a push to main starts."""
    sha = world.merge(open_pr(world, path))
    wait_until_idle(world)
    return world.actions.runs_at(sha)


def get_log(job):
    return "\n".join(text for _, text in job.log)


def get_conclusions(run):
    return {job.name: job.conclusion for job in run.jobs}


def test_outputs_and_variables_pass_between_steps_and_jobs(install_workflow):
    world = install_workflow("""
        on: push
        env: {LEVEL: workflow, WORKFLOW_ONLY: 1}
        jobs:
          consumer:
            needs: producer
            steps:
              - env: {TEXT: "${{ needs.producer.outputs.text }}"}
                run: echo "received [$TEXT] in $GITHUB_RUN_ID at $LEVEL"
          producer:
            env: {LEVEL: job}
            outputs: {text: "${{ steps.write.outputs.lines }}"}
            steps:
              - run: echo "EXPORTED=a=b" >> "$GITHUB_ENV"
              - id: write
                run: printf 'lines<<END\\n%s\\n%s\\nEND\\n' $LEVEL $EXPORTED >> "$GITHUB_OUTPUT"
    """)
    [run] = merge_pr(world)
    producer, consumer = run.jobs
    assert f"received [job\na=b] in {run.id} at workflow" in get_log(consumer)
    assert "env:\n  LEVEL: job\n  WORKFLOW_ONLY: 1\n##[endgroup]" in get_log(producer)


def test_failure_skips_later_steps_and_dependent_jobs(install_workflow):
    world = install_workflow("""
        on: push
        jobs:
          build:
            steps:
              - {name: Tolerated, run: exit 1, continue-on-error: true}
              - {name: Failing, run: "echo '::error::No input'; (exit 3); echo unreachable >&2"}
              - {name: Later, run: "true"}
              - {name: Cleanup, run: "true", if: always()}
          dependent: {needs: build, steps: [run: "true"]}
          alert: {needs: dependent, if: failure(), steps: [run: "true"]}
    """)
    [run] = merge_pr(world)
    build = run.jobs[0]
    assert run.conclusion == "failure"
    assert get_conclusions(run) == {"build": "failure", "dependent": "skipped", "alert": "success"}
    assert list(build.steps.values()) == ["success", "failure", "skipped", "success"]
    assert "##[error]No input\n##[error]Process completed with exit code 3." in get_log(build)


def test_skipped_ancestor_skips_job_without_status_function(install_workflow):
    world = install_workflow("""
        on: push
        jobs:
          first: {if: false, steps: [run: "true"]}
          second: {needs: first, if: always(), steps: [run: "true"]}
          third: {needs: second, steps: [run: "true"]}
    """)
    [run] = merge_pr(world)
    assert get_conclusions(run) == {"first": "skipped", "second": "success", "third": "skipped"}


def test_trigger_filters_by_action_and_path(install_workflow):
    world = install_workflow("""
        run-name: Check ${{ github.event.label.name }}
        on: {pull_request: {types: [labeled], branches: [main], paths: [data.txt]}}
        jobs: {check: {steps: [run: "true"]}}
    """)
    matching_pr, other_pr = open_pr(world), open_pr(world, "other.txt")
    for pr in (matching_pr, other_pr):
        world.label(pr, "ready")
    wait_until_idle(world)
    runs = world.actions.runs.values()
    assert [(run.event.pr, run.title) for run in runs] == [(matching_pr, "Check ready")]


def test_checkout_has_test_merge_and_no_leftover_files(install_workflow):
    world = install_workflow("""
        on: pull_request
        jobs:
          first:
            steps: [uses: actions/checkout@v1, run: touch leftover; echo changed > data.txt]
          second:
            needs: first
            steps:
              - uses: actions/checkout@v1
              - run: echo $(ls) $(cat data.txt) $(git rev-parse origin/main HEAD^1 HEAD^2)
    """)
    pr, main = open_pr(world), world.store.main
    [run] = world.actions.runs_at(pr.head)
    assert f"\ndata.txt second {main} {main} {pr.head}\n" in get_log(run.jobs[1])


def test_dispatch_validates_inputs(install_workflow):
    world = install_workflow("""
        on:
          workflow_dispatch:
            inputs: {size: {required: true}, unit: {default: GB}}
        jobs: {print: {steps: [run: "echo $(( ${{ inputs.size }} + 1 ))${{ inputs.unit }}"]}}
    """)
    url = f"{world.urls['api']}/repos/{REPO}/actions/workflows/{WORKFLOW}/dispatches"
    headers = {"Authorization": f"Bearer {world.token.secret}"}
    status_codes = [
        httpx.post(
            url, json={"ref": MAIN, "inputs": inputs}, headers=headers, trust_env=False
        ).status_code
        for inputs in ({}, {"size": "1", "color": "red"}, {"size": "41"})
    ]
    wait_until_idle(world)
    [run] = world.actions.runs.values()
    assert status_codes == [422, 422, 204]
    assert "\n42GB\n" in get_log(run.jobs[0])


def test_artifacts_round_trip(install_workflow):
    world = install_workflow("""
        on: push
        jobs:
          upload:
            steps:
              - run: echo '{"rows":2}' > a.json; echo text > b.txt
              - {uses: actions/upload-artifact@v1, with: {name: one, path: a.json}, id: upload}
              - {uses: actions/upload-artifact@v1, with: {name: two-b, path: b.txt}}
              - {uses: actions/upload-artifact@v1, with: {name: three, path: b.txt}}
              - run: echo id=${{ steps.upload.outputs.artifact-id }}
              - uses: actions/upload-artifact@v1
                with: {name: absent, path: c.txt, if-no-files-found: error}
          download:
            needs: upload
            if: always()
            steps:
              - {uses: actions/download-artifact@v1, with: {pattern: "{one,two-*}", path: many}}
              - {uses: actions/download-artifact@v1, with: {pattern: "th*", path: single}}
              - run: echo $(find . -type f | sort)
    """)
    [run] = merge_pr(world)
    upload, download = run.jobs
    assert upload.conclusion == "failure"
    assert run.artifacts[0].files == {"a.json": {"rows": 2}}
    assert f"\nid={run.artifacts[0].id}\n" in get_log(upload)
    assert "./many/one/a.json ./many/two-b/b.txt ./single/b.txt" in get_log(download)


def test_step_inherits_no_variable_and_no_home(install_workflow, monkeypatch, tmp_path):
    monkeypatch.setenv("GH_TOKEN", "token-of-the-user")
    monkeypatch.setenv("HOME", str(tmp_path))
    [run] = merge_pr(install_workflow("{on: push, jobs: {print: {steps: [run: env]}}}"))
    log = get_log(run.jobs[0])
    assert "\nHOME=" in log
    assert "token-of-the-user" not in log
    assert f"HOME={tmp_path}" not in log


def test_uv_runs_python_and_installs_nothing(install_workflow):
    world = install_workflow("""
        on: push
        jobs:
          run:
            steps:
              - uses: astral-sh/setup-uv@v1
              - run: uv run --python 3.12 --with pyyaml python -c 'import yaml; print(6 * 7)'
          sync: {steps: [run: uv sync]}
          unknown-action: {steps: [uses: example/scanner@v1]}
    """)
    [run] = merge_pr(world)
    logs = {job.name: get_log(job) for job in run.jobs}
    assert get_conclusions(run) == {
        "run": "success",
        "sync": "failure",
        "unknown-action": "failure",
    }
    assert "\n42\n" in logs["run"]
    assert "supports uv only as" in logs["sync"]
    assert "does not implement the action example/scanner@v1" in logs["unknown-action"]


@requires_tool("gh")
def test_gh_reaches_sandbox_api(install_workflow):
    world = install_workflow("""
        on: push
        jobs:
          query:
            steps:
              - env: {GH_TOKEN: "${{ github.token }}"}
                run: gh api "repos/$GITHUB_REPOSITORY/commits/$GITHUB_SHA/pulls" --jq '.[0].number'
    """)
    [run] = merge_pr(world)
    assert f"\n{world.newest_pr.number}\n" in get_log(run.jobs[0])


@requires_tool("node")
@pytest.mark.parametrize(
    ("token", "conclusion", "payloads"),
    [("secrets.APP_TOKEN", "success", [{"run-id": "7"}]), ("github.token", "failure", [])],
)
def test_github_script_dispatches_only_with_secret(install_workflow, token, conclusion, payloads):
    source = """
        on: push
        jobs:
          dispatch:
            steps:
              - uses: actions/github-script@v1
                env: {RUN_ID: 7}
                with:
                  github-token: ${{ TOKEN_EXPRESSION }}
                  script: |
                    await core.summary.addHeading("Dispatch").write();
                    await github.rest.repos.createDispatchEvent({
                      owner: context.repo.owner,
                      repo: `${context.repo.repo}-app`,
                      event_type: "ingest-results",
                      client_payload: { "run-id": process.env.RUN_ID },
                    });
    """
    world = install_workflow(source.replace("TOKEN_EXPRESSION", token))
    [run] = merge_pr(world)
    assert run.conclusion == conclusion
    assert [app_run.event.payload for app_run in world.app_runs] == payloads


def test_sweep_executes_only_gates_planner_and_metadata_upload(install_workflow):
    source = """
        on: pull_request
        jobs:
          gate: {steps: [run: "true"]}
          setup:
            needs: gate
            outputs: {search-space-config: "${{ steps.setup.outputs.matrix }}"}
            steps:
              - {name: Security scan, run: exit 1}
              - name: Plan
                id: setup
                run: >-
                  echo 'matrix={"single_node": {}, "evals": [], "agentic_evals": [],
                  "changelog_metadata": {"entries": []}}' >> "$GITHUB_OUTPUT"
          benchmark: {needs: setup, steps: [run: exit 1]}
          upload-changelog-metadata: {needs: benchmark, if: always(), steps: [run: "true"]}
    """
    world = install_workflow(source, execute_sweep)
    [run] = world.actions.runs_at(open_pr(world).head)
    expected = dict.fromkeys(("gate", "setup", "upload-changelog-metadata"), "success")
    assert get_conclusions(run) == expected | {"benchmark": "skipped"}
    assert run.jobs[1].steps == {"Plan": "success"}
    world.rerun(run)
    wait_until_idle(world)
    assert (run.attempt, get_conclusions(run)) == (2, expected | {"benchmark": "skipped"})


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (b"jobs: [", "not valid YAML"),
        (b"on: push", "no mapping of jobs"),
        (b"jobs: {a: {needs: b}}", "needs the unknown job b"),
    ],
)
def test_parse_workflow_rejects_invalid_file(source, message):
    with pytest.raises(WorkflowError, match=message):
        parse_workflow(WORKFLOW, source)


def test_require_tools_names_missing_and_outdated_tools(monkeypatch, tmp_path):
    for name, exit_code in {"bash": 0, "git": 0, "node": 0, "gh": 1}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\nexit {exit_code}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(BadInput, match=r"on PATH: jq, gh 2\.48 or later"):
        require_tools()
