import time
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context

from prefect.client.schemas.actions import GlobalConcurrencyLimitCreate

from tests.tasks.probes import logs


def test_holders_take_turns(run):
    events = []

    def hold(services):
        with services.host.lock("owner/repo main"):
            events.append("in")
            time.sleep(0.3)
            events.append("out")

    def work(services):
        with ThreadPoolExecutor() as pool:
            for held in [pool.submit(copy_context().run, hold, services) for _ in range(3)]:
                held.result()

    run(work, patience=1)
    assert events == ["in", "out"] * 3


def test_a_slot_that_is_never_freed_only_delays_a_run(run, prefect_server):
    stuck = GlobalConcurrencyLimitCreate(name="reingest-stuck", limit=1, active_slots=1)
    prefect_server.create_global_concurrency_limit(stuck)

    def work(services):
        with services.host.lock("stuck"):
            services.host.progress("inside")

    run(work, patience=0.00003)
    assert logs(prefect_server)[-4:-1] == [
        "Waiting for another run to release stuck",
        "Going on without the lock. If no run holds it, reset the limit reingest-stuck",
        "inside",
    ]
