"""Recoveries that other people make, by upstream's runbook or with its helper."""

import re
from collections.abc import Collection

from reingest.sandbox.github.model import PullRequest, pr_url
from reingest.sandbox.github.runs import Run
from reingest.sandbox.upstream.edits import Edit, entries_in, entry_text
from reingest.sandbox.upstream.planner import changelog_at
from reingest.sandbox.world import MAINTAINER, Incident, World


def open_recovery(
    world: World,
    incident: Incident,
    by_helper: bool = False,
    keys: Collection[str] = (),
    source: Run | None = None,
) -> PullRequest:
    """Leaves the PR open and ready: close it to abandon it, or merge it.

    It repeats the entries that name one of `keys`, or all. Like upstream's runbook, it drops
    `append-only`. It pins `source`, or the incident's sweep.
    """
    source = source or incident.source
    with world.locked():
        store, number = world.store, incident.pr.number
        branch, title = (
            f"recovery/reuse-pr-{number}",
            f"fix: recover PR {number} ingest via sweep reuse",
        )
        if by_helper:
            branch = f"chore/recover-{number}-ingest"
            title = f"chore: recover PR {number} ingest / 恢复 PR {number} 结果入库"

        if store.branch(branch):
            branch += f"-{world.hub.next_number}"

        def commit(tree: str, *parents: str) -> str:
            return store.commit(tree, parents, f"{title}\n", MAINTAINER, world.now)

        world.hub.push(branch, commit(store.edit(store.main, {}), store.main), MAINTAINER)
        pr = world.hub.open(branch, title, f"Source run: {source.id}", MAINTAINER)
        if world.mix.needs_label:
            world.label(pr, "full-sweep-fail-fast")
        world.pin(pr, source)
        edit = Edit(store, world.mix, pr.head)
        for entry in _entries_of(world, incident):
            if not keys or any(f"- {key}\n" in entry for key in keys):
                replacing = entry.replace("  append-only: true\n", "")
                edit.append(re.sub(r"(?<=pr-link: ).*", pr.url, replacing))
        tree = store.edit(pr.head, edit.files)
        head = commit(tree, pr.head)
        if world.mix.needs_carrier or not by_helper:
            head = commit(tree, head, source.event.sha)
        world.hub.push(branch, head, MAINTAINER)
        world.settle()
        return pr


def recover(
    world: World,
    incident: Incident,
    by_helper: bool = False,
    keys: Collection[str] = (),
    source: Run | None = None,
) -> PullRequest:
    pr = open_recovery(world, incident, by_helper, keys, source)
    world.merge(pr)
    world.settle()
    return pr


def recover_in_part(world: World, incident: Incident, *keys: str) -> PullRequest:
    """Recover some keys by sweeping only those anew, so that the others' rows stay missing."""
    with world.locked():
        number = world.hub.next_number
        entry = entry_text(keys, incident.pr.title, pr_url(number), {})
        title = f"fix: recover PR {incident.pr.number} ingest"
        pr = world.propose(title, lambda edit: edit.append(entry), MAINTAINER)
        world.publish(pr)
        return pr


def _entries_of(world: World, incident: Incident) -> list[str]:
    parent = str(world.store.get(incident.merge).parent_ids[0])
    before, after = (entries_in(changelog_at(world.store, sha)) for sha in (parent, incident.merge))
    return after[len(before) :]
