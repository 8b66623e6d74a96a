from flows.withdraw import withdraw
from reingest.sandbox.stories.corrections import merge_purge_pr
from reingest.sandbox.stories.decoys import revert
from reingest.sandbox.upstream.configs import OTHER_KEY
from tasks.runtime import approval, deployments


def test_the_scan_tells_of_each_wrong_curve_once_and_proves_the_deployments_withdrawal(deploy):
    prefect = deploy("withdraw-reverted")
    world, chat = prefect.world, prefect.chat
    prefect.scan()
    prefect.scan()
    assert chat.subjects == ["The dashboard shows 2 wrong curves"]

    with world.offstage():
        revert(world, world.advance_main(OTHER_KEY))
    prefect.scan()
    [_, news] = [message["message"] for message in chat.received]
    assert ("glm5" in news, "dsr1" in news) == (True, False)

    [deployment] = [each for each in deployments.defined() if each.flow_name == "withdraw"]
    id = deployment.apply()
    try:
        run = prefect.start("withdraw", target=prefect.box.target, reason="reverted")
        run = prefect.carry_out(withdraw, run)
        assert (run.state.name, prefect.box.ledger()["writes"]) == ("Suspended", 0)
        approval.answer(run, approved=True, accepted=(), admin=False)
        assert prefect.carry_out(withdraw, run).state.name == "Waiting"
    finally:
        prefect.client.delete_deployment(id)

    [number] = world.app_pulls.pulls
    merge_purge_pr(world, number)
    world.settle()
    prefect.scan()
    prefect.scan()
    endings = [subject.split(maxsplit=5)[-1] for subject in chat.subjects[2:]]
    assert endings == ["waits for approval", "waits", "is proven"]
