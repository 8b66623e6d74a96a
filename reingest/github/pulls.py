"""Pull requests, and their comments, labels and reviews."""

from collections.abc import Iterator, Sequence

from reingest.errors import UnknownOutcome
from reingest.github.models import Comment, LabelEvent, PullRequest, Review
from reingest.http.replies import Refused
from reingest.http.transport import Transport, unless_missing

MOST_COMMITS_LISTED = 250


class Pulls:
    def __init__(self, transport: Transport, repo: str) -> None:
        self._http = transport
        self._owner = repo.partition("/")[0]
        self._path = f"/repos/{repo}"
        self.own_login: str | None = None  # the token's owner, once it has posted a comment

    def get(self, number: int) -> PullRequest:
        return PullRequest.model_validate(self._http.get_json(f"{self._path}/pulls/{number}"))

    def find(self, number: int) -> PullRequest | None:
        return unless_missing(lambda: self.get(number))

    def newest_first(self, state: str = "all", **filters: str) -> Iterator[PullRequest]:
        params = {"state": state, "sort": "created", "direction": "desc", **filters}
        return map(PullRequest.model_validate, self._http.pages(f"{self._path}/pulls", params))

    def from_branch(self, branch: str) -> list[PullRequest]:
        return list(self.newest_first(head=f"{self._owner}:{branch}"))

    def of_commit(self, sha: str) -> list[PullRequest]:
        listed = self._http.pages(f"{self._path}/commits/{sha}/pulls")
        return [PullRequest.model_validate(pull) for pull in listed]

    def create(self, *, branch: str, base: str, title: str, body: str) -> PullRequest:
        fields = {"head": branch, "base": base, "title": title, "body": body}
        try:
            created = self._http.write("POST", f"{self._path}/pulls", fields, is_guarded=True)
        except Refused as refusal:
            if "already exists" in str(refusal):
                raise UnknownOutcome(str(refusal)) from None
            raise
        return PullRequest.model_validate(created)

    def describe(self, number: int, body: str) -> PullRequest:
        changed = self._http.write("PATCH", f"{self._path}/pulls/{number}", {"body": body})
        return PullRequest.model_validate(changed)

    def close(self, number: int) -> PullRequest:
        closed = self._http.write("PATCH", f"{self._path}/pulls/{number}", {"state": "closed"})
        return PullRequest.model_validate(closed)

    def squash(self, number: int, *, head: str, title: str, message: str) -> str:
        """Merges the PR, and returns the new commit's SHA. GitHub refuses if `head` has moved."""
        fields = {
            "merge_method": "squash",
            "sha": head,
            "commit_title": title,
            "commit_message": message,
        }
        path = f"{self._path}/pulls/{number}/merge"
        return str(self._http.write("PUT", path, fields, is_guarded=True)["sha"])

    def add_label(self, number: int, label: str) -> str:
        path = f"{self._path}/issues/{number}/labels"
        self._http.write("POST", path, {"labels": [label]}, is_guarded=True)
        return label

    def label_events(self, number: int) -> list[LabelEvent]:
        events = self._http.pages(f"{self._path}/issues/{number}/events")
        return [
            LabelEvent.model_validate(event)
            for event in events
            if event["event"] in ("labeled", "unlabeled")
        ]

    def reviews(self, number: int) -> list[Review]:
        listed = self._http.pages(f"{self._path}/pulls/{number}/reviews")
        return [Review.model_validate(review) for review in listed]

    def request_review(self, number: int, reviewers: Sequence[str]) -> None:
        """Asks for a review. A reviewer is a login or `org/team`."""
        fields = {
            "reviewers": [name for name in reviewers if "/" not in name],
            "team_reviewers": [name.partition("/")[2] for name in reviewers if "/" in name],
        }
        self._http.write("POST", f"{self._path}/pulls/{number}/requested_reviewers", fields)

    def comments(self, number: int) -> list[Comment]:
        listed = self._http.pages(f"{self._path}/issues/{number}/comments")
        return [Comment.model_validate(comment) for comment in listed]

    def recent_comments(self) -> Iterator[Comment]:
        """Yields the comments on all issues and PRs, newest first."""
        params = {"sort": "created", "direction": "desc"}
        return map(
            Comment.model_validate, self._http.pages(f"{self._path}/issues/comments", params)
        )

    def comment_as_strangers_see_it(self, comment_id: int) -> Comment | None:
        """Reads a comment without the token. Returns None in a private repository."""
        path = f"{self._path}/issues/comments/{comment_id}"
        found = unless_missing(lambda: self._http.get_json(path, anonymous=True))
        return Comment.model_validate(found) if found else None

    def add_comment(self, number: int, body: str) -> Comment:
        path = f"{self._path}/issues/{number}/comments"
        posted = self._http.write("POST", path, {"body": body}, is_guarded=True)
        comment = Comment.model_validate(posted)
        self.own_login = comment.author
        return comment

    def edit_comment(self, comment_id: int, body: str) -> Comment:
        path = f"{self._path}/issues/comments/{comment_id}"
        return Comment.model_validate(self._http.write("PATCH", path, {"body": body}))

    def reactions(self, comment_id: int) -> list[tuple[str, str]]:
        """Lists who reacted to the comment, and with what."""
        listed = self._http.pages(f"{self._path}/issues/comments/{comment_id}/reactions")
        return [((each["user"] or {}).get("login", ""), each["content"]) for each in listed]

    def react(self, comment_id: int, content: str) -> None:
        path = f"{self._path}/issues/comments/{comment_id}/reactions"
        unless_missing(lambda: self._http.write("POST", path, {"content": content}))

    def delete_comment(self, comment_id: int) -> None:
        path = f"{self._path}/issues/comments/{comment_id}"
        unless_missing(lambda: self._http.write("DELETE", path))
