from datetime import UTC, datetime

import pytest

from reingest.github.models import Artifact
from reingest.sources.attempts import select_uploads

START_TIMES = [datetime(2027, 1, 1, hour, tzinfo=UTC) for hour in (10, 20)]
UPLOAD_HOURS = [
    ("results_bmk", 9),
    ("bmk_agentic_a", 1),
    ("agentic_a", 1),
    ("bmk_agentic_b", 2),
    ("agentic_b", 2),
    ("bmk_agentic_b", 10),  # in the first second of attempt 2, and without its traces
    ("bmk_agentic_b", 21),
    ("agentic_b", 21),
]


@pytest.mark.parametrize(
    ("attempt", "expected_indexes"),
    [(1, [0, 1, 2, 3, 4]), (2, [0, 1, 2, 3, 5]), (3, [0, 1, 2, 3, 5, 6, 7])],
)
def test_select_uploads_never_pairs_rows_with_another_attempts_traces(attempt, expected_indexes):
    artifacts = [
        Artifact(
            id=index,
            name=name,
            size_in_bytes=1,
            expired=False,
            created_at=datetime(2027, 1, 1, hour, tzinfo=UTC),
            expires_at=None,
        )
        for index, (name, hour) in enumerate(UPLOAD_HOURS)
    ]
    selected = select_uploads(artifacts, START_TIMES, attempt)
    assert [artifact.id for artifact in selected] == expected_indexes
