from contextlib import contextmanager

from reingest.consent import Answer
from reingest.sandbox.faults import COMMENT


def test_the_lock_is_free_while_a_changed_plan_is_put_to_a_person_again(desk_for):
    desk, held, asked = desk_for("forgot-reuse"), [], []
    world = desk.world

    @contextmanager
    def lock(name):
        held.append(name)
        if len(asked) == 1:  # the wait for the lock is long, and the plan changes meanwhile
            asked.append("locked")
            with world.offstage():
                world.rerun(world.incident.source)
                world.settle()
            desk.clock.sleep(60)
        yield
        held.remove(name)

    def ask(plan):
        asked.append(list(held))
        return Answer(True)

    desk.host.lock = lock
    at_the_pin = []
    desk.faults.before(COMMENT, lambda: at_the_pin.extend(held))
    assert desk.recover(yes=False, ask=ask).outcome == "recovered"
    assert asked == [[], "locked", []]
    assert at_the_pin == ["changelog"]
