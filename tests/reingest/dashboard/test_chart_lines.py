"""Drafter graphs and interchangeable releases, which the app's model registry declares."""

from datetime import UTC, datetime

import pytest

from reingest.dashboard.client import PublishedPoint
from reingest.dashboard.curves import Curve, get_chart_line, spot_of_published, spot_of_row
from reingest.dashboard.names import MODELS_FILE, Names
from reingest.results.benchmarks import Row
from tests.reingest.dashboard.published import published
from tests.sweeps import agentic_row

REGISTRY = b"""
const MODELS = {
  Split: {
    drafterVariants: [
      { drafterEngines: ['vllm', 'swift'], drafterSpecMethods: ['draft_model'], id: 'first' },
      { id: 'second', drafterEngines: ['swift'], drafterSpecMethods: ['mtp', 'eagle'] },
      { id: 'unselected', engineFamily: 'sglang' },
    ],
    dbKeys: ['split1', 'split2'],
  },
  Shared: { dbKeys: ['shared1', 'shared2'], interchangeableReleases: true },
  Separate: { dbKeys: ['separate1', 'separate2'], interchangeableReleases: false },
};
"""
NAMES = Names({MODELS_FILE: REGISTRY}.get, {})


@pytest.mark.parametrize(
    ("model", "framework", "spec_method", "expected_graph"),
    [
        ("split1", "vllm", "draft_model", "first"),
        ("split2", "dynamo-vllm", "draft_model", "first"),
        ("split1", "swift", "draft_model", "first"),
        ("split1", "swift", "eagle", "second"),
        ("split1", "vllm", "mtp", ""),
        ("split1", "dynamo-swift", "mtp", ""),
        ("split1", "sglang", "mtp", ""),
        ("shared1", "vllm", "draft_model", ""),
        ("kimik3.1", "vllm", "draft_model", ""),  # the registry overrides the built-in graphs
    ],
)
def test_registry_selects_drafter_graph(model, framework, spec_method, expected_graph):
    row = agentic_row(infmax_model_prefix=model, framework=framework, spec_decoding=spec_method)
    point = published(
        model=model, framework=framework, spec_method=spec_method, benchmark_type="agentic_traces"
    )
    assert spot_of_row(Row.parse(row), NAMES).curve.drafter_graph == expected_graph
    assert spot_of_published(PublishedPoint(**point), NAMES).curve.drafter_graph == expected_graph


def test_fixed_length_curve_has_no_drafter_graph():
    point = published(model="split1", framework="vllm", spec_method="draft_model")
    assert spot_of_published(PublishedPoint(**point), NAMES).curve.drafter_graph == ""


@pytest.mark.parametrize(("day", "expected_graph"), [(17, ""), (19, "vllm")])
def test_built_in_graph_applies_from_its_introduction(day, expected_graph):
    names = Names({}.get, {}, as_of=datetime(2026, 12, day, tzinfo=UTC))
    assert names.get_drafter_graph("kimik3.1", "tokenspeed", "mtp") == expected_graph


@pytest.mark.parametrize(
    ("model", "other_fields", "is_shared"),
    [
        ("shared1", {"model": "shared2"}, True),
        ("shared1", {"model": "shared2", "hardware": "h200"}, False),
        ("shared1", {"model": "shared2", "lengths": None}, False),
        ("shared1", {"model": "shared2", "spec": "mtp"}, False),
        ("separate1", {"model": "separate2"}, False),
        ("unknown1", {"model": "unknown2"}, False),
    ],
)
def test_only_interchangeable_releases_share_chart_line(model, other_fields, is_shared):
    curve = Curve(model, "fp8", "b200", "sglang", (8192, 1024))
    other_curve = curve._replace(**other_fields)
    assert (get_chart_line(curve, NAMES) == get_chart_line(other_curve, NAMES)) == is_shared
