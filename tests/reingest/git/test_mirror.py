import shutil
from contextlib import suppress

import pytest

from reingest.upstream.changelog.entries import read_changelog
from tests.recoveries import loss, open_desk


@pytest.fixture(scope="module")
def shared_desk(tmp_path_factory):
    with open_desk(loss(), tmp_path_factory.mktemp("desk")) as desk:
        yield desk


@pytest.fixture
def desk(shared_desk):
    shared_desk.move_to_another_machine()
    return shared_desk


def everything(desk):
    """Each changelog on main, and the swept one, which comes in a pack of its own."""
    with desk.services() as services:
        mirror = services.mirror
        commits = list(mirror.history.first_parents(str(mirror.fetch_base().id)))
        commits.append(mirror.fetch_commit(desk.world.incident.pr.head))
        return {commit.id: read_changelog(commit) for commit in commits}


def largest(clone, suffix):
    return max(clone.glob(f"objects/pack/*{suffix}"), key=lambda path: path.stat().st_size)


def remove(path):
    shutil.rmtree(path) if path.is_dir() else path.unlink()


def rewrite(path, change):
    content = path.read_bytes() if path.is_file() else b""
    with suppress(FileNotFoundError):
        remove(path)
    path.write_bytes(change(content))


def as_a_file(path):
    rewrite(path, lambda _: b"in the way")


def as_a_folder(path):
    remove(path)
    (path / "inner").mkdir(parents=True)


def flip(content):
    return content[:200] + bytes([content[200] ^ 1]) + content[201:]


DAMAGE = {
    "pack cut short": lambda clone: rewrite(largest(clone, ".pack"), lambda data: data[:300]),
    "pack emptied": lambda clone: rewrite(largest(clone, ".pack"), lambda _: b""),
    "bit flipped in a pack": lambda clone: rewrite(largest(clone, ".pack"), flip),
    "bit flipped in an index": lambda clone: rewrite(largest(clone, ".idx"), flip),
    "pack lost": lambda clone: remove(largest(clone, ".pack")),
    "index lost": lambda clone: remove(largest(clone, ".idx")),
    "ref lost": lambda clone: remove(clone / "refs/heads/main"),
    "ref to nowhere": lambda clone: rewrite(clone / "refs/heads/main", lambda _: b"1" * 40),
    "stale lock": lambda clone: as_a_file(clone / "refs/heads/main.lock"),
    "HEAD lost": lambda clone: remove(clone / "HEAD"),
    "config garbled": lambda clone: rewrite(clone / "config", lambda _: b"[\0"),
    "packed refs garbled": lambda clone: as_a_file(clone / "packed-refs"),
    "folder for FETCH_HEAD": lambda clone: as_a_folder(clone / "FETCH_HEAD"),
    "folder for our lock": lambda clone: as_a_folder(clone.with_suffix(".lock")),
    "file for the packs": lambda clone: as_a_file(clone / "objects/pack"),
    "file for the clone": as_a_file,
    "file for all clones": lambda clone: as_a_file(clone.parent),
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_mirror_is_rebuilt(desk, damage):
    sound = everything(desk)
    damage(*desk.home.glob("git/*.git"))
    assert everything(desk) == sound


def test_a_sound_mirror_is_kept_through_a_whole_recovery(desk_for):
    desk = desk_for(loss())
    assert desk.recover().outcome == "recovered"
    with desk.services() as services:
        assert services.mirror.history.find(desk.world.incident.merge) is not None


def test_a_fetch_does_not_seal_in_damage(desk):
    with desk.services() as services:
        services.mirror.fetch_base()
        (clone,) = desk.home.glob("git/*.git")
        as_a_file(clone / "refs/heads/other.lock")
        services.mirror.fetch_base()
    everything(desk)
    assert not list(clone.rglob("*.lock"))


def test_a_branch_that_is_gone_is_not_remembered(desk):
    with desk.services() as services:
        mirror = services.mirror
        mirror.history.repo.references.create("refs/heads/gone", mirror.fetch_base().id)
        assert mirror.fetch_with_base("gone")[1] is None


def test_a_plan_is_the_same_after_every_local_file_was_cut_short(desk):
    plan = desk.plan()
    for path in [path for path in desk.home.rglob("*") if path.is_file()]:
        rewrite(path, lambda content: content[: len(content) // 2])
    assert desk.plan() == plan
