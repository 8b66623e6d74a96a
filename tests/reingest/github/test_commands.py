import pytest

from reingest.github.commands import acknowledge, read_commands, refuse, refuse_invalid_commands
from reingest.sandbox.world import MAINTAINER, STRANGER
from tests.recoveries import loss
from tests.reingest.sandbox.openapi import violations

NO_COMMANDS = [
    "> /reingest approve",
    "> They said\n/reingest approve",
    "- > They said\n/reingest approve",
    "```\n/reingest approve\n```",
    "````\n```\n/reingest approve\n```\n````",
    "~~~\n\n/reingest approve",
    "    /reingest approve",
    "`/reingest approve`",
    "Type `\n/reingest approve\n` there",
    "<!--\n/reingest approve\n-->",
    "<blockquote>\n\n/reingest approve\n\n</blockquote>",
    "Do not /reingest approve",
    "/reingested approve",
    "<!-- reingest:v1 plan {} -->\n/reingest approve",
]
COMMANDS = [
    "/reingest approve --accept x",
    "Looks `good`.\r\n/reingest  approve --accept x \r\nThanks",
    "> The `plan`\n> ```\n\n/reingest approve --accept x",
    "```\n/reingest dismiss\n```\n/reingest approve --accept x",
]


@pytest.fixture
def desk(desk_for):
    return desk_for(loss())


def test_a_command_counts_unless_it_is_quoted_or_code(desk):
    pr = desk.world.incident.pr
    for body in NO_COMMANDS + COMMANDS:
        desk.world.comment(pr, body, MAINTAINER)
    with desk.services() as services:
        found = read_commands(services.github, pr.number, "approve", "dismiss")
    assert [command.comment.body for command in found] == COMMANDS
    assert {(command.verb, command.arguments) for command in found} == {("approve", "--accept x")}


def test_each_command_is_answered_once(desk):
    world, pr = desk.world, desk.world.incident.pr
    strangers = [world.comment(pr, "/reingest approve", STRANGER) for _ in range(2)]
    edited, unknown, late, good = (
        world.comment(pr, f"/reingest {verb}", MAINTAINER)
        for verb in ("x", "aprove", "dismiss", "approve")
    )
    world.wait(5)
    world.edit_comment(edited, "/reingest approve")

    def answer():
        before = len(world.requests)
        with desk.services() as services:
            github = services.github
            refuse_invalid_commands(github, pr.number)
            for command in read_commands(github, pr.number, "dismiss"):
                refuse(github, command, "it gives no reason.")
            for command in read_commands(github, pr.number, "approve", "dismiss"):
                acknowledge(github, command)
        return [each for each in world.requests[before:] if each.request.method != "GET"]

    assert len(answer()) == 6
    assert answer() == []
    lines = [comment.body for comment in desk.comments("refusal")]
    reasons = ["write access", "was edited", "the commands are", "no reason"]
    for comment, why, line in zip(
        [strangers[0], edited, unknown, late], reasons, lines, strict=True
    ):
        assert f"#issuecomment-{comment.id}" in line
        assert why in line
    us = world.operator.login
    assert (strangers[1].reactions, good.reactions) == ([(us, "-1")], [(us, "+1")])


def test_reactions_are_as_github_describes_them(desk, reference_data):
    pr = desk.world.incident.pr
    desk.world.comment(pr, "/reingest approve", MAINTAINER)
    with desk.services() as services:
        [command] = read_commands(services.github, pr.number, "approve")
        for _ in range(2):
            acknowledge(services.github, command)
            services.github.pulls.react(command.comment.id, "+1")
    assert violations(reference_data, desk.world.requests) == []
