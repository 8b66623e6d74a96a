"""Downloading a run's result artifacts in parallel. Only the files that are read reach memory."""

import io
import zipfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from tempfile import SpooledTemporaryFile
from threading import Lock
from typing import IO

from reingest import limits
from reingest.errors import Unreadable
from reingest.findings import Halt, Outcome
from reingest.findings.results import ARTIFACT_UNREADABLE
from reingest.github.models import Artifact
from reingest.results.artifacts import Files, Holdings, Kind, kind_of, needs_download, read_zip
from reingest.results.inspection import Results, inspect
from reingest.results.job_copies import job_uploads_to_read
from reingest.services import Services
from reingest.sources.uploads import as_the_app_selects, oldest_first

PARALLEL_DOWNLOADS = 12  # GitHub allows 100 requests at once


def download_results(services: Services, artifacts: Iterable[Artifact]) -> Results:
    """Downloads the artifacts that can change the verdict on a run, and inspects them."""
    by_name = {each.name: each for each in oldest_first(as_the_app_selects(artifacts))}
    uploads, collector = list(by_name), _Collector(services)
    held = collector.holdings.artifacts
    held |= {name: {} for name in uploads if not needs_download(name)}
    always = [name for name in uploads if name not in held and kind_of(name) is not Kind.FIXED_JOB]
    with ThreadPoolExecutor(PARALLEL_DOWNLOADS) as pool:
        try:
            for names in chain([always], job_uploads_to_read(held, uploads, PARALLEL_DOWNLOADS)):
                list(pool.map(collector.fetch, [by_name[name] for name in names]))
        except Unreadable as fault:
            message = f"The run's results cannot be read: {fault}."
            finding = ARTIFACT_UNREADABLE(message, remedy="Use another run.")
            raise Halt(Outcome.STOPPED, finding) from None
        finally:
            pool.shutdown(cancel_futures=True)
    return inspect(held, uploads)


def count_uncached_downloads(services: Services, artifacts: Iterable[Artifact]) -> int:
    """Estimate the requests of `download_results`, which seldom needs a fixed-length job."""
    return sum(
        needs_download(artifact.name)
        and kind_of(artifact.name) is not Kind.FIXED_JOB
        and services.cache.get(_get_cache_key(services, artifact)) is None
        for artifact in as_the_app_selects(artifacts)
    )


def _get_cache_key(services: Services, artifact: Artifact) -> str:
    return f"{services.settings.api_url} {services.settings.repo} {artifact!r} zip"


class _Collector:
    """Collects the artifacts' files. It unpacks one archive at a time, to keep memory low."""

    def __init__(self, services: Services) -> None:
        self.holdings = Holdings()
        self._services = services
        self._actions = services.github.actions
        self._lock = Lock()

    def fetch(self, artifact: Artifact) -> None:
        """Downloads and unpacks an artifact.

        It never changes, so the files that are read are cached.
        """
        cache, key = self._services.cache, _get_cache_key(self._services, artifact)
        with self._lock:
            if kept := cache.get(key):
                self._unpack(artifact, kept)
                return
        with SpooledTemporaryFile(limits.MIB, dir=str(self._services.home)) as archive:
            self._actions.download(artifact, archive)
            with self._lock:
                cache.put(key, _zipped(self._unpack(artifact, archive)))

    def _unpack(self, artifact: Artifact, archive: bytes | IO[bytes]) -> Files:
        # The refusal of each download still under way would otherwise hold on to its files.
        self.holdings.refuse_overfull()
        files = read_zip(artifact.name, archive)
        self.holdings.add(artifact.name, files)
        return files


def _zipped(files: Files) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()
