import traceback
from dataclasses import replace

import pygit2
import pytest
from pygit2.enums import ConfigLevel

from reingest.errors import BadInput, TryLater
from reingest.git.remote import PushRejected, Remote
from reingest.recovery.branch import drafts_of
from reingest.sandbox.faults import ALWAYS, BAD_GATEWAY, HANG_UP
from reingest.sandbox.github.model import REPO
from reingest.sandbox.origins.git import CHALLENGE
from reingest.sandbox.wire import Response
from tests.stubs import stub

LOOPBACK = "127.0.0.1"
UPLOAD = "POST .*/git-upload-pack$"


@pytest.fixture
def desk(desk_for):
    return desk_for("forgot-reuse")


@pytest.fixture
def services(desk):
    with desk.services() as services:
        yield services


def push(services, message="Empty\n", remote=None):
    main, drafts = services.mirror.fetch_base(), drafts_of(services)
    commit = drafts.commit(message, main.tree_id, [main])
    (remote or services.mirror.remote).push(drafts.repo, str(commit.id), "topic")
    return str(commit.id)


def test_a_commit_is_built_in_memory_and_pushed_as_the_tokens_user(desk, services):
    sha = push(services)
    assert desk.world.store.branch("topic") == sha
    assert desk.world.store.get(sha).author.name == "on-call"
    assert sha not in pygit2.Repository(services.mirror.history.repo.path)


@pytest.mark.parametrize("tip_is_known", [False, True])
def test_a_branch_that_has_moved_is_never_overwritten(desk, services, tip_is_known):
    first = push(services)
    if tip_is_known:
        services.mirror.fetch_with_base("topic")
    with pytest.raises(PushRejected, match="has moved"):
        push(services, "Another\n")
    assert (desk.world.store.branch("topic"), desk.counted("force_pushes")) == (first, 0)


def test_a_wrong_or_weak_token_is_named_as_the_cause(desk, services):
    wrong = Remote(services.mirror.remote.url, "the-secret-token", services.pace)
    with pytest.raises(BadInput, match="refused the token") as caught:
        push(services, remote=wrong)
    assert "the-secret" not in "".join(traceback.format_exception(caught.value))
    desk.world.token.grants[REPO]["contents"] = "read"
    with pytest.raises(BadInput, match="Contents permission"):
        push(services)


@pytest.mark.parametrize("verb", ["fetch", "push"])
def test_a_redirect_to_another_origin_gets_no_token(desk, services, verb):
    def move_to(host):
        def move(request):
            path = f"{request.path}?service={request.query['service']}"
            return Response(302, headers={"Location": elsewhere.url.replace(LOOPBACK, host) + path})

        return move

    def use(remote):
        if verb == "push":
            push(services, remote=remote)
        else:
            remote.fetch(services.mirror.history.repo, ["refs/heads/main"])

    with (
        stub(CHALLENGE) as elsewhere,
        stub(move_to(LOOPBACK)) as to_another_port,
        stub(Response(200), move_to("localhost")) as later_to_another_host,
    ):
        for server in (to_another_port, later_to_another_host):
            with pytest.raises(BadInput, match="redirects elsewhere"):
                use(Remote(f"{server.url}/a/b.git", "secret", services.pace))
    assert elsewhere.requests == []


@pytest.mark.parametrize("throttle", ["401", "ERR"])
def test_every_request_carries_the_token(desk, throttle):
    desk.faults.anonymous_git = throttle
    assert desk.recover().outcome == "recovered"
    sent = [each.request for each in desk.world.requests if each.request.origin == "git"]
    assert sent
    assert all("authorization" in request.headers for request in sent)


def test_the_operators_git_config_redirects_nothing(desk, tmp_path):
    with stub(CHALLENGE) as elsewhere:
        ours = desk.world.urls["git"]
        rewrite = f'[url "{elsewhere.url}"]\ninsteadOf = {ours}\npushInsteadOf = {ours}\n'
        (tmp_path / ".gitconfig").write_text(rewrite)
        pygit2.settings.search_path[ConfigLevel.GLOBAL] = str(tmp_path)  # as HOME would
        with desk.services() as services:
            assert push(services) == desk.world.store.branch("topic")
    assert elsewhere.requests == []


@pytest.mark.parametrize("fault", ["ERR", "empty", "502"])
def test_an_error_that_lasts_is_never_a_missing_commit(desk, services, fault):
    services.mirror.fetch_base()
    upload = next(e.response for e in desk.world.requests if e.request.method == "POST")
    if fault == "ERR":
        desk.faults.refused_fetches = ALWAYS
    else:
        reply = BAD_GATEWAY if fault == "502" else replace(upload, body=b"")
        desk.faults.before(UPLOAD, reply, times=ALWAYS)
    with pytest.raises(TryLater, match="fetching"):
        services.mirror.fetch_commit(desk.world.incident.source.event.sha)


def test_a_commit_that_the_server_lacks_is_absent(services):
    assert services.mirror.fetch_commit("1" * 40) is None


@pytest.mark.parametrize("fault", ["502", "hang-up", "cut-off", "empty"])
def test_a_fetch_that_breaks_is_not_taken_for_a_missing_commit(desk, services, fault):
    services.mirror.fetch_base()
    upload = next(e.response for e in desk.world.requests if e.request.method == "POST")
    replies = {"502": BAD_GATEWAY, "hang-up": HANG_UP, "cut-off": replace(upload, cut_off=True)}
    hook = desk.faults.before(UPLOAD, replies.get(fault, replace(upload, body=b"")), times=2)
    assert services.mirror.fetch_commit(desk.world.incident.source.event.sha) is not None
    assert hook.seen == 3


def test_a_server_that_stays_away_is_a_passing_fault(desk, services):
    desk.faults.before("GET .*/info/refs", BAD_GATEWAY, times=ALWAYS)
    with pytest.raises(TryLater, match="502"):
        services.mirror.fetch_base()
