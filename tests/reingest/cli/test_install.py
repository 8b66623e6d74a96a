"""What holds for the installed command as a whole. .ci/check-wheel tries it outside a checkout."""

import json
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from reingest.cli.main import CHECKS, COMMANDS
from reingest.sandbox.server import Sandbox

SLOW_TO_IMPORT = {"prefect", "pydantic", "httpx", "rich", "sqlalchemy"}
# Runs the command, and names every process that Python starts for it.
WATCHED = """
import sys
from reingest.cli.main import main
STARTS = ("subprocess.Popen", "os.fork", "os.forkpty", "os.posix_spawn", "os.exec", "os.system")
def tell(event, details):
    if event in STARTS:
        print("started a process:", event, details[:2], file=sys.stderr)
sys.addaudithook(tell)
main()
"""


@pytest.fixture
def imported_by(reingest):
    def run(*args):
        result = reingest(*args, env={"PYTHONPROFILEIMPORTTIME": "1"})
        assert result.returncode in (0, 3), result.stderr[-500:]
        packages = {line.rpartition("| ")[2].strip() for line in result.stderr.splitlines()}
        assert "click" in packages
        return packages

    return run


@pytest.fixture(scope="module")
def box():
    with Sandbox.open() as box:
        yield box


def test_version(reingest):
    assert reingest("--version").stdout == f"reingest, version {version('reingest')}\n"


@pytest.mark.parametrize("group", [[], ["check"]])
def test_help_loads_every_command_and_nothing_slow(imported_by, group):
    assert not imported_by(*group, "--help") & SLOW_TO_IMPORT


@pytest.mark.parametrize("group", [[], ["check"]])
def test_help_cuts_no_summary_short(reingest, group):
    commands = reingest(*group, "--help").stdout.partition("Commands:")[2]
    assert commands
    assert "..." not in commands


@pytest.mark.parametrize("name", sorted({*CHECKS} - {"upstream"}))  # which runs whole repairs
def test_a_check_imports_nothing_slow(imported_by, box, tmp_path, name):
    git, merge = ["--git", box.world.store.path], box.world.incident.merge
    arguments = {
        "drift": [*git, "--base", f"{merge}^", "--source", merge, "--head", merge, "*"],
        "scope": [*git, merge],
        "curves": [*git, merge],
        "matrix": [*git, "*"],
        "fingerprint": git,
        "gate": ["--action", "synchronize"],
        "artifacts": [tmp_path],
        "collectivex": [tmp_path],
    }
    # The rule for curves shares the dashboard client's models, and httpx imports rich.
    needed = {"pydantic", "httpx", "rich"} if name == "curves" else set()
    needed |= {"pydantic"} if name == "fingerprint" else set()  # for the settings
    assert not imported_by("check", name, *arguments[name]) & SLOW_TO_IMPORT - needed


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("", {*COMMANDS, "check"}),
        ("rec", {"recover"}),
        ("check ", {*CHECKS}),
        ("recover --a", {"--accept", "--admin", "--all"}),
        ("check gate --action un", {"unlabeled"}),
    ],
)
def test_bash_completes(typed, offered):
    script = """
        eval "$(_REINGEST_COMPLETE=bash_source reingest)"
        COMP_WORDS=(reingest "$@") COMP_CWORD=$#
        _reingest_completion reingest
        echo "${COMPREPLY[@]}"
    """
    env = {"PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin"}
    output = subprocess.check_output(["bash", "-c", script, "-", *typed.split(" ")], env=env)
    assert set(output.decode().split()) == offered


@pytest.mark.parametrize("shell", ["zsh", "fish"])
def test_other_shells_get_a_completion_script(reingest, shell):
    result = reingest(env={"_REINGEST_COMPLETE": f"{shell}_source"})
    assert f"_REINGEST_COMPLETE={shell}_complete" in result.stdout


@pytest.mark.slow
def test_a_recovery_starts_no_process(tmp_path):
    with Sandbox.open() as box:
        result = subprocess.run(
            [sys.executable, "-c", WATCHED, "recover", box.target, "--yes", "--json"],
            env=box.env | {"REINGEST_HOME": str(tmp_path), "PATH": "/usr/bin:/bin"},
            capture_output=True,
            text=True,
            timeout=300,
        )
    started = [line for line in result.stderr.splitlines() if "started a process" in line]
    # As Prefect is imported, its cron parser has `file` tell the interpreter's word size.
    assert [line for line in started if "['file', '-b'" not in line] == []
    assert json.loads(result.stdout)["outcome"] == "recovered"
