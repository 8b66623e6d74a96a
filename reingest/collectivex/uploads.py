"""Guarding uploaded runs. They exist only in the database, and a higher run id hides them."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from reingest.collectivex.results import identity
from reingest.collectivex.store import StoredRun, Transaction
from reingest.collectivex.values import dig
from reingest.findings import Finding
from reingest.findings.collectivex import HIDES_UPLOAD


def check_upload_stays_visible(
    transaction: Transaction, latest: StoredRun | None, run_id: int, documents: Iterable[Any]
) -> list[Finding]:
    """Checks that a run which hides an upload has each of its results, the same or newer."""
    if latest is None or not latest.uploaded or latest.run_id > run_id:
        return []
    losses = _losses(list(transaction.documents(latest.run_id)), documents)
    if not losses:
        return []
    message = f"The dashboard would stop showing {latest}, which has results that git lacks."
    return [_hides_upload(message, losses)]


def check_removal_hides_no_upload(
    transaction: Transaction, removed: list[StoredRun]
) -> list[Finding]:
    """Checks that the run left on top lacks no result of an upload that a removed run had."""
    findings = []
    for version in sorted({run.version for run in removed}):
        left = list(transaction.shown(version, besides=[run.run_id for run in removed]))
        upload = next((run for run in left if run.uploaded), None)
        if upload is None or upload == left[0]:
            continue
        uploaded = list(transaction.documents(upload.run_id))
        losses = _losses(uploaded, transaction.documents(left[0].run_id))
        if any(
            set(losses).difference(_losses(uploaded, transaction.documents(run.run_id)))
            for run in removed
            if run.version == version and run.shown and run.run_id > upload.run_id
        ):
            message = (
                f"The dashboard would be left with {left[0]}, which lacks results of {upload}."
            )
            findings.append(_hides_upload(message, losses))
    return findings


def _hides_upload(message: str, losses: list[str]) -> Finding:
    return HIDES_UPLOAD(message, losses)


def _losses(uploaded: list[Any], documents: Iterable[Any]) -> list[str]:
    if not uploaded:
        return ["the upload has no documents to compare"]
    ours = {str(identity(document)): document for document in documents}
    return [loss for each in uploaded if (loss := _loss(each, ours.get(str(identity(each)))))]


def _loss(uploaded: Any, committed: Any) -> str | None:
    name = "{}/{}".format(*identity(uploaded))
    if committed is None:
        return f"{name} is only in the upload"
    if committed == uploaded or _is_newer(committed, uploaded):
        return None
    return f"{name} differs, and git's is not the newer one"


def _is_newer(one: Any, other: Any) -> bool:
    try:
        first, second = (datetime.fromisoformat(dig(d, "generated_at")) for d in (one, other))
        return first > second
    except (TypeError, ValueError):
        return False
