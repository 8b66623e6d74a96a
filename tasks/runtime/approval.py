"""A person's answer to a flow's question, asked for by suspending the run."""

import getpass
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from textwrap import shorten
from typing import Any, Literal

from prefect import get_client, resume_flow_run
from prefect.client.schemas.objects import FlowRun
from prefect.context import FlowRunContext
from prefect.input import RunInput
from prefect.input.actions import read_flow_run_input
from prefect.runtime import deployment, flow_run
from pydantic import Field, create_model

from reingest.consent import Answer, Consent, Question
from reingest.deadlines import time_left
from reingest.errors import Failure
from reingest.findings import blocking
from reingest.host import Notice
from reingest.markdown import paragraphs
from reingest.recovery import pages
from reingest.recovery.plan import RecoveryReport
from reingest.services import Services
from reingest.text import markdown, shortened
from tasks.runtime import recovery_runs
from tasks.runtime.session import cli_invocation
from tasks.runtime.suspension import answer_given, suspend_for

ACCEPT = "accept_"
# The dialog puts the choice below the text, so all but a summary is folded away.
FOLD, FOLD_END = (
    "<details>\n<summary>The whole plan, with the evidence</summary>\n\n",
    "\n\n</details>",
)
ONE_LINE, TWO_LINES = 55, 110  # of the dialog, in characters
MOST_STOPS_SHOWN = 2


@dataclass(frozen=True)
class OpenQuestion:
    """What a suspended run is waiting to hear."""

    page: str
    waivable: tuple[str, ...]
    offers_admin: bool
    takes_name: bool


def consent_of_run(
    services: Services, describe: Callable[[Any], Question], consent: Consent
) -> Consent:
    """Returns `consent`, set to ask at its command's terminal, or else in Prefect.

    `describe` turns what the flow passes to `consent.confirm` into the question.
    """
    if command := cli_invocation():
        consent.ask = command.ask
    elif deployment.id:  # only a deployment's run can be suspended
        consent.ask = _AskInPrefect(services, consent, describe)
    return consent


def consent_to_recover(services: Services, *, admin: bool) -> Consent:
    """Returns how a recovery asks for a yes to its plan."""
    return consent_of_run(services, partial(_question_of_plan, services), Consent(admin=admin))


def is_scheduled() -> bool:
    """Whether a schedule started this run. A person's retry of such a run does not count."""
    context = FlowRunContext.get()
    run = context and context.flow_run
    return bool(run and run.auto_scheduled and run.run_count <= 1)


def _question_of_plan(services: Services, plan: RecoveryReport) -> Question:
    source = f", from run {plan.source_run}" if plan.source_run else ""
    coverage = f", with results for {plan.coverage}" if plan.coverage else ""
    deadline = time_left(plan.source.expires_at, services.pace.now()) if plan.source else []
    return Question(
        key=plan.digest,
        subject=f"The recovery of {plan.name}",
        # The dialog has room for two lines of summary, and cuts each at its end.
        summary=(" ".join([*deadline, plan.title]), f"Route: {plan.route}{source}{coverage}"),
        findings=plan.findings,
        page=pages.plan_page(plan),
        links=((plan.name, plan.url),),
        offers_admin=True,
        offers_dismissal=True,
        comment_url=plan.comment_url,
    )


@dataclass(frozen=True)
class _AskInPrefect:
    services: Services
    consent: Consent
    describe: Callable[[Any], Question]

    def __call__(self, about: Any) -> Answer:
        return _ask_in_prefect(self.services, self.consent, self.describe(about))

    def has_declined(self, about: Any) -> bool:
        given = answer_given(self.describe(about).key)
        return bool(given) and given["decision"] != "approve"


def _ask_in_prefect(services: Services, consent: Consent, question: Question) -> Answer:
    """Ends the process. Once resumed, the run starts from the top, and the same question then
    gets the answer. So an answer never counts for another plan."""
    services.host.notify(
        Notice(
            key=f"approve {flow_run.id} {question.key}",
            subject=f"{question.subject} waits for approval",
            lines=(*question.summary, *(finding.message for finding in question.findings)),
            links=(
                ("Approve or decline", question.comment_url or flow_run.ui_url or ""),
                *question.links,
            ),
        )
    )
    stops = blocking(question.findings, consent.accept)
    waivable = list(dict.fromkeys(stop.id for stop in stops if stop.waivable))
    form = _form(
        waivable, consent.admin if question.offers_admin else None, question.offers_dismissal
    )
    given = suspend_for(
        form.with_initial_data(description=_dialog(question)),
        question.key,
        f"{question.subject} waits for a yes. Choose Resume in the menu at the top right, or run "
        "`reingest approve`.",
        then=recovery_runs.withdraw_double_questions,
    )
    consent.admin = getattr(given, "admin", False)  # whoever approves may also take it back
    accepted = frozenset(id for id in waivable if getattr(given, ACCEPT + id))
    reason = getattr(given, "reason", "").strip()
    heard = Answer(
        given.decision == "approve", accepted, consent.admin, given.decision == "dismiss", reason
    )
    services.host.progress(_who_said_what(given.by, heard))
    return heard


