"""One lost ingest each, with the causes and obstacles that are met most."""

from reingest.sandbox.faults import ALWAYS
from reingest.sandbox.scenario import Scenario
from reingest.sandbox.stories.decoys import fix_link
from reingest.sandbox.stories.losses import lose, lose_swept
from reingest.sandbox.upstream.configs import AGENTIC_KEY, FIXED_KEY
from reingest.sandbox.upstream.mixes import M3, P0, P1, Mix
from reingest.sandbox.world import Incident, World


def recent_loss(world: World, mix: Mix = M3, cause: str = "L1", *keys: str) -> Incident:
    world.found(mix)
    world.at(hours_ago=6)
    return lose(world, cause, *keys)


def forgot_reuse(world: World) -> None:
    """A PR was merged without pinning its sweep, so Merge Ingest failed."""
    recent_loss(world)


def push_sweep_bogus_ingest(world: World) -> None:
    """A merge without a pin swept on main; the cancelled run still sent a partial, green ingest."""
    world.found(P1)
    world.at(hours_ago=3.5)
    pr = world.open_pr(AGENTIC_KEY, FIXED_KEY)
    source = world.sweep(pr)
    # The trigger waits for the agentic jobs only, so it fires although the run is cancelled.
    lose_swept(world, "L1-late", pr, source)


def push_sweep_skipped(world: World) -> None:
    """The squash message inherited [skip-sweep], so the run on main was skipped."""
    recent_loss(world, P0, "L7")


def dispatch_lost(world: World) -> None:
    """Merge Ingest is green, but its dispatch never started a run of the app."""
    recent_loss(world, M3, "L10")


def app_failed(world: World) -> None:
    """The app was told to ingest the right sweep, and failed."""
    recent_loss(world, M3, "L11")


def link_only(world: World) -> None:
    """A merge only fixed a link in the changelog. Its run is red, but nothing is owed."""
    world.found()
    world.at(hours_ago=2)
    fix_link(world)
    world.target = world.run_at(world.store.main).url


def artifacts_expired(world: World) -> None:
    """The loss went unnoticed until the sweep's results had expired."""
    world.found(days_ago=100)
    world.at(days_ago=91)
    lose(world)


def unauthorized_token(world: World) -> None:
    """The operator can push but is no member, so upstream would ignore the pin."""
    recent_loss(world, P1)
    world.operator.membership = "none"


def private_member(world: World) -> None:
    """The operator's membership is private, so upstream's gate cannot see it."""
    recent_loss(world, P1)
    world.operator.membership = "private"


def review_required(world: World) -> None:
    """The recovery passes its checks, but main asks for a review."""
    recent_loss(world)
    world.hub.rules.reviews = 1


def green_but_empty(world: World) -> None:
    """The app's run succeeds and stores no row."""
    recent_loss(world)
    world.faults.skipped_rows = ALWAYS


SCENARIOS = [
    Scenario.of(story)
    for story in (
        forgot_reuse,
        push_sweep_bogus_ingest,
        push_sweep_skipped,
        dispatch_lost,
        app_failed,
        link_only,
        artifacts_expired,
        unauthorized_token,
        private_member,
        review_required,
        green_but_empty,
    )
]
