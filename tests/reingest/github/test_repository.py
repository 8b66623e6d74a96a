import pytest

from reingest.http.replies import Forbidden
from reingest.sandbox.github.model import APP_REPO


@pytest.mark.parametrize(
    ("write", "scope"), [("dispatch events", "contents"), ("control runs", "actions")]
)
def test_a_permission_is_probed_without_a_write(desk_for, write, scope):
    desk = desk_for("forgot-reuse")
    with desk.services() as services:
        services.app.require_permission(write)
        desk.world.token.grants[APP_REPO][scope] = "read"
        with pytest.raises(Forbidden, match=f"{scope}=write"):
            services.app.require_permission(write)
    assert desk.counted("writes") == 0


def test_a_status_is_a_check_too(desk_for):
    desk = desk_for("forgot-reuse")
    pr = desk.world.incident.pr
    desk.world.post_status(pr, "scanner", "pending")
    with desk.services() as services:
        checks = {check.name: check.conclusion for check in services.github.checks(pr.head)}
    assert (checks["scanner"], checks["check-changelog"]) == ("", "success")
