import os

import pytest

from blocks import collectivex
from blocks.configuration import load
from reingest.cli import setup
from tests.terminals import at_a_terminal

WEBHOOK = "https://hooks.slack.com/services/T000/B000/madeUpForThisTest"


def test_it_asks_and_shows_no_secret(prefect_server, tmp_path):
    with at_a_terminal("setup", env={}, folder=tmp_path) as terminal:
        terminal.reply("Repository", "fork/bench")
        terminal.reply("GitHub token", "ghp_typed ")
        terminal.reply("Another token", "")
        terminal.reply("Heartbeat URL", "http://127.0.0.1/hunter2")
        terminal.reply("It spends GPU time [y/N]", "y")
        terminal.reply("comments on PRs [y/N]", "y")
        terminal.reply("Slack webhook", WEBHOOK)
        terminal.reply("CollectiveX database", "postgresql://u:hunter2@127.0.0.1/db")
        terminal.reply("purge secret", "")
        assert terminal.finish() == 0
    assert "it stops until snapshot_keys is set" in terminal.screen
    assert not any(secret in terminal.screen for secret in ("ghp_typed", WEBHOOK, "hunter2"))
    settings, credentials = load()
    assert (settings.repo, settings.notify) == ("fork/bench", ["slack-webhook/reingest"])
    assert (credentials.token.get_secret_value(), credentials.app_token) == ("ghp_typed", None)
    assert "hunter2" in collectivex.load().url
    assert settings.snapshot_schedule
    assert settings.post_on_github
    assert credentials.heartbeat_url.get_secret_value() == "http://127.0.0.1/hunter2"


def test_a_second_run_changes_only_what_it_is_told(reingest, prefect_server):
    assert reingest("setup", "--repo", "fork/bench", input="\ufeffghp_piped\r\n").returncode == 0
    assert reingest("setup", "--set", "auto_approve=true").returncode == 0
    settings, credentials = load()
    assert (settings.repo, settings.auto_approve) == ("fork/bench", True)
    assert credentials.token.get_secret_value() == "ghp_piped"
    assert not settings.snapshot_schedule
    assert not settings.post_on_github


def test_a_piped_token_replaces_the_stored_one_unless_a_variable_has_one(reingest, prefect_server):
    for piped, env, token, origin in [
        ("ghp_second", {"GH_TOKEN": "ghp_first"}, "ghp_first", "taken from the environment"),
        ("ghp_second\n", {}, "ghp_second", "taken from standard input"),
        ("\n", {}, "ghp_second", "left as it was"),
    ]:
        assert f"GitHub token: {origin}\n" in reingest("setup", input=piped, env=env).stdout
        assert load()[1].token.get_secret_value() == token


@pytest.mark.parametrize("written", ["", "ghp_piped\n"])
def test_an_input_that_stays_open_is_not_awaited_for_ever(monkeypatch, written):
    monkeypatch.setattr(setup, "SECONDS_FOR_INPUT", 0.01)
    reader, writer = os.pipe()
    with os.fdopen(reader) as stdin, os.fdopen(writer, "w") as script:
        print(written, end="", file=script, flush=True)
        monkeypatch.setattr("sys.stdin", stdin)
        assert setup._piped(can_do_without=True) == written.strip()


@pytest.mark.parametrize(
    ("args", "env", "cause"),
    [
        ([], {}, "no GitHub token"),
        (["--set", "token=hunter2"], {}, "token is a secret"),
        (["--set", "colour=red"], {"GH_TOKEN": "t"}, "no setting colour"),
        (["--set", "patience"], {"GH_TOKEN": "t"}, "NAME=VALUE"),
        ([], {"GH_TOKEN": "token hunter2"}, "token is not valid"),
        ([], {"GH_TOKEN": "t", "REINGEST_SLACK_WEBHOOK": "hunter2"}, "no Slack webhook"),
        ([], {"GH_TOKEN": "t", "REINGEST_HEARTBEAT_URL": "hunter2"}, "heartbeat_url is not valid"),
        (["--set", "heartbeat_url=https://hunter2"], {}, "heartbeat_url is a secret"),
    ],
)
def test_bad_input_is_one_line_and_stores_nothing(reingest, tmp_path, args, env, cause):
    result = reingest("setup", *args, env=env)
    assert result.returncode == 2
    (line,) = result.stderr.splitlines()
    assert cause in line
    assert "hunter2" not in line
    assert not (tmp_path / "home").exists()
