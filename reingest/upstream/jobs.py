"""Telling GPU jobs from the rest of a run."""

import re
from collections.abc import Iterable

from reingest.github.models import Job

REUSE_GATE = "reuse-sweep-gate"
GATE_JOBS = ("check-changelog", REUSE_GATE)
SETUP_JOB = "setup"  # plans the GPU jobs

_GPU_JOB = re.compile(r"(canary|agentic|agentic eval|eval|video) /|(single|multi)-node ")
_GIVES_NO_POINTS = re.compile(r"(multi-node )?(agentic )?eval /|video /")
# `<matrix> / [background | ]<model> <precision> <runner> ...`. Older names have other prefixes
# that end in `|`: `klaud | ` and the priority, `p2.250 | `.
_HARDWARE = re.compile(
    r"[^/]*/[/ ]*(?:[^\s|]+ \| )*[^\s|]+ [^\s|]+ (?:cluster:)?([a-z0-9]{1,20})(?![^\s-])", re.I
)


def find_hardware(job_name: str) -> str | None:
    """Returns the GPU type of the runner that a GPU job's name states, in lower case."""
    match = _HARDWARE.match(job_name)
    return match[1].lower() if match else None


def is_gpu_job_name(name: str) -> bool:
    return _GPU_JOB.match(name) is not None


def gpu_jobs(jobs: Iterable[Job]) -> list[Job]:
    """Those that are queued for a GPU, or have had one."""
    return [job for job in jobs if is_gpu_job_name(job.name) and job.conclusion != "skipped"]


def throughput_jobs(jobs: Iterable[Job]) -> list[Job]:
    return [job for job in gpu_jobs(jobs) if not _GIVES_NO_POINTS.match(job.name)]
