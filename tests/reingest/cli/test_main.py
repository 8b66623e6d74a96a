import json

import pytest


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        (["plan", "2381", "--accept", "bogus"], 2, "bogus"),
        (["scan", "--days", "many"], 2, "many"),
        (["check", "scope"], 2, "Missing"),
    ],
)
def test_an_error_is_one_json_document_too(reingest, arguments, code, cause):
    done = reingest(*arguments, "--json")
    assert done.returncode == code
    assert cause in json.loads(done.stdout)["error"]["message"]
    assert cause in done.stderr
    assert reingest(*arguments).stdout == ""
