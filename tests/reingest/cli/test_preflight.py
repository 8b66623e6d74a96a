import json

from reingest.sandbox.server import Sandbox


def test_ends_with_the_comment_to_post_and_starts_no_prefect(reingest, tmp_path):
    with Sandbox.open("preflight-no-pin") as box:
        pr = box.world.newest_pr
        pr.title = "Faster \x1b]0;owned\x07"
        run = box.world.run_at(pr.head)
        done = reingest("preflight", f" {pr.url}/files ", env=box.env)
        assert (done.returncode, done.stdout.splitlines()[-1]) == (3, f"/reuse-sweep-run {run.id}")
        assert "\x1b" not in done.stdout
        box.world.pin(pr, run)
        done = reingest("preflight", pr.number, "--json", env=box.env)
        assert (done.returncode, json.loads(done.stdout)["outcome"]) == (0, "ready")
        assert box.ledger()["writes"] == 0
    assert not (tmp_path / "home" / "prefect").exists()
