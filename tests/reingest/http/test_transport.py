import logging
import traceback
from contextlib import ExitStack, closing

import pytest

from reingest.cache import DiskCache
from reingest.errors import BadInput, Failure, TryLater, UnknownOutcome
from reingest.http.replies import Forbidden, RateLimited, Refused
from reingest.http.transport import TRIES, Transport, unless_missing
from reingest.pace import Pace
from reingest.sandbox.clock import START, VirtualClock
from reingest.sandbox.faults import BAD_GATEWAY, HANG_UP
from reingest.sandbox.wire import Response, conditional, json_response
from tests.stubs import stub

TOKEN, SIGNATURE = "the-secret-token", "the-secret-signature"
OK = json_response({"ok": True})


@pytest.fixture
def clock():
    return VirtualClock()


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def serve(stack, clock):
    return lambda *replies: stack.enter_context(stub(*replies, clock=clock))


@pytest.fixture
def connect(stack, clock, tmp_path):
    def to(server, token=TOKEN):
        transport = Transport(server.url, Pace(clock), token=token, etags=DiskCache(tmp_path))
        return stack.enter_context(closing(transport))

    return to


def waited(clock):
    return (clock.now() - START).total_seconds()


def error(status, message="No", **headers):
    return json_response(
        {"message": message}, status, {k.replace("_", "-"): v for k, v in headers.items()}
    )


def redirect(url):
    return Response(302, headers={"Location": url})


def test_an_unchanged_reply_comes_from_disk_also_for_a_new_process(serve, connect):
    documents = iter([[1], [1], [2]])
    server = serve(lambda request: conditional(request, json_response(next(documents))))
    assert [connect(server).get_json("/a") for _ in range(3)] == [[1], [1], [2]]
    assert ["if-none-match" in request.headers for request in server.requests] == [
        False,
        True,
        True,
    ]


def test_what_one_token_saw_is_not_offered_to_another_or_to_a_stranger(serve, connect):
    server = serve(lambda request: conditional(request, OK))
    connect(server).get("/a")
    connect(server, "another").get("/a")
    connect(server).get("/a", anonymous=True)
    assert not any("if-none-match" in request.headers for request in server.requests)
    assert "authorization" not in server.requests[-1].headers


def test_pages_are_fetched_by_their_links_and_only_as_needed(serve, connect):
    def page(request):
        number = int(request.query.get("cursor", 0))
        link = {"Link": f'<{server.url}/a?cursor={number + 1}>; rel="next"'} if number < 2 else {}
        return json_response({"items": [number]}, headers=link)

    server = serve(page)
    items = connect(server).pages("/a", key="items")
    assert (next(items), len(server.requests)) == (0, 1)
    assert list(items) == [1, 2]


def test_an_item_after_a_full_page_is_seen_though_that_page_is_unchanged(serve, connect):
    items = list(range(100))

    def page(request):
        start = 100 * (int(request.query.get("page", 1)) - 1)
        return conditional(request, json_response(items[start : start + 100]))

    http = connect(serve(page))
    assert list(http.pages("/a")) == items
    items.append(100)
    assert list(http.pages("/a")) == items


@pytest.mark.parametrize(
    ("reply", "seconds"),
    [
        (error(403, retry_after="30"), 30),
        (error(429, retry_after="30"), 30),
        (error(429), 60),
        (error(403, "You have exceeded a secondary rate limit"), 60),
        (
            error(
                403, x_ratelimit_remaining="0", x_ratelimit_reset=f"{START.timestamp() + 900:.0f}"
            ),
            900,
        ),
    ],
)
def test_a_rate_limit_is_waited_out_by_reads_and_writes(serve, connect, clock, reply, seconds):
    assert connect(serve(reply, OK)).get_json("/a") == {"ok": True}
    assert seconds <= waited(clock) <= seconds + 1
    assert connect(serve(reply, OK)).write("POST", "/a") == {"ok": True}


