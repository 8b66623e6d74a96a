"""The expected values follow GitHub's documentation of expressions."""

import pytest

from reingest.sandbox.conformance.runner.expressions import (
    Scope,
    WorkflowError,
    evaluate_condition,
    evaluate_expression,
    render_template,
)

CONTEXTS = {
    "needs": {"build-job": {"outputs": {"sizes": '{"1k": [], "8k": [4, 8]}'}}},
    "github": {"labels": [{"name": "Bug"}, {"name": "help wanted"}, {}], "number": 7},
}


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("'It''s'", "It's"),
        ("-9.5", -9.5),
        ("null", None),
        ("GITHUB.Number", 7),
        ("github['number']", 7),
        ("github.labels[1].name", "help wanted"),
        ("github.labels[9].name", None),
        ("github.missing.property", None),
        ("github.labels.*.name", ["Bug", "help wanted"]),
        ("'ABC' == 'abc'", True),
        ("'7' == github.number", True),
        ("null == ''", True),
        ("'true' == true", False),
        ("'text' != 0", True),
        ("github.number >= 7 && github.number < 8", True),
        ("true || false && false", True),
        ("(true || false) && false", False),
        ("!'text' == false", True),
        ("'' || 'default'", "default"),
        ("0 && 'unreached'", 0),
        ("false && fromJSON('invalid')", False),
        ("fromJSON('[]') && 'arrays are truthy'", "arrays are truthy"),
        ("contains(github.labels.*.name, 'bug')", True),
        ("contains(github.labels.*.name, 'help')", False),
        ("contains('Help wanted', 'help')", True),
        ("startsWith('Hello', 'he') && endsWith('Hello', 'LO')", True),
        ("format('{{{0}}}/{1}', 'a', true)", "{a}/true"),
        ("join(fromJson(needs.build-job.outputs.sizes)['8k'], ' ')", "4 8"),
        ("toJson(fromJson(needs.build-job.outputs.sizes)['1k'])", "[]"),
        ("toJSON(github.missing)", "null"),
    ],
)
def test_evaluate_expression(source, expected):
    value = evaluate_expression(source, Scope(CONTEXTS))
    assert value == expected
    assert isinstance(value, type(expected))


@pytest.mark.parametrize(
    ("condition", "statuses"),
    [
        (None, {"success"}),
        (False, set()),
        ("github.number == 7", {"success"}),
        ("false || true", {"success"}),
        ("${{ always() }}\n", {"success", "failure", "skipped"}),
        ("${{ !cancelled() && github.number == 7 }}", {"success", "failure", "skipped"}),
        ("failure()", {"failure"}),
    ],
)
def test_condition_requires_success_without_status_function(condition, statuses):
    for status in ("success", "failure", "skipped"):
        assert evaluate_condition(condition, Scope(CONTEXTS, status)) == (status in statuses)


def test_render_template_converts_values_to_strings():
    template = "${{ github.number }} ${{ 1 == 1 }} [${{ github.missing }}] ${{ '}}' }} ${HOME}"
    assert render_template(template, Scope(CONTEXTS)) == "7 true [] }} ${HOME}"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("hashFiles('*')", "unsupported function hashfiles"),
        ("(true", "unexpected end"),
        ("contains('a', ", "unexpected end"),
        ("1 + 1", r"unexpected \+"),
        ("fromJSON('')", "not JSON"),
    ],
)
def test_invalid_expression_raises(source, message):
    with pytest.raises(WorkflowError, match=message):
        evaluate_expression(source, Scope(CONTEXTS))
