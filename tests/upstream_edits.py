"""Edits to the files that upstream's fingerprint covers."""

SWEEP_WORKFLOW = ".github/workflows/run-sweep.yml"
MERGE_WORKFLOW = ".github/workflows/merge-ingest.yml"


def append_comment(world, path, text="edited"):
    """Merges a PR that appends a comment line to `path`, and returns the SHA of main."""

    def edit_file(edit):
        edit.write(path, f"{edit.read(path)}# {text}\n")

    world.merge(world.propose(f"Edit {path}", edit_file))
    return world.store.main
