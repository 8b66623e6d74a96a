import pytest

from reingest.consent import Answer
from reingest.sandbox.faults import ALWAYS, OPEN_PR
from reingest.sandbox.stories import recoveries as by_hand
from reingest.sandbox.stories.losses import lose_swept
from reingest.sandbox.wire import json_response
from reingest.sandbox.world import MAINTAINER, STRANGER
from tasks.dismissal import undo_dismissal
from tests.commenting import offered_command, one_round
from tests.promises.auditor import assert_recovered_once
from tests.promises.operators import recover_and_die, recover_together
from tests.recoveries import after_founding, ids, loss
from tests.reingest.sandbox.openapi import violations

APPROVE = "/reingest approve"
THUMBS_UP = [("on-call", "+1")]


def say(desk, body=APPROVE, by=MAINTAINER):
    desk.clock.sleep(5)
    return desk.world.comment(desk.world.incident.pr, body, by)


def outcomes(desk):
    return [report.outcome for report in one_round(desk)]


def refusals(desk):
    return [each.body.partition("does not count: ")[2] for each in desk.comments("refusal")]


def change_the_plan(desk):
    desk.world.rerun(desk.world.incident.source)
    desk.world.settle()


@pytest.fixture
def asked(desk_for):
    desk = desk_for(loss())
    assert outcomes(desk) == ["waiting"]
    return desk


@pytest.mark.parametrize("cause", ["L1", "L9", "L11"])
def test_one_comment_goes_from_the_plan_to_the_proof(desk_for, cause):
    desk = desk_for(loss(cause=cause))
    [waiting] = one_round(desk)
    [plan] = desk.comments("plan")
    assert waiting.comment_url == f"{desk.world.incident.pr.url}#issuecomment-{plan.id}"
    command = say(desk, offered_command(desk))
    desk.move_to_another_machine()
    assert outcomes(desk) == ["recovered"]
    [audit] = desk.comments("audit")
    assert f"| Approved | [{MAINTAINER}](" in audit.body
    assert desk.comments("plan") == [plan]
    assert "8 of 8 benchmark rows" in plan.body
    assert f"#issuecomment-{audit.id}" in plan.body
    assert outcomes(desk) == []
    assert (command.reactions, refusals(desk), offered_command(desk)) == (THUMBS_UP, [], None)
    ours = [c for c in desk.world.incident.pr.comments if c.author.login == "on-call"]
    assert not any(line.strip().startswith("/") for c in ours for line in c.body.splitlines())


def test_the_requests_are_as_github_describes_them(asked, reference_data):
    say(asked, by=STRANGER), say(asked)
    assert outcomes(asked) == ["recovered"]
    assert violations(reference_data, asked.world.requests) == []


def test_a_stranger_an_edit_and_a_quote_approve_nothing(asked):
    say(asked, by=STRANGER), say(asked, f"> {APPROVE}")
    edited = say(asked, "Looking")
    asked.clock.sleep(5)
    asked.world.edit_comment(edited, APPROVE)
    assert outcomes(asked) == ["waiting"]
    assert ["write access" in line or "edited" in line for line in refusals(asked)] == [True] * 2
    assert asked.our_prs == []


def test_a_yes_from_before_the_plan_does_not_count(desk_for):
    desk = desk_for(loss())
    say(desk)
    assert outcomes(desk) + outcomes(desk) == ["waiting"] * 2
    assert refusals(desk) == ["no plan waits for an answer on this PR."]


@pytest.mark.parametrize("comment_is_edited_first", [False, True])
def test_a_yes_does_not_count_for_a_plan_that_changed_after_it(asked, comment_is_edited_first):
    if comment_is_edited_first:  # the yes comes between the run's look and its edit
        asked.faults.before(lambda request: request.method == "PATCH", lambda: say(asked) and None)
    else:
        say(asked)
    change_the_plan(asked)
    assert outcomes(asked) + outcomes(asked) == ["waiting"] * 2
    assert ["plan has changed" in line for line in refusals(asked)] == [True]
    assert "attempt 2" in asked.comments("plan")[0].body
    say(asked)
    assert outcomes(asked) == ["recovered"]


def test_every_stop_must_be_accepted_and_the_audit_says_by_whom(desk_for):
    desk = desk_for(loss(cause="L6"))
    [stop] = ids(one_round(desk)[0])
    assert offered_command(desk) == f"{APPROVE} --accept {stop}"
    say(desk), say(desk, f"{APPROVE} --accept {stop} --admin")
    assert outcomes(desk) == ["stopped"]
    assert [line.endswith(offered_command(desk)) for line in refusals(desk)] == [True] * 2
    say(desk, offered_command(desk))
    assert outcomes(desk) == ["recovered"]
    assert f"| Accepted | {stop}, by [{MAINTAINER}](" in desk.comments("audit")[0].body


def test_without_the_setting_a_command_does_nothing(asked):
    say(asked)
    asked.settings["post_on_github"], writes = False, asked.counted("writes")
    assert asked.recover(yes=False).outcome == "waiting"
    assert asked.counted("writes") == writes


