"""The decorator that makes a task. It does not import Prefect, so reading commands start fast."""

from collections.abc import Callable
from functools import partial, wraps
from typing import Concatenate, ParamSpec, TypeVar

from reingest.services import Services

P = ParamSpec("P")
T = TypeVar("T")
Task = Callable[Concatenate[Services, P], T]


def task(function: Task[P, T]) -> Task[P, T]:
    """Marks a function that is safe to run again.

    Inside a flow it runs as a Prefect task of the same name, with retries. Elsewhere it is called.
    """

    @wraps(function)
    def run(services: Services, /, *args: P.args, **kwargs: P.kwargs) -> T:
        work = partial(function, services, *args, **kwargs)
        return services.host.run_task(function.__name__, work)

    return run
