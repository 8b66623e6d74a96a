"""The `github` context of an event, with its webhook payload."""

from reingest.sandbox.github.model import (
    MAIN,
    OWNER,
    REPO,
    WEB,
    Event,
    PullRequest,
    id_of,
)
from reingest.sandbox.state import State
from reingest.sandbox.wire import Json


def build_github_context(state: State, event: Event) -> Json:
    """Snapshot `event`. For a pull request, `sha` is a new commit that merges it into main."""
    store, pr = state.store, event.pr
    context: Json = {
        "repository": REPO,
        "repository_owner": OWNER,
        "server_url": WEB,
        "actor": event.actor,
        "event_name": event.name,
        "sha": event.sha,
        "ref": f"refs/heads/{MAIN}",
    }
    if pr and (tree := state.hub.test_merge(pr)):
        sha = store.commit(tree, [store.main, pr.head], "Test merge\n", event.actor, state.now)
        context |= {"sha": sha} | build_pull_request_context(pr, event.action, event.label)
    elif event.name == "push":
        head_commit = {"id": event.sha, "message": store.get(event.sha).message.rstrip("\n")}
        context["event"] = {"before": event.before, "after": event.sha, "head_commit": head_commit}
    else:
        context["event"] = {"inputs": event.payload}
    context["event"]["repository"] = {"full_name": REPO, "default_branch": MAIN}
    return context


def build_pull_request_context(pr: PullRequest, action: str, label: str) -> Json:
    """Return the part of the `github` context that is specific to a `pull_request` event."""
    head_repo = REPO.replace(OWNER, pr.owner)
    pull_request = {
        "number": pr.number,
        "title": pr.title,
        "draft": pr.draft,
        "user": {"login": pr.author.login, "id": id_of(pr.author.login)},
        "labels": [{"name": name} for name in pr.labels],
        "head": {"sha": pr.head, "ref": pr.branch, "repo": {"full_name": head_repo}},
        "base": {"ref": MAIN, "repo": {"full_name": REPO}},
    }
    payload = {"action": action, "number": pr.number, "pull_request": pull_request}
    return {
        "repository": REPO,
        "event_name": "pull_request",
        "ref": f"refs/pull/{pr.number}/merge",
        "base_ref": MAIN,
        "head_ref": pr.branch,
        "event": payload | ({"label": {"name": label}} if label else {}),
    }
