import pytest

from blocks.collectivex import ReingestCollectivex
from blocks.configuration import BLOCK_NAME, ReingestCredentials, load, save
from reingest.errors import BadInput
from reingest.settings import Credentials, Settings


def test_what_is_saved_is_loaded(prefect_server):
    settings = Settings(repo="fork/bench", reviewers=["org/team"], model_names={"a": "A"})
    credentials = Credentials(token="ghp_one", app_token="ghp_two")
    save(settings, credentials)
    assert load() == (settings, credentials)


def test_options_win_over_variables_and_variables_over_blocks(prefect_server, monkeypatch):
    save(Settings(repo="a/block", app_repo="a/block", base_branch="block"), Credentials(token="t"))
    monkeypatch.setenv("REINGEST_REPO", "a/variable")
    monkeypatch.setenv("REINGEST_APP_REPO", "a/variable")
    settings, _ = load({"repo": "a/option"})
    assert (settings.repo, settings.app_repo) == ("a/option", "a/variable")
    assert settings.base_branch == "block"


def test_without_blocks_or_variables_the_token_is_missing(prefect_server):
    with pytest.raises(BadInput, match="no GitHub token"):
        load()


def test_a_bad_token_saved_in_the_ui_is_not_repeated(prefect_server):
    save(Settings(), Credentials(token="t"))
    slug = ReingestCredentials.get_block_type_slug()
    block = prefect_server.read_block_document_by_name(BLOCK_NAME, slug)
    change = {"data": {"token": "token ghp_secret"}}
    prefect_server.request("PATCH", f"/block_documents/{block.id}", json=change)
    with pytest.raises(BadInput, match="token is not valid") as caught:
        load()
    assert "ghp_secret" not in str(caught.value)


def test_prefect_knows_every_credential_as_a_secret():
    secrets = ReingestCredentials.model_json_schema()["secret_fields"]
    assert set(secrets) == set(Credentials.model_fields)


def test_an_optional_secret_is_a_plain_password_field_and_can_be_cleared(prefect_server):
    for block in (ReingestCredentials, ReingestCollectivex):
        schema = block.model_json_schema()
        assert {field.get("format") for field in schema["properties"].values()} == {"password"}
        assert set(schema["secret_fields"]) == set(schema["properties"])
    save(Settings(), Credentials(token="t", app_token="gone"))
    save(Settings(), Credentials(token="t"))
    assert load()[1].app_token is None
