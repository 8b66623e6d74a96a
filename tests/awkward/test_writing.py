"""A whole recovery of a PR whose title, description and log try to be more than text."""

import json
import os
import pty
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from reingest.cli.plan_view import format_plan, format_result
from reingest.sandbox.github.model import pr_url
from reingest.sandbox.stories.losses import lose_swept
from reingest.sandbox.upstream.configs import FIXED_KEY
from reingest.sandbox.upstream.edits import entry_text
from reingest.sandbox.upstream.mixes import M2, P1
from reingest.upstream.changelog.scope import read_scope
from tasks.abandon import abandon
from tasks.runtime.notices import _render
from tests.awkward.texts import (
    AWKWARD_LINE,
    AWKWARD_LINES,
    ESCAPES,
    Rendered,
    assert_inert,
    assert_inert_in_chat,
    commands,
)
from tests.changelogs import commit_versions, entry
from tests.recoveries import after_founding, open_desk

# With a skip marker in it, the original merge would have no run and so no log.
TITLE = AWKWARD_LINE.replace("[skip ci]", "")
COMMAND = Path(sys.executable).with_name("reingest")


def awkward_loss(world):
    def change(edit):
        edit.set_field(FIXED_KEY, "image", "example/sglang:v9")
        edit.append(entry_text([FIXED_KEY], AWKWARD_LINES, pr_url(number), {}))

    number = world.hub.next_number
    pr = world.propose(TITLE, change)
    for job in lose_swept(world, "L1", pr, world.sweep(pr)).target.jobs:
        job.log.insert(0, (job.started_at, f"error: {AWKWARD_LINE}"))
    pr.title = AWKWARD_LINE


@pytest.fixture(scope="module", params=[M2, P1], ids=lambda mix: mix.name)
def recovered(request, tmp_path_factory):
    story = after_founding(awkward_loss, request.param)
    with open_desk(story, tmp_path_factory.mktemp("desk")) as desk:
        desk.mix, desk.report = request.param, desk.recover()
        assert (desk.report.outcome, desk.report.title) == ("recovered", AWKWARD_LINE)
        yield desk


def test_the_pr_and_its_comments_are_inert(recovered):
    (pr,) = recovered.our_prs
    ours = [c.body for c in pr.comments if c.author == recovered.world.operator]
    assert "evil" in pr.body
    assert "evil" in ours[-1]
    for text in [pr.title, pr.body, *(body.partition("\n")[2] for body in ours)]:
        assert_inert(text)
        assert "[skip ci]" not in text
    assert commands("\n".join([pr.body, *ours])) == {str(recovered.world.incident.source.id)}
    assert Rendered(pr.body).tags.count("table") == 1


def test_commit_messages_repeat_nothing_and_the_entry_is_verbatim(recovered):
    store, (pr,) = recovered.world.store, recovered.our_prs
    merge, commit, messages = store.get(store.main), store.get(pr.head), []
    while commit.id != merge.parent_ids[0]:
        messages.append(commit.message)
        commit = commit.parents[0]
    assert len(messages) == (3 if recovered.mix is P1 else 2)  # P1 needs a carrier commit
    assert not [m for m in [merge.message, *messages] if "666" in m or "skip" in m]
    assert read_scope(merge).entries[0].fields["description"] == [AWKWARD_LINES]


def test_prefects_pages_are_inert(recovered):
    assert "evil" in Rendered(recovered.host.pages["plan"]).code
    for page in recovered.host.pages.values():
        assert_inert(page)


def test_notices_are_inert(recovered):
    letters = [_render(notice) for notice in recovered.host.notices]
    assert "evil" in letters[-1]["body"]
    for letter in letters:
        assert_inert_in_chat(letter["subject"] + letter["body"])


