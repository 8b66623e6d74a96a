from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from threading import Barrier

import pytest
from prefect.blocks.notifications import CustomWebhookNotificationBlock, SlackWebhook
from prefect.client.orchestration import SyncPrefectClient

from reingest.host import Notice
from tasks.runtime.notices import send, send_unsent
from tests.tasks.probes import logs
from tests.webhook import SECRET_PATH, webhook

SLACK = ["slack-webhook/on-call"]
NOTICE = Notice("found 7", "PR 7 lost its ingest", ("a title",), (("PR", "http://127.0.0.1/7"),))


@pytest.fixture
def chat(prefect_server):
    with webhook() as server:
        SlackWebhook(url=server.url).save("on-call")
        yield server


def test_an_event_is_told_once_across_runs(run, chat):
    for _ in range(2):
        run(lambda services: services.host.notify(NOTICE), notify=SLACK)
    run(lambda _: send_unsent(SLACK))
    assert chat.subjects == ["PR 7 lost its ingest"]
    assert chat.received[0]["message"] == "a title\nPR: http://127.0.0.1/7"


def test_other_peoples_text_is_no_slack_markup(run, chat):
    notice = Notice("k", "<!channel> *now*", ("<http://127.0.0.1|click> @here",))
    run(lambda services: services.host.notify(notice), notify=SLACK)
    sent = chat.received[0]["title"] + chat.received[0]["message"]
    assert "click" in sent
    assert not any(markup in sent for markup in ("<", "@here", "*now*"))


def test_a_long_notice_is_cut_and_keeps_its_links(run, chat):
    notice = Notice("k", "恢复" * 900, ("😀" * 900,) * 50, NOTICE.links)
    run(lambda services: services.host.notify(notice), notify=SLACK)
    assert chat.received[0]["message"].endswith("PR: http://127.0.0.1/7")


def test_a_failure_is_logged_without_the_url_and_loses_nothing(run, chat, prefect_server):
    url = chat.url.replace("json:", "http:")
    CustomWebhookNotificationBlock(name="c", url=url, json_data={"title": "{{subject}}"}).save("c")
    blocks = [*SLACK, "custom-webhook/c", "slack-webhook/missing"]
    chat.status = 500
    report = run(lambda services: services.host.notify(NOTICE), notify=blocks)
    assert report.outcome == "recovered"
    assert sum("Could not notify through" in line for line in logs(prefect_server)) == 3
    assert SECRET_PATH not in "".join(logs(prefect_server))

    chat.status = 200
    for _ in range(2):
        run(lambda _: send_unsent(blocks))
    assert chat.subjects == [NOTICE.subject] * 2


def test_slack_gets_a_text_which_a_phone_can_preview(run, chat):
    SlackWebhook(url=f"http://127.0.0.1:{chat.server_port}/services/{SECRET_PATH}").save("slack")
    run(lambda services: services.host.notify(NOTICE), notify=["slack-webhook/slack"])
    [message] = chat.received
    assert message["text"] == "*PR 7 lost its ingest*\na title\nPR: http://127.0.0.1/7"


def test_two_runs_that_race_to_send_a_notice_send_it_once(chat, monkeypatch):
    both_have_looked, look = Barrier(2), SyncPrefectClient.read_variable_by_name

    def look_and_wait(client, name):
        found = look(client, name)
        both_have_looked.wait(30)
        return found

    monkeypatch.setattr(SyncPrefectClient, "read_variable_by_name", look_and_wait)
    with ThreadPoolExecutor() as pool:
        for sent in [pool.submit(copy_context().run, send, NOTICE, SLACK, "a/b") for _ in "12"]:
            sent.result()
    assert chat.subjects == [NOTICE.subject]
