import json
from copy import deepcopy
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reingest.collectivex.files import File, files_in
from reingest.collectivex.validation import Validator, ValidResults
from reingest.limits import MIB
from reingest.sandbox.stories.collectivex import cases_file, ep_case, measure, path_of, swap_case

MORI, RANDOM, OTHER = ep_case("mi300x", "mori"), swap_case("mi300x"), swap_case("mi300x", "other")
EP, SWAP, CASES = path_of(MORI), path_of(RANDOM), "cases.json"
GONE = object()
KV_SUITE = (EP, "identity.case_factors.case.suite", "kv-transfer")
FAILED = (EP, "outcome.status", "failed")


def folder(*edits):
    """An edit is a path and its content, or a path, a dotted field and its value."""
    sound = {CASES: cases_file(MORI, RANDOM, OTHER), EP: measure(MORI), SWAP: measure(RANDOM)}
    return edited(sound, edits)


def edited(contents, edits):
    contents = deepcopy(contents)
    for path, *field, value in edits:
        parent, keys = contents, [path, *(field[0].split(".") if field else [])]
        *way, last = [int(key) if key.isdecimal() else key for key in keys]
        for key in way:
            parent = parent[key]
        if value is GONE:
            del parent[last]
        else:
            parent[last] = value
    return [file(path, content) for path, content in contents.items()]


def file(path, content):
    data = content if isinstance(content, bytes) else json.dumps(content).encode()
    return File(path, len(data), "", lambda: data)


def counts(*edits):
    return Validator().validate(folder(*edits)).counts


def with_note(literal):
    return json.dumps(measure(MORI)).encode()[:-1] + b', "note": ' + literal + b"}"