def test_the_terminal_gets_no_escape_but_our_colours(recovered, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    shown = format_plan(recovered.report) + format_result(recovered.report, None)
    assert "evil" in shown
    assert not ESCAPES.search(shown)


def test_the_reason_for_giving_up_is_inert(desk_for):
    desk = desk_for("review-required")
    assert desk.recover().outcome == "waiting"
    with desk.services() as services:
        abandon(services, desk.box.target, AWKWARD_LINES)
    (closing,) = desk.comments("closed")
    assert_inert(closing.body.partition("\n")[2])


@pytest.fixture(scope="module")
def lost(tmp_path_factory):
    folder = tmp_path_factory.mktemp("desk")
    with open_desk(after_founding(awkward_loss), folder) as desk:
        commit_versions(folder / "clone", entry("a"), entry("a") + entry("b", 9, "恢复\\e[2J"))
        desk.env = {**os.environ, **desk.box.env, "REINGEST_HOME": str(desk.home), "TERM": "xterm"}
        desk.env |= {"NO_COLOR": "", "PYTHONUNBUFFERED": ""}
        desk.commands = {
            "plan": ["plan", desk.box.target],
            "scan": ["scan"],
            "scope": ["check", "scope", "--git", folder / "clone", "HEAD"],
            "list": ["demo", "--list"],
        }
        yield desk


def on_a_terminal(arguments, env, columns=50_000):
    """What reaches stdout. By default the terminal is so wide that no line is wrapped."""
    env = env | {"COLUMNS": str(columns)}
    ours, theirs = pty.openpty()
    with subprocess.Popen([COMMAND, *arguments], stdout=theirs, stderr=subprocess.DEVNULL, env=env):
        os.close(theirs)
        output = b""
        with suppress(OSError):  # Linux's way to end a terminal
            while chunk := os.read(ours, 65_536):
                output += chunk
    os.close(ours)
    return output.decode().replace("\r\n", "\n")


def piped(arguments, env, **streams):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    return subprocess.run([COMMAND, *arguments], env=env, text=True, **streams)


@pytest.mark.parametrize("name", ["plan", "scan", "scope", "list"])
def test_colour_is_for_a_terminal_that_wants_it(lost, name):
    arguments = lost.commands[name]
    coloured, plain = on_a_terminal(arguments, lost.env), piped(arguments, lost.env)
    assert "\x1b[1m" in coloured
    assert "\x1b[2J" not in coloured
    assert not ESCAPES.search(plain.stdout + plain.stderr)
    assert on_a_terminal(arguments, lost.env | {"NO_COLOR": "1"}) == plain.stdout


def test_a_narrow_terminal_gets_the_same_words_and_need_break_none(lost):
    arguments, env = lost.commands["plan"], lost.env | {"NO_COLOR": "1"}
    narrow = on_a_terminal(arguments, env, columns=80)
    assert narrow.split() == piped(arguments, env).stdout.split()
    *lines, command = narrow.splitlines()  # which stays whole, to be copied
    assert command.startswith("Next: reingest recover")
    assert [line for line in lines if len(line) > 80 and " " in line.strip()] == []


def test_json_holds_the_text_unchanged_and_no_raw_escape(lost):
    printed = on_a_terminal([*lost.commands["plan"], "--json"], lost.env)
    assert not ESCAPES.search(printed)
    plan = json.loads(printed)
    assert (plan["title"], plan["entries"][0]["description"]) == (AWKWARD_LINE, [AWKWARD_LINES])


def test_an_error_is_one_line_with_no_escape(lost):
    done = piped(["plan", "what\x1b[2J\nerror: forged"], lost.env)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert not ESCAPES.search(done.stderr)


@pytest.mark.parametrize("options", [[], ["--json"], ["--help"]], ids=str)
def test_a_closed_pipe_ends_a_command_quietly(lost, options):
    reader, writer = os.pipe()
    os.close(reader)
    done = piped([*lost.commands["scope"], *options], lost.env, stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, "")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs Linux's full device")
def test_a_full_disk_is_one_line(lost):
    with Path("/dev/full").open("w") as full:
        done = piped(lost.commands["scope"], lost.env, stdout=full)
    assert (done.returncode, done.stderr) == (1, "error: [Errno 28] No space left on device\n")


def test_a_locale_without_chinese_gets_the_rest(lost):
    done = piped(lost.commands["scope"], lost.env | {"PYTHONIOENCODING": "latin-1"})
    assert (done.returncode, done.stderr) == (0, "")
    assert "\\u6062\\u590d" in done.stdout


def test_a_home_that_cannot_be_written_is_one_line(lost, tmp_path):
    (tmp_path / "file").touch()
    done = piped(lost.commands["plan"], lost.env | {"REINGEST_HOME": str(tmp_path / "file")})
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert str(tmp_path / "file") in done.stderr