@pytest.mark.parametrize("story", ["forgot-reuse", "review-required", "app-failed"])
def test_with_nothing_new_a_round_writes_nothing_and_takes_no_quota(desk_for, story):
    desk = desk_for(story)
    for news in (lambda: None, lambda: say(desk, by=STRANGER), lambda: say(desk)):
        news()
        one_round(desk)
        writes = desk.counted("writes")
        desk.world.settle()  # the app's report on the PR is news too
        one_round(desk)  # it reads what the last has written
        quota = desk.counted("quota_used")
        desk.clock.sleep(300)
        one_round(desk)
        assert desk.counted("writes", "quota_used") == (writes, quota)


def test_a_yes_outlives_the_run_that_read_it(asked):
    say(asked)
    assert recover_and_die(asked, "before", OPEN_PR, yes=False) is None
    assert offered_command(asked) is None
    assert_recovered_once(asked, *one_round(asked))


def test_two_runs_that_read_one_command_recover_once(asked):
    say(asked)
    tokens = [asked.world.token, asked.world.hire("second-on-call")]
    reports = recover_together(asked, tokens, 1, yes=False)
    assert_recovered_once(asked, next(each for each in reports if each.outcome == "recovered"))
    [plan] = asked.comments("plan")
    assert ("8 of 8 benchmark rows" in plan.body, refusals(asked)) == (True, [])


def test_a_yes_at_the_terminal_withdraws_the_question(desk_for):
    desk = desk_for("review-required")
    one_round(desk)
    assert desk.recover().outcome == "waiting"
    assert offered_command(desk) is None
    assert "review-needed" in desk.comments("plan")[0].body


def test_the_question_is_withdrawn_after_a_recovery_by_hand(asked):
    with asked.world.offstage():
        by_hand.recover(asked.world, asked.world.incident, False)
    assert (outcomes(asked), offered_command(asked)) == ([], None)
    say(asked), say(asked, "/reingest accept partial-coverage")
    one_round(asked)
    assert len(refusals(asked)) == 2


def test_a_decline_holds_on_any_machine_until_the_source_changes(asked):
    asked.recover(yes=False, ask=lambda plan: Answer(False, reason="Wrong numbers"))
    assert offered_command(asked) is None
    asked.move_to_another_machine()
    report = asked.recover()
    assert (report.outcome, ids(report)) == ("stopped", ["dismissed"])
    assert report.findings[0].message.endswith("Wrong numbers")
    assert (outcomes(asked), offered_command(asked)) == (["stopped"], None)
    change_the_plan(asked)
    assert (outcomes(asked), offered_command(asked)) == (["waiting"], APPROVE)


def test_a_no_to_a_second_source_does_not_lift_the_no_to_the_first(desk_for):
    def swept_twice(world):
        pr = world.open_pr()
        world.other = world.sweep(pr)
        lose_swept(world, "L1", pr, world.sweep(pr))

    desk = desk_for(after_founding(swept_twice))
    desk.settings["post_on_github"] = True
    sources = "", desk.world.other.id
    for source in sources:
        desk.recover(source=source, yes=False, ask=lambda plan: Answer(False))
    assert len(desk.comments("dismissal")) == 2
    assert ["dismissed" in ids(desk.recover(source=source)) for source in sources] == [True] * 2
    say(desk, "/reingest dismiss --undo")
    desk.recover(source=sources[1], yes=False, ask=lambda plan: Answer(False))
    assert desk.recover().outcome == "recovered"


def test_a_yes_from_before_a_dismissal_does_not_come_back_with_its_undoing(asked):
    say(asked)
    dismissal = say(asked, "/reingest dismiss Wrong numbers")
    assert (outcomes(asked), dismissal.reactions, offered_command(asked)) == ([], THUMBS_UP, None)
    with asked.services() as services:
        undo_dismissal(services, asked.box.target)
    assert outcomes(asked) + outcomes(asked) == ["waiting"] * 2


def test_a_dismissal_by_comment_closes_the_pr_that_waits_for_a_review(desk_for):
    desk = desk_for("review-required")
    desk.recover()
    [ours] = desk.our_prs
    desk.world.comment(ours, "/reingest dismiss Wrong numbers", MAINTAINER)
    assert outcomes(desk) == ["waiting"]
    assert refusals(desk) == ["it belongs on the PR whose results are meant."]
    say(desk, "/reingest dismiss Wrong numbers")
    assert (outcomes(desk), ours.is_open, outcomes(desk)) == (["stopped"], False, [])


def test_an_answer_that_github_refuses_holds_up_neither_the_scan_nor_the_yes(asked):
    locked = json_response({"message": "Issue is locked"}, 403)
    asked.faults.before("POST .*/reactions", locked, times=ALWAYS)
    asked.faults.before("POST .*/comments", locked)
    say(asked, by=STRANGER), say(asked, by=STRANGER), say(asked, by=STRANGER), say(asked)
    assert outcomes(asked) == ["recovered"]


def test_a_dismissal_in_the_words_of_the_terminal_is_refused(asked):
    pr = asked.world.incident.pr.number
    slips = [f"{pr} --undo", "--undo.", "--UNDO", "\u2014undo", "undo", "--help", "7 --reason Bad"]
    commands = [say(asked, f"/reingest dismiss {words}") for words in slips]
    assert outcomes(asked) == ["waiting"]
    assert (len(refusals(asked)), [c for c in commands if c.reactions]) == (len(slips), [])
    meant = say(asked, "/reingest dismiss --reason 2 nodes ran with --tp 4, so undo nothing")
    assert (outcomes(asked), meant.reactions) == ([], THUMBS_UP)
