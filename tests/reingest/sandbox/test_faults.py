import hashlib

import httpx
import pytest

from reingest.sandbox.faults import BAD_GATEWAY, COMMENT, HANG_UP, MERGE, stall
from reingest.sandbox.server import Sandbox
from reingest.sandbox.stories.recoveries import open_recovery


def say(at, text="Hello"):
    return at.api("POST", f"/issues/{at.world.incident.pr.number}/comments", {"body": text})


def said(at):
    return [comment.body for comment in at.world.incident.pr.comments]


def test_a_reply_before_a_request_refuses_it_and_one_after_hides_its_effect(visit):
    at = visit()
    at.world.faults.before(COMMENT, BAD_GATEWAY, nth=2)
    at.world.faults.after(COMMENT, BAD_GATEWAY, nth=2)
    assert [say(at, text).status_code for text in "abcd"] == [201, 502, 502, 201]
    assert said(at) == ["a", "c", "d"]
    assert at.box.ledger()["writes"] == 3


def test_a_hook_may_make_requests_of_its_own(visit):
    at = visit()
    hook = at.world.faults.before(COMMENT, lambda: say(at, "first"))
    say(at, "second")
    assert hook.fired
    assert said(at) == ["first", "second"]


def test_a_connection_drops_or_stalls(visit):
    at = visit()
    at.world.faults.after(COMMENT, HANG_UP)
    with pytest.raises(httpx.RemoteProtocolError):
        say(at)
    at.world.faults.before("/user", stall(1))
    with pytest.raises(httpx.ReadTimeout):
        at.http.get(f"{at.root}/user", timeout=0.05)
    assert said(at) == ["Hello"]


def test_other_peoples_work_is_neither_counted_nor_hit_by_faults(visit):
    at = visit()
    at.world.faults.vanishing_dispatches = 1
    before, started = at.box.ledger(), at.world.now
    pr = at.world.advance_main()
    assert at.world.run_at(pr.head).id in at.world.dashboard.runs
    assert (at.box.ledger(), at.world.now) == (before, started)
    assert at.world.faults.vanishing_dispatches == 1


def test_a_merge_may_start_no_run(visit):
    at = visit()
    pr = open_recovery(at.world, at.world.incident)
    at.world.faults.merges_without_run = 1
    at.world.faults.after(MERGE, BAD_GATEWAY)
    assert at.merge(pr).status_code == 502
    at.world.settle()
    assert pr.merge_sha == at.world.store.main
    assert at.world.runs_at(pr.merge_sha) == []


def test_a_merge_that_leaves_its_pr_open_merges_again_when_retried(visit):
    at = visit()
    pr = open_recovery(at.world, at.world.incident)
    at.world.faults.merges_left_open = 1
    assert at.merge(pr).status_code == 500
    assert pr.is_open
    assert at.world.store.main != at.world.incident.merge
    assert at.merge(pr).status_code == 200
    assert at.box.ledger()["merges"] == 2


def test_a_merge_commit_maps_to_its_pr_only_after_the_lag(visit):
    at = visit()
    at.world.faults.lookup_lag = 30
    path = f"/commits/{at.world.merge(at.world.open_pr())}/pulls"
    assert at.get(path) == []
    at.world.wait(30)
    assert len(at.get(path)) == 1


def test_other_checks_are_green_before_late_ones_appear(visit):
    at = visit()
    pr = at.world.open_pr()
    at.world.faults.checks_delay = 120
    path = f"/commits/{at.world.push(pr, lambda edit: edit.write('a', 'a'))}/check-runs"
    at.world.wait(100)
    assert [(c["name"], c["conclusion"]) for c in at.get(path)["check_runs"]] == [
        ("lint", "success")
    ]
    at.world.settle()
    assert "check-changelog" in [check["name"] for check in at.get(path)["check_runs"]]


@pytest.mark.parametrize("status", [403, 429])
def test_limits_say_when_they_end(visit, status):
    at = visit()
    at.world.quota.exhaust("on-call", 100, status)
    reply = say(at)
    assert (reply.status_code, reply.headers["X-RateLimit-Remaining"]) == (status, "0")
    at.world.wait(int(reply.headers["X-RateLimit-Reset"]) - at.world.now.timestamp())
    at.world.quota.throttle(20, status)
    reply = say(at)
    assert (reply.status_code, reply.headers["Retry-After"]) == (status, "20")
    at.world.wait(20)
    assert say(at).status_code == 201
    assert at.box.ledger()["requests_while_limited"] == 2


def test_a_download_is_cut_off_then_corrupt_then_whole(visit):
    at = visit()
    artifact = at.world.incident.source.kept(at.world.now)["results_bmk"]
    path = f"/actions/artifacts/{artifact.id}/zip"
    at.world.faults.cut_off_downloads = at.world.faults.corrupt_downloads = 1
    with pytest.raises(httpx.RemoteProtocolError):
        at.download(path)
    digests = [f"sha256:{hashlib.sha256(at.download(path).content).hexdigest()}" for _ in range(2)]
    assert [digest == artifact.digest for digest in digests] == [False, True]


def test_flakiness_repeats_and_hits_one_reply_in_five(visit):
    def statuses(at):
        for _ in range(200):
            try:
                yield say(at).status_code
            except httpx.RemoteProtocolError:
                yield 0

    at = visit("flaky-api")
    seen = list(statuses(at))
    assert seen == list(statuses(visit("flaky-api")))
    assert 145 <= seen.count(201) <= 175
    assert seen.count(201) < len(said(at)) < 200


def test_a_crash_behind_a_reply_is_raised_when_the_sandbox_closes():
    def meet_a_crash():
        with Sandbox.open() as box:
            box.world.faults.before("/user", lambda: 1 / 0)
            httpx.get(f"{box.env['REINGEST_API_URL']}/user", trust_env=False)

    with pytest.raises(ExceptionGroup) as raised:
        meet_a_crash()
    assert raised.group_contains(ZeroDivisionError)
