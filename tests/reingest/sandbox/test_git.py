"""Real git against the sandbox."""

import pytest

from reingest.errors import BadInput
from reingest.sandbox.faults import BAD_GATEWAY, PUSH
from reingest.sandbox.github.model import REPO
from reingest.sandbox.replay import replay
from reingest.sandbox.stories.recoveries import recover


def commit(at, message):
    at.git("commit", "--all", "--allow-empty", "--message", message)
    return at.git("rev-parse", "HEAD")


@pytest.mark.parametrize("scenario", ["forgot-reuse", "push-sweep-bogus-ingest"])
def test_the_runbook_works_with_git_and_the_api(visit, scenario):
    at = visit(scenario)
    world, source = at.world, at.world.incident.source
    at.clone()
    commit(at, "Begin a recovery")
    at.git("push", "origin", "HEAD:refs/heads/recovery")
    at.api("POST", "/pulls", {"head": "recovery", "base": "main", "title": "Recover"})
    pr = world.newest_pr
    at.api("POST", f"/issues/{pr.number}/labels", {"labels": ["full-sweep-fail-fast"]})
    at.api("POST", f"/issues/{pr.number}/comments", {"body": f"/reuse-sweep-run {source.id}"})
    changelog = at.folder / world.mix.changelog
    text = changelog.read_text()
    changelog.write_text(text + text[text.rindex("\n- config-keys:") :])
    commit(at, "Repeat the entry")
    at.git("fetch", "origin", source.event.sha)
    at.git("merge", "--strategy=ours", "--no-edit", source.event.sha)
    at.git("push", "origin", "HEAD:refs/heads/recovery")
    assert at.merge(pr).status_code == 405
    world.settle()
    head = at.git("rev-parse", "HEAD")
    trailers = f"Reuse-Run-Id: {source.id}\nReuse-Run-Attempt: 1\nReuse-Head-Sha: {head}"
    assert at.merge(pr, sha=head, commit_message=trailers).status_code == 200
    world.settle()

    ledger = at.box.ledger()
    assert ledger["rows_published"] == ledger["rows_expected"] > 0
    counts = [ledger[name] for name in ("gpu_jobs_started", "recovery_prs", "merges", "writes")]
    assert counts == [0, 1, 1, 6]
    assert at.git("ls-remote", "origin", f"refs/pull/{pr.number}/head").startswith(pr.head)


def test_pushes_that_github_refuses_are_refused(visit):
    at = visit()
    at.clone()
    commit(at, "One")
    at.git("push", "origin", "HEAD:refs/heads/mine")
    at.git("commit", "--amend", "--allow-empty", "--message", "Another")

    def refusal(refspec, token=""):
        result = at.git("push", "origin", refspec, token=token, check=False)
        assert result.returncode
        return result.stderr

    assert "non-fast-forward" in refusal("+HEAD:refs/heads/mine")
    assert "hidden ref" in refusal("HEAD:refs/pull/1/head")
    assert "protected branch" in refusal("HEAD:refs/heads/main")
    assert "Authentication failed" in refusal("HEAD:refs/heads/new", token="wrong")
    at.world.faults.refused_pushes = 1
    assert "rule violations" in refusal("HEAD:refs/heads/new")
    at.world.token.grants[REPO]["contents"] = "read"
    assert "403" in refusal("HEAD:refs/heads/new")
    assert (at.box.ledger()["writes"], at.box.ledger()["force_pushes"]) == (1, 1)


def test_a_push_can_land_and_still_fail(visit):
    at = visit()
    at.clone()
    sha = commit(at, "One")
    at.world.faults.after(PUSH, BAD_GATEWAY)
    assert at.git("push", "origin", "HEAD:refs/heads/mine", check=False).returncode
    assert at.world.store.branch("mine") == sha


def test_a_replayed_merge_is_recovered_and_kept_without_touching_the_clone(visit, tmp_path):
    history = visit("push-sweep-bogus-ingest")
    original, clone, out = history.world.incident, tmp_path / "clone", tmp_path / "out"
    history.world.advance_main()
    history.box.keep(clone)
    files = {path: path.read_bytes() for path in clone.rglob("*") if path.is_file()}

    at = visit(replay(clone, original.merge))
    assert (at.world.store.main, at.world.incident.pr.head) == (original.merge, original.pr.head)
    pr = recover(at.world, at.world.incident)
    assert at.box.ledger()["rows_published"] == 12
    at.box.keep(out)

    assert files == {path: path.read_bytes() for path in clone.rglob("*") if path.is_file()}
    clone.rename(tmp_path / "gone")
    at.git(f"--git-dir={out}", "fsck")
    kept = at.git(f"--git-dir={out}", "for-each-ref", "--format=%(objectname) %(refname)")
    assert kept.splitlines() == [
        f"{pr.merge_sha} refs/heads/main",
        f"{original.pr.head} refs/pull/{original.pr.number}/head",
        f"{pr.head} refs/pull/{pr.number}/head",
    ]
    with pytest.raises(BadInput, match="not an empty folder"):
        at.box.keep(out)


def test_a_replayed_source_that_was_rebased_away_is_fetched_by_its_id(visit):
    history = visit("push-sweep-skipped")
    store, merge = history.world.store, history.world.incident.merge
    parent = history.world.hub.base_of(history.world.incident.pr)
    lost = store.commit(store.edit(merge, {}), [parent], "Draft", "contributor", history.world.now)

    at = visit(replay(store.path, merge, lost))
    listed = at.get(f"/pulls/{at.world.incident.pr.number}/commits")
    assert lost not in [commit["sha"] for commit in listed]
    at.clone()
    at.git("fetch", "origin", lost)
    assert at.git("log", "-1", "--format=%s", lost) == "Draft"


def test_real_incidents_replay_with_rows_to_recover(visit, inferencex_git):
    for merge, number, rows in (("4346729b3369", 2371, 12), ("60bf726a7f32", 1717, 29)):
        at = visit(replay(inferencex_git, merge))
        assert at.world.incident.pr.number == number
        assert (at.box.ledger()["rows_expected"], at.box.ledger()["rows_published"]) == (rows, 0)


@pytest.mark.parametrize(("throttle", "error"), [("401", "Username"), ("ERR", "being limited")])
def test_an_anonymous_fetch_sees_the_refs_and_is_then_refused(visit, throttle, error):
    at = visit()
    at.world.faults.anonymous_git = throttle
    anonymous = ("-c", "credential.helper=", "-c", "protocol.version=0")
    assert at.world.store.main in at.git(*anonymous, "ls-remote", at.remote)
    assert error in at.git(*anonymous, "clone", at.remote, ".", check=False).stderr