def test_a_guarded_write_waits_and_leaves_the_next_try_to_its_caller(serve, connect, clock):
    server = serve(error(429, retry_after="600"), OK)
    with pytest.raises(UnknownOutcome, match="rate limited"):
        connect(server).write("PUT", "/a", is_guarded=True)
    assert (len(server.requests), waited(clock) >= 600) == (1, True)


def test_a_limit_that_lasts_hours_is_an_error_at_once(serve, connect, clock):
    with pytest.raises(RateLimited):
        connect(serve(error(429, retry_after="9000"))).get("/a")
    assert waited(clock) == 0


@pytest.mark.parametrize("fault", [BAD_GATEWAY, HANG_UP, Response(200, b"[1, 2]", cut_off=True)])
def test_a_read_is_repeated_and_a_write_is_not(serve, connect, fault):
    assert connect(serve(fault, fault, OK)).get_json("/a") == {"ok": True}
    broken = serve(fault)
    with pytest.raises(UnknownOutcome):
        connect(broken).write("POST", "/a")
    assert len(broken.requests) == 1
    with pytest.raises(TryLater):
        connect(broken).get("/a")
    assert len(broken.requests) == 1 + TRIES


@pytest.mark.parametrize(
    ("reply", "kind", "words"),
    [
        (error(401, "Bad credentials"), Forbidden, "set a valid one in GH_TOKEN"),
        (error(403, x_accepted_github_permissions="actions=write"), Forbidden, "actions=write"),
        (json_response({"message": "No", "errors": [{"message": "taken"}]}, 422), Refused, "taken"),
        (Response(422, b"<html>"), Refused, "HTTP 422"),
        (Response(307, headers={"Location": "/b"}), Refused, "the repository's new name"),
    ],
)
def test_a_refusal_names_its_cause_and_is_not_repeated(serve, connect, reply, kind, words):
    server = serve(reply)
    with pytest.raises(kind, match=words) as caught:
        connect(server).write("POST", "/a")
    assert (len(server.requests), isinstance(caught.value, BadInput)) == (1, kind is Forbidden)


def test_only_what_is_missing_counts_as_missing(serve, connect):
    for status in (404, 410):
        http = connect(serve(error(status)))
        assert unless_missing(lambda http=http: http.get("/a")) is None
    with pytest.raises(Forbidden):
        unless_missing(lambda: connect(serve(error(403))).get("/a"))


def test_neither_a_redirect_nor_a_link_takes_the_token_elsewhere(serve, connect):
    elsewhere = serve(json_response([2]))
    assert connect(serve(redirect(f"{elsewhere.url}/b"))).download("/a", 99) == b"[2]"
    linking = serve(json_response([1], headers={"Link": f'<{elsewhere.url}/b>; rel="next"'}))
    assert list(connect(linking).pages("/a")) == [1, 2]
    assert linking.requests[0].headers["authorization"] == f"Bearer {TOKEN}"
    assert [request.headers.get("authorization") for request in elsewhere.requests] == [None] * 2


def test_a_link_that_has_expired_is_asked_for_again(serve, connect):
    storage = serve(Response(403), Response(200, b"data"))
    api = serve(redirect(f"{storage.url}/b"))
    assert (connect(api).download("/a", 99), len(api.requests)) == (b"data", 2)


@pytest.mark.parametrize(
    "reply",
    [
        HANG_UP,
        Response(200, b"x" * 50, cut_off=True),
        Response(200, b"x" * 500),
        *(Response(status, f"<Error>{SIGNATURE}</Error>".encode()) for status in (403, 404, 500)),
        redirect(f"/b?sig={SIGNATURE}"),
    ],
)
def test_no_token_or_signed_url_is_in_an_error_a_log_or_the_cache(
    serve, connect, reply, caplog, tmp_path
):
    caplog.set_level(logging.INFO)
    api = serve(redirect(f"{serve(reply).url}/b?sig={SIGNATURE}"))
    with pytest.raises(Failure) as caught:
        connect(api).download("/a", 99)
    connect(serve(lambda request: conditional(request, OK))).get("/a")
    kept = repr([path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()])
    shown = "".join(traceback.format_exception(caught.value)) + caplog.text + kept
    assert TOKEN not in shown
    assert SIGNATURE not in shown
