"""A maintainer's desk: reingest without Prefect, against a sandbox, on a clock that never waits."""

from contextlib import contextmanager
from itertools import count

from flows.recover import run_recovery
from reingest.consent import Consent
from reingest.host import Host
from reingest.recovery.context import RecoveryRequest
from reingest.recovery.state import Recovery
from reingest.routes import Route
from reingest.sandbox.clock import VirtualClock
from reingest.sandbox.scenarios.recovery import recent_loss
from reingest.sandbox.server import Sandbox
from reingest.sandbox.upstream.mixes import M3
from reingest.services import Services
from reingest.settings import configure
from tasks.planning import make_plan
from tasks.scan import scan_merges


class Recorder(Host):
    def __init__(self):
        self.tasks, self.notices, self.pages, self.said = [], [], {}, []
        self.running = []

    def run_task(self, name, work):
        self.tasks.append(name)
        self.running.append(name)
        try:
            return work()
        finally:
            self.running.pop()

    def progress(self, message, url=""):
        self.said.append(message)

    def notify(self, notice):
        self.notices.append(notice)

    def show(self, key, markdown):
        self.pages[key] = markdown


class Desk:
    def __init__(self, box, clock, folder):
        self.box, self.world, self.clock = box, box.world, clock
        self.faults = box.world.faults
        self.host = Recorder()
        self.settings = {}
        self._homes = (folder / f"home-{number}" for number in count())
        self.home = next(self._homes)

    def services(self, token=None, home=None):
        env = self.box.env_for(token or self.world.token)
        configured = configure({}, env, self.settings)
        return Services(*configured, host=self.host, clock=self.clock, home=home or self.home)

    def move_to_another_machine(self):
        self.home = next(self._homes)

    def plan(self, target=None, source="", accept=(), route=None):
        with self.services() as services:
            request = RecoveryRequest(
                str(target or self.box.target), str(source), route and Route(route)
            )
            return make_plan(services, request, frozenset(accept))

    def recover(
        self, target=None, source="", accept=(), token=None, yes=True, route=None, **consent
    ):
        with self.services(token, home=next(self._homes) if token else None) as services:
            request = RecoveryRequest(
                str(target or self.box.target), str(source), route and Route(route)
            )
            return run_recovery(
                services, Recovery(request, Consent(yes, frozenset(accept), **consent))
            )

    def scan(self, days=90):
        with self.services() as services:
            return scan_merges(services, days)

    def counted(self, *names):
        ledger = self.box.ledger()
        return tuple(ledger[name] for name in names) if len(names) > 1 else ledger[names[0]]

    @property
    def our_prs(self):
        pulls = self.world.hub.pulls.values()
        return [pr for pr in pulls if pr.branch.startswith("recover/") and pr.owner != "stranger"]

    def comments(self, kind):
        start = f"<!-- reingest:v1 {kind} "
        return [c for c in self.world.hub.comments.values() if c.body.startswith(start)]


@contextmanager
def open_desk(story, folder):
    clock = VirtualClock()
    with Sandbox.open(story, clock=clock) as box:
        yield Desk(box, clock, folder)


def ids(plan):
    return [finding.id for finding in plan.findings]


def loss(mix=M3, cause="L1", *keys):
    return lambda world: recent_loss(world, mix, cause, *keys)


def after_founding(events, mix=M3):
    """A story in which `events(world)` happen within the last two days."""

    def story(world):
        world.found(mix)
        world.at(days_ago=2)
        events(world)
        world.settle()

    return story
