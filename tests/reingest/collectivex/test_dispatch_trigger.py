import pytest

from reingest.upstream.collectivex_workflow import is_triggered_by_event


@pytest.mark.parametrize(
    ("workflow_source", "expected"),
    [
        ("on: {repository_dispatch: {types: [other, ingest-collectivex]}}", True),
        ("on: {repository_dispatch: {types: ingest-collectivex}}", True),
        ('"on": {repository_dispatch: }', True),
        ("on: [push, repository_dispatch]", True),
        ("on: repository_dispatch", True),
        ("on: {repository_dispatch: {types: ingest-collectivex-v2}}", False),
        ("on: {workflow_dispatch: }\nrun: src/ingest-collectivex.ts # repository_dispatch", False),
        ("", False),
    ],
)
def test_is_triggered_by_event_reads_each_trigger_syntax(workflow_source, expected):
    assert is_triggered_by_event(workflow_source.encode()) is expected
