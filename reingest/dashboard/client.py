"""The dashboard's public API. Its replies may be a day old, and unknown fields are ignored."""

import re
from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime
from functools import cache
from typing import Annotated, Any, TypeVar, cast

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from reingest.errors import Failure
from reingest.http.replies import Refused
from reingest.http.transport import Params, Transport
from reingest.upstream.app_contract import UNKNOWN_MODEL_ERROR

T = TypeVar("T")

MAX_IDS_PER_REQUEST = 500
_RUN_URL = re.compile(r"/actions/runs/(\d+)(?:/attempts/(\d+))?")


class UnknownModel(Failure):
    """The dashboard refuses a model's name, so it serves no point of that model."""


def _moment(written: Any) -> datetime:
    moment = datetime.fromisoformat(str(written))  # PostgreSQL's `+00` is beyond pydantic
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


Moment = Annotated[datetime, BeforeValidator(_moment)]
Day = Annotated[date, BeforeValidator(lambda written: _moment(written).date())]


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class Published(_Record):
    """A stored result, under the app's own names."""

    model: str
    hardware: str
    framework: str
    precision: str
    spec_method: str = "none"
    disagg: bool = False
    is_multinode: bool = False
    prefill_tp: int = 0
    prefill_ep: int = 1
    prefill_dp_attention: bool = False
    prefill_num_workers: int = 0
    decode_tp: int = 0
    decode_ep: int = 1
    decode_dp_attention: bool = False
    decode_num_workers: int = 0
    conc: int | None
    metrics: dict[str, Any] = Field(default_factory=dict)
    run_url: str | None = None

    @property
    def run_id(self) -> int | None:
        """The GitHub run that measured it."""
        return int(match[1]) if (match := _RUN_URL.search(self.run_url or "")) else None

    @property
    def attempt(self) -> int | None:
        match = _RUN_URL.search(self.run_url or "")
        return int(match[2]) if match and match[2] else None

    def is_from(self, run_id: int, attempt: int | None = None) -> bool:
        match = _RUN_URL.search(self.run_url or "")
        if match is None or int(match[1]) != run_id:
            return False
        return attempt is None or match[2] is None or int(match[2]) == attempt


class PublishedPoint(Published):
    """A benchmark row. The `curve_*` fields describe the top run of the curve that includes it."""

    id: int | None = None
    benchmark_type: str = "single_turn"
    isl: int | None = None
    osl: int | None = None
    offload_mode: str | None = None
    image: str | None = None
    recipe_fingerprint: str | None = None
    date: Day
    run_started_at: Moment | None = None  # only agentic rows have it
    curve_date: Day | None = None
    curve_run_started_at: Moment | None = None
    curve_workflow_run_id: int | None = None  # the app's database id, not GitHub's
    # If true, the topology, `offload_mode`, `image` and `recipe_fingerprint` hold only defaults.
    is_deployment_hidden: bool = False

    @property
    def is_agentic(self) -> bool:
        return self.benchmark_type == "agentic_traces"

    @property
    def curve_rank(self) -> tuple[Day, float]:
        """The date and the start timestamp of the curve's top run. The latter is 0 if unknown."""
        started_at = self.curve_run_started_at or self.run_started_at
        return self.curve_date or self.date, started_at.timestamp() if started_at else 0

    @model_validator(mode="before")
    @classmethod
    def _mark_hidden_deployment(cls, row: Any) -> Any:
        is_hidden = isinstance(row, dict) and "prefill_tp" not in row
        return {**row, "is_deployment_hidden": True} if is_hidden else row


class PublishedEval(Published):
    prefill_tp: int
    task: str


class Availability(_Record):
    """A date on which a configuration has benchmark rows. Pending attempts are excluded."""

    model: str
    hardware: str
    framework: str
    precision: str
    isl: int | None  # `isl` and `osl` are None for the agentic workload
    osl: int | None
    date: Day


def get_availability_key(row: Availability | PublishedPoint) -> tuple[object, ...]:
    """Return a key that is equal for a benchmark row and the availability entry that covers it."""
    return row.model, row.hardware, row.framework, row.precision, row.isl, row.osl, row.date


class RegisteredRun(_Record):
    github_run_id: int
    run_attempt: int | None = None


class StoredChangelog(_Record):
    """Names an ingest's source run and merge commit. It is written even if no row was."""

    source_run_id: int = Field(validation_alias="workflow_run_id")
    head_ref: str | None = None
    append_only: bool | None = None


