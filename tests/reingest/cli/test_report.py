import json

from reingest.sandbox.server import Sandbox


def test_prints_each_point_and_comments_when_asked(reingest, tmp_path):
    with Sandbox.open("sweep-report") as box:
        done = reingest("report", f"{box.target}/attempts/1", env=box.env)
        assert (done.returncode, done.stdout.count("tp8 conc"), box.ledger()["writes"]) == (
            0,
            20,
            0,
        )
        assert "21 of 22 (95%) GPU jobs succeeded; results for 19 of 20 points" in done.stdout
        done = reingest("report", box.target, "--comment", "--json", env=box.env)
        document = json.loads(done.stdout)
        assert (document["outcome"], box.ledger()["writes"]) == ("reported", 1)
        assert "#issuecomment-" in document["comment_url"]
    assert not (tmp_path / "home" / "prefect").exists()


def test_a_pr_stands_for_its_latest_sweep_with_results(reingest):
    with Sandbox.open("sweep-report") as box:
        world = box.world
        with world.offstage():
            pr, unswept = world.open_pr(), world.open_pr()
            world.sweep(pr)
            world.pin(pr, swept := world.sweep(pr))
            world.advance_main()
            world.merge_main_into(pr, "Merge main")
            world.settle()
        assert world.run_at(pr.head).id > swept.id
        done = reingest("report", str(pr.number), "--json", env=box.env)
        assert json.loads(done.stdout)["run"] == swept.id
        done = reingest("report", f"#{unswept.number}", env=box.env)
        assert (done.returncode, "has no sweep yet" in done.stderr) == (2, True)