INVALID = [
    ("C1", EP, [(EP, "padding", "x" * 4 * MIB)]),
    ("C1", CASES, [(CASES, "padding", "x" * 4 * MIB)]),
    ("C3", CASES, [(CASES, GONE)]),
    ("C4", CASES, [(CASES, b"")]),
    ("C4", EP, [(EP, with_note(b"NaN"))]),
    ("C4", EP, [(EP, with_note(b"-Infinity"))]),
    ("C4", EP, [(EP, with_note(b'"\xe9"'))]),
    ("C4", EP, [(EP, with_note(b"[" * 100 + b"]" * 100))]),
    ("C4", EP, [(EP, b"[" * 100_000)]),
    ("C4", EP, [(EP, json.dumps(measure(MORI)).encode("utf-16-le"))]),
    *[("C5", CASES, [(CASES, "version", bad)]) for bad in (0, "1", True, 1.5, 2**53, GONE)],
    ("C5", CASES, [(CASES, "requested_cases", {})]),
    ("C5", CASES, [(CASES, [])]),
    ("C6", "top.json", [("top.json", measure(MORI))]),
    ("C6", f"old/{EP}", [(f"old/{EP}", measure(MORI))]),
    ("C7", EP, [(EP, "record_type", "samples")]),
    ("C7", EP, [(EP, None)]),
    ("C8", EP, [(EP, "identity.case_id", "another")]),
    ("C8", EP, [(EP, "identity.case_factors.sku", "b200")]),
    ("C8", SWAP, [(SWAP, "runtime.sku", GONE)]),
    ("C9", EP, [(CASES, "requested_cases.0.disposition", "unsupported")]),
    ("C9", SWAP, [(CASES, "requested_cases.1.sku", "b200")]),
    *[("C10", EP, [(EP, "provenance.source_sha", s)]) for s in ("A" * 40, "a" * 40 + "\n", None)],
    ("C10", SWAP, [(SWAP, "runtime.source_sha", "abc1234")]),
    *[("C11", EP, [(EP, "provenance.source_dirty", bad)]) for bad in (True, 0, None, GONE)],
    ("C11", SWAP, [(SWAP, "runtime.source_dirty", "false")]),
    *[("C12", EP, [(EP, "version", bad)]) for bad in (2, "1", True, GONE)],
    *[("C13", EP, [(EP, "note", [{"a": bad}])]) for bad in ("tcp://10.0.0.1:80", "v999.2.3.4")],
    ("C13", EP, [(EP, with_note(rb'"10\u002e0.0.1"'))]),
    *[("C14", SWAP, [(SWAP, f"cases.0.{key}", 1)]) for key in ("host", "SLURM_NODELIST")],
    ("C15", CASES, [(CASES, "requested_cases.2", None)]),
    ("C15", CASES, [(CASES, "requested_cases.2.case", "swap")]),
    ("C15", CASES, [(CASES, "requested_cases.0.case.ladder", [128])]),
    (
        "C15",
        CASES,
        [
            (
                CASES,
                "requested_cases.2",
                ep_case("a", "b") | {"disposition": "unsupported", "reason": 7},
            )
        ],
    ),
    ("C16", EP, [(EP, "measurement", GONE)]),
    ("C16", EP, [(EP, "runtime.vendor", None)]),
    ("C17", EP, [(EP, "outcome", GONE)]),
    ("C17", EP, [FAILED, (EP, "outcome.reasons", [{"code": 1}])]),
    ("C18", EP, [(EP, "identity.case_factors.case", GONE)]),
    ("C18", EP, [(EP, "implementation", None)]),
    ("C18", EP, [KV_SUITE, (EP, "measurement.rows.1", None)]),
    ("C18", EP, [(EP, "measurement.rows.1.components", GONE)]),
    ("C18", EP, [(EP, "measurement.rows.1.byte_provenance", None)]),
    *[("C19", SWAP, [(SWAP, name, "other")]) for name in ("operation", "timing", "warmup")],
    ("C19", SWAP, [(SWAP, "cases", [])]),
    ("C19", SWAP, [(SWAP, "warmup", -1)]),
    ("C20", SWAP, [(SWAP, "runtime.device", None)]),
    ("C20", SWAP, [(CASES, "requested_cases.1.case.suite", "kv-transfer")]),
    *[
        ("C21", SWAP, [(SWAP, f"cases.1.{name}", bad)])
        for name, bad in {
            "direction": "h2h",
            "layout": ["random"],
            "block_bytes": 0,
            "num_blocks": True,
            "payload_bytes": 1,
            "seed": 0.5,
            "correctness_passed": 1,
        }.items()
    ],
    *[("C22", SWAP, [(SWAP, "cases.0.latency.percentiles_us.p50", p)]) for p in (0, 1e6, None)],
    ("C22", SWAP, [(SWAP, "cases.0.latency.sample_count", 19)]),
    ("C23", SWAP, [(SWAP, "cases.1.direction", "h2d")]),
    ("C23", SWAP, [(path_of(OTHER), measure(RANDOM) | {"case_id": OTHER["case"]["case_id"]})]),
    *[("UNSTORABLE", EP, [(EP, with_note(bad))]) for bad in (rb'"\u0000"', rb'"\ud800"', b"1e999")],
    ("UNSTORABLE", CASES, [(CASES, "a\0b", 1)]),
]
RULE_IDS = {
    "C1": "file-too-large",
    "C2": "results-too-large",
    "C3": "cases-missing",
    "C4": "not-json",
    "C5": "cases-malformed",
    "C6": "misplaced-file",
    "C7": "unknown-document",
    "C8": "misnamed-file",
    "C9": "case-not-requested",
    "C10": "bad-source-sha",
    "C11": "dirty-source",
    "C12": "version-mismatch",
    "C13": "ip-address",
    "C14": "host-key",
    "C15": "bad-case-entry",
    "C16": "bad-attempt",
    "C17": "bad-outcome",
    "C18": "bad-measurement",
    "C19": "bad-swap-method",
    "C20": "bad-swap-runtime",
    "C21": "bad-swap-row",
    "C22": "bad-swap-latency",
    "C23": "repeated-swap-row",
    "UNSTORABLE": "unstorable-value",
}


@pytest.mark.parametrize(("rule", "path", "edits"), INVALID, ids=[row[0] for row in INVALID])
def test_a_broken_rule_is_the_only_finding_and_names_its_file(rule, path, edits):
    [finding] = Validator().validate(folder(*edits))
    assert finding.id == RULE_IDS[rule]
    assert finding.message.startswith(f"{path} ")


