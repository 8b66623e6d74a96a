import pytest

from reingest.github.comments import comment_once, keep_comment
from reingest.github.markers import marked, read_markers
from reingest.sandbox.faults import BAD_GATEWAY, COMMENT
from reingest.sandbox.world import MAINTAINER, STRANGER


@pytest.fixture
def desk(desk_for):
    return desk_for("forgot-reuse")


@pytest.fixture
def services(desk):
    with desk.services() as services:
        yield services


@pytest.fixture
def pr(desk):
    return desk.world.incident.pr


def test_a_marker_counts_only_on_the_first_line_and_from_a_writer(desk, services, pr):
    body = marked("note", "Hello", text="a --> b")
    for text, by in [
        (body, STRANGER),
        (f"> {body}", MAINTAINER),
        ("<!-- reingest:v1 note {broken} -->", MAINTAINER),
        (marked("other", ""), MAINTAINER),
    ]:
        desk.world.comment(pr, text, by)
    assert read_markers(services.github, pr.number, "note") == []
    desk.world.comment(pr, body, MAINTAINER)
    [marker] = read_markers(services.github, pr.number, "note")
    assert (marker.fields, body.count("-->")) == ({"text": "a --> b"}, 1)


def test_a_comment_is_posted_once_for_each_key_however_long_the_thread(desk, services, pr):
    for _ in range(199):
        desk.world.comment(pr, "+1")
    desk.faults.after(COMMENT, BAD_GATEWAY)
    for number in (1, 1, 2, 2):
        comment_once(services.github, pr.number, "note", "Hello", number=number)
    assert len(desk.comments("note")) == 2


def test_a_kept_comment_is_edited_in_place(desk, services, pr):
    posted = [
        keep_comment(services.github, pr.number, "note", text) for text in ("One", "Two", "Two")
    ]
    assert len({comment.id for comment in posted}) == 1
    assert [comment.body[-3:] for comment in desk.comments("note")] == ["Two"]
    assert desk.counted("writes") == 2


def test_of_two_comments_posted_at_once_the_older_stays(desk, services, pr):
    desk.faults.before(COMMENT, lambda: desk.world.comment(pr, marked("note", "Hi"), MAINTAINER))
    kept = keep_comment(services.github, pr.number, "note", "Hi")
    assert (kept.author, [c.id for c in desk.comments("note")]) == (MAINTAINER, [kept.id])
