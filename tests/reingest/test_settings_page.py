import re

from reingest.settings import Credentials, Settings
from tests.conftest import PROJECT

ROWS = dict(
    re.findall(r"(?m)^\| `([a-z0-9_]+)` \| (.*?) \|", (PROJECT / "docs/settings.md").read_text())
)


def test_every_field_is_listed_and_no_other():
    assert set(ROWS) == {*Settings.model_fields, *Credentials.model_fields}


def test_the_defaults_are_the_real_ones():
    for name, default in Settings():
        values = default if isinstance(default, list | dict) else [default]
        written = [
            str(value).lower() if isinstance(value, bool) else str(value) for value in values
        ]
        assert re.findall("`(.*?)`", ROWS[name]) == written, name
