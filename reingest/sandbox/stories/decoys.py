"""Merges that owe no ingest, although some of them leave a red run behind."""

import re
from collections.abc import Callable
from difflib import SequenceMatcher
from itertools import product, zip_longest

from reingest.sandbox.github.model import PullRequest, pr_url
from reingest.sandbox.stories.losses import stop_the_gpus
from reingest.sandbox.upstream.configs import OTHER_KEY, value_of
from reingest.sandbox.upstream.edits import Edit, entries_in, entry_text
from reingest.sandbox.upstream.mixes import CHANGELOG
from reingest.sandbox.upstream.planner import changelog_at
from reingest.sandbox.world import World


def _merged(world: World, pr: PullRequest) -> PullRequest:
    world.merge(pr)
    world.settle()
    return pr


def edit_docs(world: World) -> PullRequest:
    note = f"# Notes\n\nLast revised in PR {world.hub.next_number}.\n"
    return _merged(
        world, world.propose("Revise the notes", lambda e: e.write("docs/notes.md", note))
    )


def fix_link(world: World) -> PullRequest:
    return _merged(world, world.propose("Fix a link in the changelog", Edit.relink_first_entry))


def add_whitespace(world: World) -> PullRequest:
    def change(edit: Edit) -> None:
        edit.write(world.mix.changelog, edit.read(world.mix.changelog).replace("\n\n", "\n\n\n", 1))

    return _merged(world, world.propose("Space out the changelog", change))


def revert(world: World, original: PullRequest) -> PullRequest:
    """Undo a merged PR, which may itself be a revert, in the words of GitHub's button.

    A field that has changed again since stays. The dashboard keeps whatever it has stored.
    """
    assert original.merge_sha is not None
    store, merge, parent = world.store, original.merge_sha, world.hub.base_of(original)

    def change(edit: Edit) -> None:
        for delta in store.tree(parent).diff_to_tree(store.tree(merge)).deltas:
            path = delta.new_file.path
            before, after = ((store.read(sha, path) or b"").decode() for sha in (parent, merge))
            if path.endswith(CHANGELOG):
                _undo_entries(edit, entries_in(before.encode()), entries_in(after.encode()))
            elif edit.read(path) == after:
                edit.write(path, before or None)
            elif path.endswith("-master.yaml"):
                _undo_fields(edit, before, after)

    title = f'Revert "{original.title} (#{original.number})"'
    pr = world.propose(title, change, branch=f"revert-{original.number}-{original.branch}")
    pr.body = f"Reverts SemiAnalysisAI/InferenceX#{original.number}"
    sha = world.merge(pr, f"This reverts commit {merge}.")
    if len(changelog_at(store, sha)) > len(changelog_at(store, world.hub.base_of(pr))):
        stop_the_gpus(world, sha, force=True)  # push-sweep sweeps the entries that came back
    world.settle()
    return pr


def _undo_entries(edit: Edit, before: list[str], after: list[str]) -> None:
    for kind, start, end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
        pairs = zip_longest(before[start:end], after[new_start:new_end])
        for old, new in pairs if kind != "equal" else ():
            if old and new:
                edit.replace_in_changelog(new, old)
            elif new:
                edit.replace_in_changelog(f"\n{new}", "")
            else:
                edit.append(old)


def _undo_fields(edit: Edit, before: str, after: str) -> None:
    for key, field in product(re.findall(r"(?m)^(\S+):$", before), ("image", "conc-end")):
        old, new = value_of(before, key, field), value_of(after, key, field)
        if old != new and new and edit.field(key, field) == new:
            edit.set_field(key, field, old)


def publish_and_revert(world: World) -> PullRequest:
    return revert(world, world.advance_main())


def retire(world: World) -> PullRequest:
    """Known to the newest rules only, like the two below."""
    key = "glm5-fp8-h100-vllm"
    world.advance_main(key)
    return _merged(world, world.open_pr(key, title=f"Retire {key}", fields={"retired": True}))


def import_foreign_entry(world: World) -> PullRequest:
    link = f"https://github.com/example/InferenceX/pull/{world.hub.next_number - 2000}"
    entry = entry_text([OTHER_KEY], f"Bring over change {world.hub.next_number}", link, {})
    return _merged(world, world.propose("Sync with a fork", lambda e: e.append(entry)))


def plan_no_rows(world: World) -> PullRequest:
    """The entry asks for videos of a config that makes none. It needs a pin all the same."""
    source = world.run_at(world.advance_main().head)
    number, fields = world.hub.next_number, {"scenario-type": ["video-generation"]}
    entry = entry_text([OTHER_KEY], f"Render the videos of change {number}", pr_url(number), fields)
    pr = world.propose("Render videos", lambda edit: edit.append(entry))
    world.pin(pr, source)
    return _merged(world, pr)


def sweep_on_main(world: World) -> PullRequest:
    """Under push-sweep, a merge without a pin whose sweep is left to finish is a real ingest."""
    return _merged(world, world.open_pr(OTHER_KEY))


DECOYS: dict[str, Callable[[World], PullRequest]] = {
    "untouched": edit_docs,
    "link-only": fix_link,
    "whitespace": add_whitespace,
    "revert": publish_and_revert,
    "retired": retire,
    "foreign": import_foreign_entry,
    "no-rows": plan_no_rows,
    "swept-on-main": sweep_on_main,
}