def test_too_much_in_all_is_refused_without_reading_anything():
    files = [File(f"a/{n}.json", 4 * MIB, "", pytest.fail) for n in range(65)]
    assert [finding.id for finding in Validator().validate(files)] == ["results-too-large"]


def test_every_rule_has_an_example():
    assert {row[0] for row in INVALID} | {"C2"} == {*(f"C{n}" for n in range(1, 24)), "UNSTORABLE"}


@pytest.mark.parametrize(
    "edits",
    [
        [
            (
                EP,
                b"\xef\xbb\xbf"
                + json.dumps(measure(MORI), indent=1).replace("\n", "\r\n").encode(),
            )
        ],
        [(CASES, "version", 1.0), (SWAP, "iterations", 20.0), (SWAP, "warmup", 0)],
        [(EP, "note", ["1.2.3.4.5", "1234.1.1.1", "\u0661.\u0662.\u0663.\u0664", "\U0001f600"])],
        [(EP, "note", {"10.0.0.1": 1, "host_memory": 1}), (CASES, "host", "10.0.0.1")],
        [(EP, "runtime.vendor", "other"), (EP, "outcome", GONE)],
        [FAILED, (EP, "outcome.reasons", GONE), (EP, "measurement.rows", [None])],
        [KV_SUITE, (EP, "implementation", GONE), (EP, "measurement.rows", [{}])],
        [(EP, "measurement.rows", [{"components": {}, "wire_byte_provenance": {}}])],
    ],
)
def test_what_only_looks_wrong_passes(edits):
    assert isinstance(Validator().validate(folder(*edits)), ValidResults)


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("archived-cases.json", cases_file(MORI)),
        ("archived-cases.json", b" " * (4 * MIB + 1)),
        ("notes.json", b"{"),
        ("mi300x/logs/trace.json", {"host": "10.0.0.1"}),
        (".shards/shard.json", measure(MORI)),
        ("mi300x/.partial.json", measure(MORI)),
    ],
    ids=["archived", "oversized", "top-level", "nested", "hidden-directory", "hidden-file"],
)
def test_validate_skips_files_that_the_app_does_not_read(path, content):
    results = Validator().validate(folder((path, content)))
    assert [document.path for document in results.documents] == sorted([EP, SWAP])


def test_all_failures_are_reported_and_no_address_is_repeated():
    findings = Validator().validate(
        folder(
            (EP, "runtime.master_addr", "10.1.2.3"),
            (EP, "version", 2),
            (SWAP, "cases.2.seed", None),
            ("mi300x/notes.json", b"{"),
        )
    )
    assert {
        (f.id, f.message.split()[0], *f.evidence[:1]) for f in findings if f.id != "not-json"
    } == {
        ("ip-address", EP, "at runtime.master_addr"),
        ("host-key", EP, "at runtime.master_addr"),
        ("version-mismatch", EP, "version must be 1"),
        ("bad-swap-row", SWAP, "cases[2].seed must be an integer"),
    }
    assert [f.message.split()[0] for f in findings if f.id == "not-json"] == ["mi300x/notes.json"]
    assert "10.1.2.3" not in repr(findings)


def fields_of(value, place=()):
    children = value.items() if isinstance(value, dict) else enumerate(value)
    for key, child in children:
        yield ".".join(map(str, (*place, key)))
        if isinstance(child, dict | list):
            yield from fields_of(child, (*place, key))


@given(
    st.sampled_from([(f.path, at) for f in folder() for at in fields_of(json.loads(f.read()))]),
    st.sampled_from([GONE, None, True, 0, -1.5, 10**400, "", "x", [], [None], [[]], {}]),
)
def test_any_value_anywhere_gives_a_verdict(place, value):
    verdict = Validator().validate(folder((*place, value)))
    assert isinstance(verdict, ValidResults) or {finding.level for finding in verdict} == {"stop"}