class RunConfig(_Record):
    """At least one benchmark row of this run was stored."""

    github_run_id: int
    run_started_at: Moment | None = None
    head_sha: str | None = None


class DayInfo(_Record):
    runs: tuple[RegisteredRun, ...]
    changelogs: tuple[StoredChangelog, ...] = ()
    run_configs: tuple[RunConfig, ...] = Field((), validation_alias="runConfigs")

    def commit_tested_by(self, run_id: int) -> str:
        """Empty unless the run has a benchmark row under this day."""
        return next((c.head_sha or "" for c in self.run_configs if c.github_run_id == run_id), "")


class _DatedDayInfo(DayInfo):
    date: Day


class _DayRange(_Record):
    dates: tuple[_DatedDayInfo, ...]


class VideoBundle(_Record):
    """An artifact of a run, as the app lists it."""

    name: str
    stored: bool = False


class _VideoRun(_Record):
    artifacts: list[VideoBundle]


class Dashboard:
    def __init__(self, transport: Transport) -> None:
        """The transport's base URL is the API's, and it carries no token."""
        self._transport = transport

    def workflow_info(self, day: date) -> DayInfo:
        """What is stored under one UTC day."""
        return self._get("/workflow-info", {"date": day.isoformat()}, DayInfo)

    def get_changelog_days(self, first_day: date, last_day: date) -> dict[date, DayInfo]:
        """Return the days of an inclusive range that have a changelog entry."""
        params = {"from": first_day.isoformat(), "to": last_day.isoformat()}
        day_range = self._get("/workflow-info/changelogs", params, _DayRange)
        return {day_info.date: day_info for day_info in day_range.dates}

    def benchmarks(self, model: str, as_of: date | None = None) -> list[PublishedPoint]:
        """The curves that the dashboard shows for a model's key or name, now or on a past day."""
        return self._points(model, {"date": as_of.isoformat()} if as_of else {})

    def benchmarks_of_run(
        self, model: str, run_id: int, attempt: int | None = None
    ) -> list[PublishedPoint]:
        """Return the rows of `run_id` without those that it inherits."""
        points = self._points(model, {"runId": run_id, "exactRun": "true"})
        return [point for point in points if point.is_from(run_id, attempt)]

    def history(self, model: str, lengths: tuple[int, int] | None) -> list[PublishedPoint]:
        """The points of all stored runs at these lengths. Without lengths, the agentic ones."""
        fixed = dict(zip(("isl", "osl"), lengths or (), strict=False))
        agentic = {"benchmarkType": "agentic_traces"}
        return self._points(model, fixed or agentic, "/benchmarks/history")

    def evaluations(self) -> list[PublishedEval]:
        return self._get("/evaluations", {}, list[PublishedEval])

    def list_availability(self) -> list[Availability]:
        return self._get("/availability", {}, list[Availability])

    def get_trace_availability(self, row_ids: Sequence[int]) -> dict[int, bool]:
        """Return whether each row has a trace, for 1 to `MAX_IDS_PER_REQUEST` `row_ids`."""
        params = {"ids": ",".join(map(str, row_ids))}
        has_trace = self._get("/trace-availability", params, dict[int, bool])
        return {row_id: has_trace.get(row_id, False) for row_id in row_ids}

    def videos_of_run(self, run_id: int) -> list[VideoBundle]:
        """Asks the video API, which lies beside the versioned one."""
        return self._get("/../video-runs", {"run": run_id}, _VideoRun).artifacts

    def _points(
        self, model: str, params: Params, path: str = "/benchmarks"
    ) -> list[PublishedPoint]:
        try:
            return self._get(path, {"model": model, **params}, list[PublishedPoint])
        except Refused as refusal:
            if (refusal.status, refusal.reason) != (400, UNKNOWN_MODEL_ERROR):
                raise
            raise UnknownModel(
                f"the dashboard has no model called {model}; correct it in the setting model_names"
            ) from None

    def _get(self, path: str, params: Params, shape: type[T]) -> T:
        try:
            return cast(T, _adapter(shape).validate_python(self._transport.get_json(path, params)))
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"])) or "its top"
            cause = f"at {where}, {first['msg']}"
            raise Failure(f"the dashboard's reply for {path} is not understood: {cause}") from None


_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)
