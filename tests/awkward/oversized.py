"""Inputs past a limit, or made to be slow. Each is built and read inside a capped process."""

import io
import os
import zipfile
from pathlib import Path
from types import SimpleNamespace

from reingest import limits, text
from reingest.documents.json import load_json
from reingest.documents.yaml import load_yaml
from reingest.results.artifacts import read_zip
from reingest.upstream.changelog.append import append, damage
from reingest.upstream.changelog.entries import split
from reingest.upstream.changelog.scope import compare

MIB = limits.MIB


def entries(numbers, description="Update"):
    entry = '- config-keys: [k{0}]\n  description: ["{1}"]\n  pr-link: https://x/a/b/pull/{0}\n\n'
    return "".join(entry.format(number, description) for number in numbers).encode()


def aliases(levels, copies, leaf="x"):
    lines = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * copies)}]" for n in range(1, levels + 1)]
    return "\n".join([f"a0: &a0 {leaf}", *lines]).encode()


def zip_of(members, megabytes_each):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for number in range(members):
            with archive.open(f"{number}.json", "w") as member:
                for _ in range(megabytes_each):
                    member.write(b" " * MIB)
    return buffer.getvalue()


PAST_A_LIMIT = {
    "JSON size": (lambda: load_json(b" " * (limits.JSON_BYTES + 1), "it"), "limit of 64 MiB"),
    "JSON depth": (lambda: load_json(b"[" * MIB, "it"), "limit of 64 levels"),
    "JSON values": (lambda: load_json(b"[" + b"{}," * 20 * MIB, "it"), "3,000,000 values"),
    "YAML size": (lambda: load_yaml(b"#" * (limits.YAML_BYTES + 1), "it"), "limit of 16 MiB"),
    "YAML depth": (lambda: load_yaml(b"- " * MIB, "it"), "limit of 64 levels"),
    "YAML values": (lambda: load_yaml(b"- 1\n" * 3 * MIB, "it"), "500,000 values"),
    "YAML number": (lambda: load_yaml(b"1" + b":1" * MIB, "it"), "a number is too long"),
    "aliases of aliases": (lambda: load_yaml(aliases(30, 9), "it"), "500,000 values"),
    "aliases of a long text": (lambda: load_yaml(aliases(3, 9, "x" * MIB), "it"), "16 MiB"),
    "depth by aliases": (lambda: load_yaml(aliases(900, 1), "it"), "limit of 64 levels"),
    "an alias of itself": (lambda: load_yaml(b"&a [*a]", "it"), "500,000 values"),
    "changelog size": (lambda: compare(b"", b"#" * 17 * MIB, 1).reason, "limit of 16 MiB"),
    "changelog entries": (lambda: compare(b"", b"-\n" * 8 * MIB, 1).reason, "50,000 entries"),
    "zip entries": (lambda: read_zip("bmk_a", zip_of(20_001, 0)), "20,000 entries"),
    "zip member": (lambda: read_zip("bmk_a", zip_of(1, 65)), "0.json is larger"),
    "zip members": (lambda: read_zip("bmk_a", zip_of(10, 7)), "unpacked, bmk_a is larger"),
}


def past_a_limit(name):
    return PAST_A_LIMIT[name][0]()


def rewritten_changelog():
    """Each entry is reworded, and their order is turned round."""
    before, after = entries(range(10_000)), entries(range(10_000, -1, -1), "Reworded")
    added = compare(before, after, 10_000).entries
    return [each.keys for each in added], damage(append(after, added, "XXX"))


def repetitive_text():
    """Every reader and writer of other people's text, on runs of what its patterns look for."""
    from reingest.collectivex import cases
    from reingest.curves import corrections
    from reingest.ingest import app_runs
    from reingest.merges.merge import Merge
    from reingest.upstream.generations import PUSH_SWEEP
    from reingest.upstream.pins import requested_pins

    job = SimpleNamespace(name="setup", conclusion="failure", steps=[])
    units = ["\n", " ", " \n", "1", "a", ":", "`", "[]", "a(): ", '",', "(#1", "/use ", "2026-"]
    for unit in units:
        body = unit * (400_000 // len(unit)) + "!"
        for escape in (text.markdown, text.code_block, text.chat):
            escape(body)
        for newer in (True, False):
            comment = SimpleNamespace(id=1, created_at=1, body=body)
            requested_pins([comment], SimpleNamespace(understands_use=newer))
        PUSH_SWEEP.diagnose_run([job], lambda _, log=body: log, bool)
        merge = Merge.of(SimpleNamespace(message=body))
        assert not merge.is_revert
        assert not app_runs._SOURCE.search(body)
        assert not cases._DECIMAL.fullmatch(body)
        assert not corrections.listing(f"export const PURGED_RUNS\n{body}".encode(), 7)
        split(body.encode())
    return len(units)


def fetch(url, method):
    from reingest.clock import SystemClock
    from reingest.http.transport import Transport
    from reingest.pace import Pace

    transport = Transport(url, Pace(SystemClock(), patience=0))
    return list(transport.pages("/")) if method == "pages" else transport.get_json("/")


def plan(target):
    from reingest.recovery.context import RecoveryRequest
    from reingest.services import Services
    from reingest.settings import configure
    from tasks.planning import make_plan

    home = Path(os.environ["REINGEST_HOME"])
    with Services(*configure({}, os.environ, {}), home=home) as services:
        made = make_plan(services, RecoveryRequest(target, ""), frozenset())
    return made.outcome, made.findings, made.passed_over