def _who_said_what(name: str, heard: Answer) -> str:
    who = shortened(name.strip(), ONE_LINE) or "someone in Prefect who gave no name"
    if not heard.approved:
        return f"{'Dismissed' if heard.dismisses else 'Declined'} by {who}"
    waivers = f", accepting {', '.join(sorted(heard.accept))}" if heard.accept else ""
    return f"Approved by {who}{waivers}{', to merge as an admin' if heard.admin else ''}"


def _dialog(question: Question) -> str:
    stops: dict[str, str] = {}
    for stop in blocking(question.findings):
        stops.setdefault(stop.id, stop.message)
    explained, others = list(stops)[:MOST_STOPS_SHOWN], list(stops)[MOST_STOPS_SHOWN:]
    warnings = dict.fromkeys(f"`{f.id}`" for f in question.findings if f.level == "warn")
    lines = (
        f"**{markdown(question.subject)}**",
        *(_cut(text, ONE_LINE if stops else TWO_LINES) for text in question.summary),
        *(f"**stop** `{id}`: {_cut(stops[id], TWO_LINES - len(id))}" for id in explained),
        f"**More stops:** {', '.join(f'`{id}`' for id in others)}" if others else "",
        f"Warnings: {', '.join(warnings)}" if warnings else "",
    )
    return paragraphs("  \n".join(filter(None, lines)), FOLD + question.page + FOLD_END)


def _cut(text: str, room: int) -> str:
    """Returns Markdown for as many whole words as fit."""
    words = shorten(text, room, placeholder="")
    return markdown(words if words == " ".join(text.split()) else f"{words} ...")


def _form(waivable: Sequence[str], admin: bool | None, may_dismiss: bool) -> type[RunInput]:
    choices = (
        Literal["approve", "decline", "dismiss"] if may_dismiss else Literal["approve", "decline"]
    )
    fields: dict[str, Any] = {"decision": (choices, Field(title="Decision"))}
    for id in waivable:
        fields[ACCEPT + id] = (bool, Field(False, title=f"Accept {id}"))
    if admin is not None:
        purpose = "Do not wait for a review. Checks must still pass."
        fields["admin"] = (bool, Field(admin, title="Merge as an admin", description=purpose))
    if may_dismiss:
        fields["reason"] = (str, Field("", title="Reason for a no, posted on the PR"))
    # Everyone shares one password, so Prefect cannot tell who answers.
    fields["by"] = (str, Field("", title="Your name, for the log"))
    return create_model("Approval", __base__=RunInput, **fields)


def question_of(run: FlowRun) -> OpenQuestion | None:
    """Returns None where the run was suspended by hand, or has yet to store its form."""
    keys = run.state and run.state.state_details.run_input_keyset
    if not keys:
        return None
    schema: Any = read_flow_run_input(keys["schema"], flow_run_id=run.id)
    dialog: Any = read_flow_run_input(keys["description"], flow_run_id=run.id)
    if not (schema and dialog):
        return None
    fields = schema["properties"]
    ids = [name.removeprefix(ACCEPT) for name in fields if name.startswith(ACCEPT)]
    page = dialog.split(FOLD, 1)[-1].removesuffix(FOLD_END)
    return OpenQuestion(page, tuple(ids), "admin" in fields, "by" in fields)


def answer(run: FlowRun, *, approved: bool, accepted: Collection[str], admin: bool) -> None:
    """Resumes the run with this answer."""
    with get_client(sync_client=True) as client:
        now = client.read_flow_run(run.id)
    question = question_of(now)
    # Someone else may have answered meanwhile, and the run may be asking about another plan.
    if now.state_id != run.state_id or question is None:
        raise Failure(f"{run.name} has moved on since its plan was shown; look again")
    form: dict[str, object] = {"decision": "approve" if approved else "decline"}
    form |= {"admin": admin} if question.offers_admin else {}
    form |= {"by": f"{_login()} at a terminal"} if question.takes_name else {}
    resume_flow_run(run.id, form | {ACCEPT + id: True for id in accepted})


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "someone"