def test_a_blob_is_read_once_but_judged_against_each_cases_file():
    validator = Validator()
    first = [replace(each, blob=each.path) for each in folder()]
    validator.validate(first)
    unread = [replace(each, read=pytest.fail) for each in first]
    assert isinstance(validator.validate(unread), ValidResults)
    [finding] = validator.validate([file(CASES, cases_file(MORI)), *unread[1:]])
    assert finding.id == "case-not-requested"


def test_the_counts_of_a_sound_folder():
    assert counts() == {
        "run_attempt": 1,
        "conclusion": "success",
        "covered_skus": ["mi300x"],
        "requested_cases": 3,
        "measured_cases": 2,
        "requested_points": 7,
        "terminal_points": 7,
        "terminal_counts": {"measured": 2, "unsupported": 0, "failed": 0},
        "swap_cases": {"requested": 2, "measured": 1},
        "kv_cases": {"requested": 0, "measured": 0},
    }


@pytest.mark.parametrize(
    ("ladder", "requested", "terminal"),
    [
        ("128 192 4096", 3, 2),  # a gap is pending; above the largest row is past capacity
        ("128 128", 2, 2),
        ("1.28e2 0x80 +128.0 1_28 -1 0 1.5 many", 3, 3),
        ("", 1, 0),  # its one point is `ep`
    ],
)
def test_points_follow_the_requested_ladder(ladder, requested, terminal):
    found = counts((CASES, "requested_cases.0.case.ladder", ladder), (SWAP, GONE))
    assert (found["requested_points"], found["terminal_points"]) == (requested, terminal)


@pytest.mark.parametrize(
    ("edit", "cases", "points", "outcomes"),
    [
        ((EP, "outcome.status", "diagnostic"), 3, 4, (0, 0, 1)),
        ((EP, "outcome.status", ["novel"]), 3, 4, (0, 0, 1)),
        ((EP, "outcome.status", "unsupported"), 3, 4, (0, 1, 0)),
        ((EP, "outcome.status", "pending"), 3, 0, (0, 0, 0)),
        ((EP, "runtime.vendor", " NVIDIA "), 3, 4, (1, 0, 0)),
        ((EP, "runtime.vendor", "other"), 2, 0, (0, 0, 0)),
        ((EP, "measurement.rows", []), 3, 0, (1, 0, 0)),
        ((CASES, "requested_cases.2", {"sku": "b200", "case": {}}), 2, 4, (1, 0, 0)),
    ],
)
def test_outcomes_are_counted(edit, cases, points, outcomes):
    found = counts(edit, (SWAP, GONE))
    assert (found["requested_cases"], found["terminal_points"]) == (cases, points)
    assert tuple(found["terminal_counts"].values()) == outcomes


def test_a_kv_case_has_no_points():
    found = counts(KV_SUITE, (CASES, "requested_cases.0.case.suite", "kv-transfer"), (SWAP, GONE))
    assert (found["kv_cases"], found["requested_points"]) == ({"requested": 1, "measured": 1}, 0)


def test_a_success_in_one_pool_answers_the_same_case_id_in_another():
    twin = MORI | {"sku": "b200"}
    failure = measure(twin) | {"outcome": {"status": "failed"}}
    found = counts((CASES, "requested_cases.2", twin), (path_of(twin), failure), (SWAP, GONE))
    assert (found["measured_cases"], found["covered_skus"]) == (2, ["b200", "mi300x"])


def test_the_real_samples_and_their_variants(reference_data):
    expected = json.loads((reference_data / "collectivex/expected.json").read_text())
    samples = files_in(reference_data / "collectivex/results")
    contents = {each.path: json.loads(each.read()) for each in samples}
    for variant in [expected | {"set": [], "remove": [], "stored": True}, *expected["variants"]]:
        edits = [(e["file"], e["field"], e["value"]) for e in variant["set"]]
        edits += [(path, GONE) for path in variant["remove"]]
        results = Validator().validate(edited(contents, edits))
        of_commit = {key: expected["summary"][key] for key in ("run_id", "generated_at")}
        assert results.counts | of_commit == variant["summary"]
        assert results.measures_anything == variant["stored"]
