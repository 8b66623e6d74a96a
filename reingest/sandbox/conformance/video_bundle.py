"""The smallest synthetic video bundle that upstream's validator accepts."""

import json
from hashlib import sha256

from reingest.sandbox.github.runs import Run
from reingest.sandbox.wire import Json

CLIP = b"synthetic clip"
REQUEST = {"case_id": "case", "prompt": "A test pattern", "seed": 1}


def build_video_bundle(run: Run, row: Json) -> tuple[str, dict[str, bytes]]:
    """Return the artifact name and the files for the deployment `row` of the matrix of `run`."""
    name = f"h3-results-{run.id}-{run.attempt}-{row['recipe-fingerprint']}"
    attestation = {"valid": True, "runtime": row["framework"], "bundle_type": "h3_work_attestation"}
    evidence = {
        "run": _serialize(_build_run_record(row)),
        "receipt": _serialize({}),
        "power": _serialize({"valid": True}),
        "attestation": _serialize(attestation),
    }
    references = {
        kind: {"path": f"{kind}.json", "sha256": _hash(content)}
        for kind, content in evidence.items()
    }
    manifest = {"artifact_name": name, "run_id": run.id, "run_attempt": run.attempt}
    measurements = {
        "gpu_uuids": [f"GPU-{index}" for index in range(row["gpus"])],
        "cells": [references | {"concurrency": concurrency} for concurrency in row["conc-list"]],
    }
    files = {f"{kind}.json": content for kind, content in evidence.items()} | {
        "clip.mp4": CLIP,
        "manifest.json": _serialize(manifest | {"ci": {"head_sha": run.event.sha}}),
        "serving-smoke.json": _serialize(measurements),
    }
    checksums = "".join(f"{_hash(content)}  {path}\n" for path, content in files.items())
    return name, files | {"SHA256SUMS": checksums.encode()}


def _build_run_record(row: Json) -> Json:
    plan = {"model_id": row["model"], "repetitions": 1, "cases": [REQUEST]}
    record = REQUEST | {
        "phase": "measurement",
        "slot_id": "measurement-r001-c001",
        "repetition": 1,
        "status": "succeeded",
        "media": {"valid": True},
        "artifact_path": "clip.mp4",
        "sha256": _hash(CLIP),
    }
    return {
        "status": "complete",
        "plan": plan,
        "plan_sha256": _hash(_serialize(plan)),
        "configuration": {"runtime": row["framework"]},
        "summary": {"scheduled": 1, "valid": 1},
        "records": [record],
    }


def _serialize(document: Json) -> bytes:
    return json.dumps(document, sort_keys=True, separators=(",", ":")).encode()


def _hash(content: bytes) -> str:
    return sha256(content).hexdigest()
