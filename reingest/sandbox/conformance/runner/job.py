"""Executes the steps of one job. It runs outside the state lock."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from tempfile import mkdtemp
from textwrap import indent

from reingest.sandbox.conformance.runner import actions
from reingest.sandbox.conformance.runner.expressions import (
    Scope,
    evaluate_condition,
    render_mapping,
    render_template,
    to_string,
)
from reingest.sandbox.conformance.runner.machine import Machine
from reingest.sandbox.conformance.runner.workflow_file import JobResult
from reingest.sandbox.github.actions import StepFailed
from reingest.sandbox.state import State
from reingest.sandbox.wire import Json

SHELLS = {None: ("bash", "-e"), "bash": ("bash", "-eo", "pipefail")}
# One entry of GITHUB_OUTPUT or GITHUB_ENV: `name=value`, or `name<<delimiter` and a text block.
ASSIGNMENT = re.compile(r"^([^=<\n]+)(?:=([^\n]*)|<<([^\n]+)\n(.*?)\n?^\3)$", re.M | re.S)
ANNOTATION = re.compile(r"^::(error|warning|notice)(?: [^:\n]*)?::", re.M)
NOT_EXPORTED = ("event", "token")  # of the `github` context


def is_checkout(step: Json) -> bool:
    return actions.parse_action_name(step.get("uses", "")) == actions.CHECKOUT


def get_step_name(step: Json) -> str:
    first_line = str(step.get("uses") or step.get("run")).strip().partition("\n")[0]
    return str(step.get("name") or f"Run {first_line}")


class JobExecution:
    def __init__(self, state: State, machine: Machine, definition: Json, contexts: Json) -> None:
        self.conclusions: dict[str, str] = {}  # by step name
        self.logs: list[str] = []  # one for each executed step, in GitHub's format
        self._state, self._machine, self._definition = state, machine, definition
        self._directory = Path(mkdtemp(dir=machine.directory))
        has_checkout = any(map(is_checkout, definition["steps"]))
        self._workspace = machine.workspace if has_checkout else Path(mkdtemp(dir=self._directory))
        self._status = "success"
        self._contexts: Json = contexts | {
            "github": contexts["github"] | {"workspace": str(self._workspace)},
            "runner": {"os": "Linux", "temp": mkdtemp(dir=self._directory)},
            "env": {},
            "steps": {},
        }

    @property
    def _scope(self) -> Scope:
        return Scope(self._contexts, self._status)

    def execute(self, workflow_variables: Json | None) -> JobResult:
        for variables in (workflow_variables, self._definition.get("env")):
            self._contexts["env"] |= render_mapping(variables, self._scope)
        for step in self._definition["steps"]:
            outcome, outputs = "skipped", dict[str, str]()
            if evaluate_condition(step.get("if"), self._scope):
                outcome, outputs = self._execute_step(step)
            is_tolerated = render_template(step.get("continue-on-error"), self._scope) == "true"
            conclusion = "success" if outcome == "failure" and is_tolerated else outcome
            if "id" in step:
                step_context = {"outcome": outcome, "conclusion": conclusion, "outputs": outputs}
                self._contexts["steps"][step["id"]] = step_context
            if conclusion == "failure":
                self._status = "failure"
            self.conclusions[render_template(get_step_name(step), self._scope)] = conclusion
        return JobResult(self._status, render_mapping(self._definition.get("outputs"), self._scope))

    def _execute_step(self, step: Json) -> tuple[str, dict[str, str]]:
        """Return the outcome and the outputs of `step`."""
        step_variables = self._contexts["env"] | render_mapping(step.get("env"), self._scope)
        scope = Scope(self._contexts | {"env": step_variables})
        variables = step_variables | self._create_default_variables()
        command = step.get("uses") or render_template(step["run"], scope)
        try:
            if "uses" in step:
                inputs = render_mapping(step.get("with"), scope)
                call = actions.ActionCall(self._state, self._machine, inputs, variables)
                output = actions.call_action(command, call)
            else:
                output = self._run_script(command, step, variables)
            outcome = "success"
        except StepFailed as error:
            output, outcome = str(error), "failure"
        self._append_log(command, step_variables, output)
        self._contexts["env"] |= _read_assignments(variables["GITHUB_ENV"])
        return outcome, _read_assignments(variables["GITHUB_OUTPUT"])

    def _run_script(self, script: str, step: Json, variables: dict[str, str]) -> str:
        shell: Sequence[str] | None = SHELLS.get(step.get("shell"))
        if shell is None:
            raise StepFailed(f"##[error]The runner does not implement the shell {step['shell']}")
        script_path = self._directory / "script.sh"
        script_path.write_text(script, encoding="utf-8")
        directory = self._workspace / render_template(step.get("working-directory"), self._scope)
        return self._machine.execute([*shell, str(script_path)], directory, variables)

    def _create_default_variables(self) -> dict[str, str]:
        """Return the `GITHUB_*` and `RUNNER_*` variables, and reset the files that they name."""
        variables = {
            f"{context}_{name}".upper(): to_string(value)
            for context in ("github", "runner")
            for name, value in self._contexts[context].items()
            if name not in NOT_EXPORTED
        }
        files = dict.fromkeys(("GITHUB_OUTPUT", "GITHUB_ENV", "GITHUB_STEP_SUMMARY"), "")
        files["GITHUB_EVENT_PATH"] = json.dumps(self._contexts["github"]["event"])
        for name, content in files.items():
            (self._directory / name).write_text(content)
            variables[name] = str(self._directory / name)
        return variables | {"CI": "true", "GITHUB_ACTIONS": "true"}

    def _append_log(self, command: str, variables: dict[str, str], output: str) -> None:
        """Like GitHub, echo the command and its variables, so that log parsers meet both."""
        lines = [
            f"##[group]Run {command.strip()}",
            "env:",
            *(indent(f"{name}: {value}", "  ") for name, value in variables.items()),
            "##[endgroup]",
            ANNOTATION.sub(r"##[\1]", output),
        ]
        self.logs.append("\n".join(lines))


def _read_assignments(path: str) -> dict[str, str]:
    entries = ASSIGNMENT.findall(Path(path).read_text(encoding="utf-8", errors="replace"))
    return {name: value or block for name, value, _, block in entries}
