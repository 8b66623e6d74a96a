from reingest.sandbox.stories.losses import lose
from tests.recoveries import after_founding, ids

CLIENT = "inferencex-e2e/infx/bench_serving/benchmark_serving.py"


def test_a_plan_warns_that_main_has_changed_the_client_since_the_merge(desk_for):
    def change_the_client_after_a_loss(world):
        world.merge(world.propose("Add a client", lambda edit: edit.write(CLIENT, "WARMUP = 1\n")))
        lose(world)
        world.merge(world.propose("Warm up more", lambda edit: edit.write(CLIENT, "WARMUP = 9\n")))

    plan = desk_for(after_founding(change_the_client_after_a_loss)).plan()
    assert (plan.outcome, ids(plan)) == ("planned", ["drift-shared-code"])
    assert plan.findings[0].evidence == (f"client: {CLIENT}",)
