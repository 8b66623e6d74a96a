import pytest

from reingest.errors import Unreadable
from reingest.upstream.matrix.configs import MasterConfigs
from reingest.upstream.matrix.jobs import expand
from reingest.upstream.matrix.priority import PriorityPolicy
from tests.sweeps import config, item

POLICY = PriorityPolicy.parse(
    b"""
    version: 1
    base-score: 1
    adjustments:
      event: {push: 20}
      multi-node: 0.5
      agentic: 0.0005
      additional-node: -0.01
      precision: {fp4: 0.2}
      framework-prefix: {dynamo: 3, dynamo-trt: 9}
      model-prefix: {glm5: 7}
    labels: {checklist-complete: {adjustment: 0.25}}
    """,
    "policy",
)


def job(written):
    return expand(MasterConfigs({"key": written}), "key")[0]


@pytest.mark.parametrize(
    ("written", "score"),
    [
        (config(item(4), precision="fp4"), "1.200"),
        (config(agentic=[item(4)]), "1.001"),
        (config(item(4), framework="dynamo-trt"), "4.000"),
        (config(item(4), framework="dynamos"), "1.000"),
        (config(item(4), **{"model-prefix": "glm5.1"}), "1.000"),
        (config({"worker": {"tp": 8}, "num-nodes": 4, "conc-list": [1]}), "1.470"),
    ],
)
def test_sums_the_terms_that_match(written, score):
    assert str(POLICY.score(job(written))) == score


def test_the_event_counts_and_a_pull_request_gets_a_range():
    plain = job(config(item(4)))
    assert str(POLICY.score(plain, "push")) == "21.000"
    assert [str(bound) for bound in POLICY.bounds(plain)] == ["0.000", "1.250"]


@pytest.mark.parametrize(
    "text", [b"version: 2", b"version: 1", b"{version: 1, base-score: .nan, adjustments: {}}"]
)
def test_refuses_a_policy_that_it_cannot_apply(text):
    with pytest.raises(Unreadable, match="policy"):
        PriorityPolicy.parse(text, "policy")
