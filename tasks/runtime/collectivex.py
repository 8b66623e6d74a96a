"""What the CollectiveX ingest needs of Prefect: its variables, and a question before a removal."""

from typing import Literal

from prefect import pause_flow_run
from prefect.exceptions import FlowPauseTimeout
from prefect.input import RunInput
from prefect.variables import Variable

from reingest.collectivex.report import Removal, removals_page
from reingest.consent import Answer
from tasks.runtime.listing import every

SECONDS_TO_ANSWER = 3600
SECONDS_BETWEEN_LOOKS = 5


class Decision(RunInput):
    decision: Literal["remove", "keep"]


class PrefectVariables:
    def get(self, name: str, /) -> str | None:
        value = Variable.get(name)
        return None if value is None else str(value)

    def items(self) -> list[tuple[str, str]]:
        found = every("variables", variables={"name": {"like_": "reingest-collectivex"}})
        return [(each["name"], str(each["value"])) for each in found]

    def __setitem__(self, name: str, value: str, /) -> None:
        Variable.set(name, value, overwrite=True)

    def __delitem__(self, name: str, /) -> None:
        Variable.unset(name)


def ask_in_prefect(removals: list[Removal]) -> Answer | None:
    """Pauses the run until a person answers, or for an hour."""
    # Paused, not suspended: a run that starts from the top would repeat its backfill.
    form = Decision.with_initial_data(description=removals_page(removals))
    try:
        answer: Decision = pause_flow_run(
            wait_for_input=form, timeout=SECONDS_TO_ANSWER, poll_interval=SECONDS_BETWEEN_LOOKS
        )
    except FlowPauseTimeout:
        return None
    return Answer(approved=answer.decision == "remove")
