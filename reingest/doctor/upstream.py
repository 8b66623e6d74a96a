"""Checks of the tokens, the two repositories and the dashboard. None of them changes anything."""

from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from reingest.diagnosis.differences import find_app_differences
from reingest.doctor.checkup import Checkup, check
from reingest.errors import BadInput, Failure
from reingest.findings import Finding, Halt, Outcome, blocking
from reingest.findings.doctor import (
    APP_READ_ONLY,
    APP_UNREADABLE,
    DASHBOARD_UNREADABLE,
    NO_REVIEWERS,
    PIN_UNTESTED,
)
from reingest.findings.recovery import WORKFLOW_SCOPE_MISSING
from reingest.git.history import Commit
from reingest.github.merge_policy import MergePolicy
from reingest.github.obstacles import against_our_merge
from reingest.github.repository import Repository, Write
from reingest.http.replies import Refused
from reingest.merges.access import pin_ignored, require_write_access
from reingest.services import Services
from reingest.text import count
from reingest.upstream.fingerprint import compute_fingerprint
from reingest.upstream.pins import has_writing_role, is_authorized
from reingest.upstream.rules import Rules, code_owners, detect_for_new_pr
from reingest.upstream.verification import check_fingerprint

COMMENTS_SEARCHED = 500


def check_upstream(services: Services) -> Iterator[Checkup]:
    """Runs the checks in order, and leaves out those that depend on one that failed."""
    doctor = _Doctor(services)
    yield (token := check("token", doctor.token))
    if not token.findings:
        yield (workflows := check("workflows", doctor.workflows))
        if not workflows.findings:
            yield check("fingerprint", doctor.check_fingerprint)
            yield check("permissions", doctor.permissions)
            yield check("pin", doctor.pin)
            yield check("merge rules", doctor.merge_rules)
        yield (app := check("app", doctor.app))
    yield (dashboard := check("dashboard", doctor.dashboard))
    if not (token.findings or blocking([*workflows.findings, *app.findings, *dashboard.findings])):
        yield check("upstream", doctor.differences)


class _Doctor:
    def __init__(self, services: Services) -> None:
        self.services, self.github, self.settings = services, services.github, services.settings

    @cached_property
    def main(self) -> Commit:
        return self.services.mirror.fetch_base()

    @cached_property
    def rules(self) -> Rules:
        return detect_for_new_pr(self.main, self.settings)

    def token(self) -> str:
        require_write_access(self.services)
        self.github.refuse_old_name("repo")
        login = self.github.user.login
        return f"{login}, with the role {self.github.access(login)[1]} in {self.github.name}"

    def workflows(self) -> str:
        rules = self.rules
        return f"{rules.generation.name}: {rules.publishing_workflow} publishes {rules.changelog}"

    def check_fingerprint(self) -> str | list[Finding]:
        fingerprint = compute_fingerprint(self.main, self.settings)
        return check_fingerprint(self.main, self.settings) or f"{fingerprint} is verified"

    def permissions(self) -> str | Finding:
        next(self.github.actions.runs(self.rules.publishing_workflow), None)
        self.github.checks(str(self.main.id))
        writes: dict[Write, str] = {
            "open pull requests": "open PRs",
            "dispatch events": "push",  # which takes the same permission, Contents: write
            "control runs": "cancel runs",
        }
        if self.settings.post_on_github:
            writes |= {"open issues": "keep the status issue", "set statuses": "set statuses"}
        proven = {"read runs and checks": True} | _probe(self.github, writes)
        profile = self.github.profile()
        if profile.lacks_workflow_scope and not self.rules.needs_carrier:
            return WORKFLOW_SCOPE_MISSING(
                "The token lacks the workflow scope. Under the current rules a recovery pushes no "
                "carrier commit, and seldom needs it."
            ).as_warning()
        if profile.lacks_workflow_scope:
            return WORKFLOW_SCOPE_MISSING(
                "The token lacks the workflow scope, which most recovery pushes need."
            )
        return _describe(proven | {"push workflow changes": profile.token_scopes is not None})

    def pin(self) -> str | Finding:
        login, honoured = self.github.user.login, "upstream would honour our reuse command"
        if self.rules.judges_by_permission:
            is_writer = has_writing_role(self.github, login)
            return honoured if is_writer else pin_ignored(self.services, None)
        # Upstream judges by an association that shows only on a comment.
        recent = islice(self.github.pulls.recent_comments(), COMMENTS_SEARCHED)
        comment = next((each for each in recent if each.author == login), None)
        if comment is None:
            return PIN_UNTESTED(
                f"{login} has no recent comment to show how upstream sees that account."
            )
        is_honoured = is_authorized(self.github, comment, self.rules)
        return honoured if is_honoured else pin_ignored(self.services, comment)

    def merge_rules(self) -> str | Finding:
        policy = MergePolicy.of(self.github.branch_rules(self.settings.base_branch))
        if obstacles := against_our_merge(self.github.profile(), policy):
            raise Halt(Outcome.STOPPED, *obstacles)
        reviewers = self.settings.reviewers or code_owners(self.main)
        if policy.approvals and not reviewers:
            message = "A recovery PR needs a review, and there is nobody to ask for it."
            return NO_REVIEWERS(message)
        needs = [f"the check {name}" for name in policy.required_checks]
        if policy.approvals:
            needs.append(f"{count(policy.approvals, 'review')}, asked of {', '.join(reviewers)}")
        if policy.merge_queue:
            needs.append("a maintainer to queue it")
        return (
            f"a PR needs {'; '.join(needs)}" if needs else "no ruleset asks for a review or check"
        )

    def app(self) -> str | Finding:
        app = self.services.app
        remedy = "Check the setting app_repo, or give a token for it as REINGEST_APP_TOKEN."
        try:
            next(app.actions.runs(event="repository_dispatch"), None)
        except Refused as refusal:
            message = f"Without the runs of {app.name} nothing can be diagnosed."
            return APP_UNREADABLE(message, [str(refusal)], remedy=remedy)
        app.refuse_old_name("app_repo")
        writes: dict[Write, str] = {
            "open pull requests": "open purge PRs",
            "dispatch events": "dispatch ingests",
            "control runs": "re-run them",
        }
        try:
            proven = _probe(app, writes)
        except BadInput as refusal:
            message = f"The token lacks a permission to write in {app.name}."
            return APP_READ_ONLY(message, [str(refusal)], remedy=remedy)
        return f"in {app.name}, {_describe({'read runs': True} | proven)}"

    def dashboard(self) -> str | Finding:
        try:
            self.services.dashboard.workflow_info(self.services.pace.now().date())
        except Failure as failure:
            message = "Without the dashboard's API, scans and the guards of its curves are blind."
            return DASHBOARD_UNREADABLE(message, [str(failure)])
        return f"answers at {self.settings.dashboard_url}"

    def differences(self) -> str | list[Finding]:
        changes = find_app_differences(self.services, self.main, refresh=True)
        return changes or "the app's workflows and tables, and the dashboard's fields, are known"


def _probe(repository: Repository, writes: dict[Write, str]) -> dict[str, bool]:
    """Returns, by its description, whether each write was proven to be allowed."""
    return {name: repository.require_permission(write) for write, name in writes.items()}


def _describe(proven: dict[str, bool]) -> str:
    allowed = ", ".join(name for name in proven if proven[name])
    untested = ", ".join(name for name in proven if not proven[name])
    return f"may {allowed}" + (f"; not tested: {untested}" if untested else "")
