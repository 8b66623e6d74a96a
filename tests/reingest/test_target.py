import pytest
from hypothesis import given
from hypothesis import strategies as st

from reingest.errors import BadInput
from reingest.settings import Settings
from reingest.target import PrNumber, RunId, Sha, parse_pr, parse_run, parse_target

SETTINGS = Settings(repo="Lab/Bench", app_repo="Lab/App")
REPO = "https://github.com/Lab/Bench"
RUN, PR, SHA = RunId(29820102138), PrNumber(1234), Sha("843c6254f")
WRAPPINGS = [
    "{0}",
    "  {0}\r\n",
    "\ufeff{0}\u200b",
    "\u202a{0}\u00a0",
    "<{0}>",
    "`{0}`",
    "“{0}”",
    "**{0}**",
    "({0}).",
]
LINK_WRAPPINGS = ["[{0}]({0})", "[the run]({0})", "<{0}|{0}>", "See {0}, please!", "请看{0}。谢谢"]


@pytest.mark.parametrize(
    ("pasted", "target"),
    [
        ("1234", PR),
        ("#1234", PR),
        ("pr #1234", PR),
        ("PR1234", PR),
        ("＃１２３４", PR),
        ("lab/bench#1234", PR),
        ("github.com/Lab/Bench/pull/1234", PR),
        ("HTTPS://WWW.GitHub.com/lab/bench/pull/1234/", PR),
        (f"{REPO}/pull/1234.diff", PR),
        (f"{REPO}/pull/1234/commits/843c6254f", PR),
        (f"{REPO}/actions/runs/29820102138/job/5?pr=1234#step:3:1", RUN),
        ("843C6254F", SHA),
        ("Lab/Bench@843c6254f", SHA),
        (f"{REPO}/commit/843c6254f.patch", SHA),
        ("1" * 40, Sha("1" * 40)),
    ],
)
@pytest.mark.parametrize("wrapping", WRAPPINGS[:2])
def test_reads_what_people_paste(pasted, target, wrapping):
    assert parse_target(wrapping.format(pasted), SETTINGS) == target


@pytest.mark.parametrize(
    ("pasted", "cause"),
    [
        ("", "is not a run URL"),
        ("main", "is not a run URL"),
        ("#0", "is not a run URL"),
        ("12 34", "is not a run URL"),
        ("1234567", "not clearly a PR"),
        ("29820102138", "not clearly a PR.*/actions/runs/29820102138"),
        (f"{REPO}/pull/12x", "is not a run URL"),
        (f"{REPO}/actions/workflows/run-sweep.yml", "is not a run URL"),
        (f"{REPO}/pull/1 {REPO}/pull/2", "2 different things"),
        (f"[{REPO}/pull/1]({REPO}/pull/2)", "2 different things"),
        ("https://github.com/Else/Bench/pull/1", "pass --repo"),
        ("Else/Bench#1", "pass --repo"),
        ("https://github.com/Lab/App/actions/runs/1", "the app's repository"),
        ("https://github.com@git.example/Lab/Bench/pull/1", "git.example is not"),
        pytest.param("9" * 5000, "longer than the limit", id="endless"),
    ],
)
def test_says_why_it_is_no_target(pasted, cause):
    with pytest.raises(BadInput, match=cause):
        parse_target(pasted, SETTINGS)


def test_a_run_or_a_pr_can_be_asked_for():
    assert parse_run(" 12 ", SETTINGS) == parse_run(f"<{REPO}/actions/runs/12>", SETTINGS) == 12
    assert parse_pr(f"{REPO}/pull/12/files", SETTINGS) == 12
    with pytest.raises(BadInput, match="is not a run"):
        parse_run(f"{REPO}/pull/12", SETTINGS)
    with pytest.raises(BadInput, match="is not a pull request"):
        parse_pr(f"{REPO}/actions/runs/12", SETTINGS)


@given(
    st.sampled_from([("pull", PrNumber), ("actions/runs", RunId)]),
    st.integers(1, 10**9 - 1),
    st.sampled_from(["", "/", "/files", "/attempts/2", "/job/7"]),
    st.sampled_from(["", "?pr=5&w=1", "#issuecomment-6", "?next=https://git.example/a/b/pull/3"]),
    st.sampled_from(WRAPPINGS + LINK_WRAPPINGS),
)
def test_nothing_around_a_link_changes_what_it_names(kind, number, page, query, wrapping):
    pasted = wrapping.format(f"{REPO}/{kind[0]}/{number}{page}{query}")
    assert parse_target(pasted, SETTINGS) == kind[1](number)


@given(st.integers(1, 999_999), st.sampled_from(["", "#", "PR "]), st.sampled_from(WRAPPINGS))
def test_nothing_around_a_number_changes_it(number, prefix, wrapping):
    assert parse_target(wrapping.format(f"{prefix}{number}"), SETTINGS) == PrNumber(number)


@given(st.sampled_from(["", "#", "https://", "//[", f"{REPO}/pull/"]), st.text())
def test_anything_else_is_a_target_or_bad_input(start, rest):
    try:
        result = parse_target(start + rest, SETTINGS)
    except BadInput as refusal:
        result = refusal
    assert isinstance(result, RunId | PrNumber | Sha | BadInput)
