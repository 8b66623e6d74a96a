"""What tells one measured point from another. Rows and planned points are joined on it."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from reingest.errors import Unreadable

if TYPE_CHECKING:  # `check artifacts` has no use for git
    from reingest.upstream.matrix.jobs import Point

Raw = Mapping[str, Any]


class Malformed(Exception):
    """A field of a row is missing or has the wrong type."""


class Workers(NamedTuple):
    tp: int
    ep: int = 1
    dp_attention: bool = False
    pp: int = 1
    dcp: int = 1
    pcp: int = 1
    number: int = 1

    def __str__(self) -> str:
        sizes = {"ep": self.ep, "pp": self.pp, "dcp": self.dcp, "pcp": self.pcp}
        parts = [f"tp{self.tp}", *(f"{name}{size}" for name, size in sizes.items() if size > 1)]
        return "-".join(parts + ["dpa"] * self.dp_attention)


class Identity(NamedTuple):
    """Text is in lower case, and otherwise as the sweep wrote it."""

    model: str
    hardware: str
    framework: str
    precision: str
    spec: str
    lengths: tuple[int, int] | None
    """Input and output tokens. None for an agentic point."""
    multinode: bool
    prefill: Workers
    """The only workers, unless there are decode workers too."""
    decode: Workers | None
    offload: str
    conc: int

    @property
    def agentic(self) -> bool:
        return self.lengths is None

    @property
    def placement(self) -> str:
        """Where the point lies within its config, such as `tp8-ep8 conc 64`."""
        topology = f"{self.prefill.number}x{self.prefill}" if self.multinode else str(self.prefill)
        decode = f"+{self.decode.number}x{self.decode}" if self.decode else ""
        extras = "".join(f" {extra}" for extra in (self.spec, self.offload) if extra != "none")
        return f"{topology}{decode}{extras} conc {self.conc}"

    def coarse(self) -> "Identity":
        """Without the sizes that the eval collector and the dashboard do not keep."""
        return self._replace(
            prefill=self.prefill._replace(pp=1, dcp=1, pcp=1),
            decode=self.decode and self.decode._replace(pp=1, dcp=1, pcp=1),
        )

    def __str__(self) -> str:
        config = f"{self.model} {self.precision} {self.hardware} {self.framework}"
        return f"{config} {workload(self.lengths)} {self.placement}"


def workload(lengths: tuple[int, int] | None) -> str:
    if lengths is None:
        return "agentic"
    return "/".join(f"{n // 1024}k" if n and n % 1024 == 0 else str(n) for n in lengths)


def of_row(row: Raw) -> Identity:
    if str(row.get("scenario_type")).startswith("agentic"):
        return _identity(row, None, integer(row, "users" if row.get("users") else "conc"))
    return _identity(row, (integer(row, "isl"), integer(row, "osl")), integer(row, "conc"))


def of_eval(row: Raw, conc: int) -> Identity:
    lengths = integer(row, "isl", 8192), integer(row, "osl", 1024)
    return _identity(row, lengths, conc)._replace(offload="none")


def of_point(point: "Point") -> Identity:
    """The identity of the row that the point's job writes."""
    row = {**_as_row(point.fields), "is_multinode": point.multinode, "hw": point.fields["runner"]}
    for role, workers in (("prefill_", point.prefill), ("decode_", point.decode)):
        row |= _as_row(workers or {}, role)
    lengths = None if point.agentic else (point.fields["isl"], point.fields["osl"])
    try:
        return _identity(row, lengths, point.conc)
    except Malformed as error:
        raise Unreadable(f"in config {point.key}, {error}") from None


def flag(value: Any) -> bool:
    return str(value).lower() == "true"


def integer(row: Raw, name: str, default: int | None = None) -> int:
    value: Any = row.get(name)
    if type(value) is int:
        return value
    try:
        return int(default if value in (None, "") else value)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        raise Malformed(f"{name} is not a whole number") from None


def text(row: Raw, name: str, default: str = "") -> str:
    value = row.get(name) or default
    if not value or not isinstance(value, str):
        raise Malformed(f"{name} is missing, or is not text")
    return value.lower()


def _as_row(fields: Raw, role: str = "") -> dict[str, Any]:
    renamed = {"dp-attn": "dp_attention", "num-worker": "num_workers"}
    return {role + renamed.get(k, str(k).replace("-", "_")): v for k, v in fields.items()}


def _identity(row: Raw, lengths: tuple[int, int] | None, conc: int) -> Identity:
    multinode = flag(row.get("is_multinode"))
    decodes = multinode and integer(row, "decode_num_workers", 0) and integer(row, "decode_tp", 0)
    return Identity(
        model=text(row, "model_prefix" if row.get("model_prefix") else "infmax_model_prefix"),
        hardware=text(row, "hw"),
        framework=text(row, "framework"),
        precision=text(row, "precision"),
        spec=text(row, "spec_decoding", "none"),
        lengths=lengths,
        multinode=multinode,
        prefill=_workers(row, "prefill_" if multinode else ""),
        decode=_workers(row, "decode_") if decodes else None,
        offload=_offload(row),
        conc=conc,
    )


def _workers(row: Raw, role: str) -> Workers:
    return Workers(
        tp=integer(row, f"{role}tp"),
        ep=integer(row, f"{role}ep", 1),
        dp_attention=flag(row.get(f"{role}dp_attention")),
        pp=integer(row, f"{role}pp", 1),
        dcp=integer(row, f"{role}dcp_size", 1),
        pcp=integer(row, f"{role}pcp_size", 1),
        number=integer(row, f"{role}num_workers", 1) if role else 1,
    )


def _offload(row: Raw) -> str:
    tier = text(row, "kv_offloading", "none")
    if tier == "none":
        return text(row, "offloading", "none")  # the older spelling
    backend = row.get("kv_offload_backend")
    name = backend.get("name") if isinstance(backend, dict) else backend
    return f"{tier}-{name}".lower() if name else tier
