"""`reingest check fingerprint`."""

import os
from pathlib import Path

import click

from reingest.cli.connection import settings_options
from reingest.cli.output import git_option, json_option, print_json
from reingest.errors import BadInput


@click.command()
@git_option
@click.option("--ref", default="HEAD", show_default=True, help="The revision of InferenceX.")
@json_option
@settings_options
def fingerprint(clone: Path, ref: str, as_json: bool, overrides: dict[str, str]) -> None:
    """Print the fingerprint of upstream's publishing code."""
    from reingest.cli.server.stored import SETTINGS, stored_values
    from reingest.git.history import History
    from reingest.settings import home_folder, settings_from
    from reingest.upstream.fingerprint import hash_blob_ids, is_verified, read_blob_ids

    settings = settings_from(stored_values(home_folder(), SETTINGS), os.environ, overrides)
    commit = History.open(clone).commit(ref)
    blob_ids = read_blob_ids(commit, settings)
    if not blob_ids:
        raise BadInput(f"{ref} in {clone} has none of InferenceX's workflows; check --git")
    digest = hash_blob_ids(blob_ids)
    verified = is_verified(digest, settings)
    if as_json:
        print_json(
            {
                "commit": str(commit.id),
                "fingerprint": digest,
                "verified": verified,
                "files": blob_ids,
            }
        )
    else:
        click.echo(f"{digest} {'verified' if verified else 'unverified'}")
