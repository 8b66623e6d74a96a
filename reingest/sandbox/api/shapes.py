"""The objects that many replies embed, with every field that GitHub promises."""

from datetime import UTC, datetime
from functools import lru_cache

from reingest.sandbox.api.routing import Call
from reingest.sandbox.github.model import BOT, DEFAULT_BRANCH, MAIN, OWNER, WEB, id_of
from reingest.sandbox.upstream.app_code import AppCommit
from reingest.sandbox.wire import Json

FOUNDED = datetime(2025, 7, 1, tzinfo=UTC)
USER_LINKS = "avatar events followers following gists organizations received_events repos starred"
REPOSITORY_LINKS = """
    archive assignees blobs branches collaborators comments commits compare contents contributors
    deployments downloads events forks git_commits git_refs git_tags hooks issue_comment
    issue_events issues keys labels languages merges milestones notifications pulls releases
    stargazers statuses subscribers subscription tags teams trees clone git ssh svn
"""
REPOSITORY_COUNTS = "forks forks_count open_issues open_issues_count size stargazers_count"
REPOSITORY_FEATURES = "has_discussions has_downloads has_issues has_pages has_projects has_wiki"


def links(url: str, names: str) -> dict[str, str]:
    return {f"{name}_url": f"{url}/{name}" for name in names.split()}


def node(kind: str, number: int) -> Json:
    return {"id": number, "node_id": f"{kind}_{number}"}


@lru_cache
def user(api: str, login: str) -> Json:
    url = f"{api}/users/{login}"
    return {
        **node("U", id_of(login)),
        **links(url, f"{USER_LINKS} subscriptions"),
        "login": login,
        "type": {BOT: "Bot", OWNER: "Organization"}.get(login, "User"),
        "url": url,
        "html_url": f"{WEB}/{login}",
        "gravatar_id": "",
        "site_admin": False,
    }


@lru_cache
def repository(api: str, name: str) -> Json:
    url = f"{api}/repos/{name}"
    return {
        **node("R", id_of(name)),
        **links(url, REPOSITORY_LINKS),
        **dict.fromkeys(f"{REPOSITORY_COUNTS} watchers watchers_count".split(), 0),
        **dict.fromkeys(f"{REPOSITORY_FEATURES} archived disabled fork private".split(), False),
        **dict.fromkeys(("description", "homepage", "language", "license", "mirror_url")),
        **dict.fromkeys(("created_at", "updated_at", "pushed_at"), FOUNDED),
        "name": name.partition("/")[2],
        "full_name": name,
        "owner": user(api, name.partition("/")[0]),
        "default_branch": DEFAULT_BRANCH.get(name, MAIN),
        "url": url,
        "html_url": f"{WEB}/{name}",
    }


def label(call: Call, name: str) -> Json:
    return {
        **node("LA", id_of(name)),
        **dict.fromkeys(("archived_at", "archived_by")),
        "name": name,
        "url": f"{call.url}/labels/{name}",
        "description": "",
        "color": "ededed",
        "default": False,
    }


def commit(call: Call, sha: str) -> Json:
    found = call.state.store.get(sha)
    people = {
        role: {"name": who.name, "email": who.email, "date": datetime.fromtimestamp(who.time, UTC)}
        for role, who in (("author", found.author), ("committer", found.committer))
    }
    parents = [str(parent) for parent in found.parent_ids]
    return _commit(call, sha, parents, str(found.tree_id), found.message, people)


def app_commit(call: Call, found: AppCommit) -> Json:
    who = {"name": "maintainer", "email": "maintainer@example.com", "date": found.at}
    parents, people = [found.parent] if found.parent else [], {"author": who, "committer": who}
    return _commit(call, found.sha, parents, found.sha[::-1], found.message, people)


def _commit(
    call: Call, sha: str, parents: list[str], tree: str, message: str, people: Json
) -> Json:
    url = f"{call.url}/commits/{sha}"
    return {
        "sha": sha,
        "node_id": f"C_{sha}",
        "url": url,
        "html_url": f"{WEB}/{call.repo}/commit/{sha}",
        "comments_url": f"{url}/comments",
        "author": None,
        "committer": None,
        "parents": [{"sha": p, "url": f"{call.url}/commits/{p}"} for p in parents],
        "commit": {
            **people,
            "message": message.rstrip("\n"),
            "comment_count": 0,
            "tree": {"sha": tree, "url": f"{call.url}/git/trees/{tree}"},
            "url": f"{call.url}/git/commits/{sha}",
        },
    }
