"""What version 0.1.0 left in Prefect, written here as it wrote it."""

from typing import Literal

import pytest
from prefect import suspend_flow_run
from prefect.blocks.core import Block
from prefect.input import RunInput
from pydantic import PositiveInt, SecretStr

from blocks import configuration
from reingest.consent import Answer
from reingest.recovery import pages
from tasks.runtime import approval, deployments
from tasks.runtime.runners import runners_for


class Approval(RunInput):
    decision: Literal["approve", "decline"]
    admin: bool = False


def ask_as_the_first_release(_, plan) -> Answer:
    page = "Approve or decline below the plan.\n\n" + pages.plan_page(plan)
    return suspend_flow_run(Approval.with_initial_data(description=page), key=plan.digest)


def test_a_suspended_recovery_takes_its_answer(deploy, reingest):
    prefect = deploy("forgot-reuse")
    prefect.scan()
    with pytest.MonkeyPatch.context() as old:
        old.setattr(approval._AskInPrefect, "__call__", ask_as_the_first_release)
        assert prefect.work() == ["Suspended"]
    pr = prefect.world.incident.pr.number
    assert f"Recovery of PR {pr}" in reingest("approve", pr, "--yes").stdout
    assert prefect.work() == ["Recovered"]


def test_a_settings_block_of_the_old_schema_opens_and_can_be_saved_again(prefect_server, reingest):
    class Old(Block):
        _block_type_slug = "an-old-schema"
        repo: str
        snapshot_max_jobs: PositiveInt

    Old._block_type_slug = "reingest-settings"
    Old(repo="fork/bench", snapshot_max_jobs=5).save("default")
    assert configuration.stored_values() == {"repo": "fork/bench", "snapshot_max_jobs": 5}
    assert reingest("setup", "--set", "snapshot_max_jobs=0", env={"GH_TOKEN": "t"}).returncode == 0
    settings, _ = configuration.load()
    assert (settings.repo, settings.snapshot_max_jobs) == ("fork/bench", 0)


def test_a_credentials_block_of_the_old_schema_opens_whole(prefect_server):
    class OldTokens(Block):
        _block_type_slug = "old-tokens"
        token: SecretStr
        app_token: SecretStr | None = None

    OldTokens._block_type_slug = "reingest-credentials"
    OldTokens(token="one", app_token="two").save("default")
    configuration.ReingestCredentials.register_type_and_schema()
    assert configuration.stored_values() == {"token": "one", "app_token": "two"}


def test_deploying_again_wakes_what_the_old_serve_left_paused(deploy):
    client, snapshot = deploy("snapshot").client, deployments.deployment_of("snapshot")
    client.update_deployment_schedule(snapshot.id, snapshot.schedules[0].id, active=False)
    client.pause_deployment(snapshot.id)
    runners_for([each for each in deployments.defined() if each.flow_name == "snapshot"])
    snapshot = deployments.deployment_of("snapshot")
    assert (snapshot.paused, [each.active for each in snapshot.schedules]) == (False, [True])
