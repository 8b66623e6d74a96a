"""What a path is to a benchmark job. A path that no rule here knows may matter to any job."""

import re
from collections.abc import Collection
from enum import Enum, auto
from fnmatch import translate

from reingest.drift.tree import Tree
from reingest.upstream.changelog.entries import PATHS as CHANGELOG_PATHS
from reingest.upstream.changelog_entry import AGENTIC, FIXED
from reingest.upstream.matrix.configs import MASTER_FILES
from reingest.upstream.matrix.jobs import Point

CHANGELOG = "perf-changelog.yaml"


class Role(Enum):
    PROSE = auto()
    UNUSED = auto()
    """Tests, CI control and other projects."""
    MASTER = auto()
    ELSEWHERE = auto()
    """An input of some configs, node shapes or scenarios only."""
    SHARED = auto()


def _any_of(*globs: str) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, globs)))


# From the repository's root.
_OTHER_PROJECTS = _any_of("collectivex/*", "operatorx/*", "experimental/*")
_FEEDING_WORKFLOWS = _any_of("run-sweep.yml", "collect-*.yml", "benchmark*-tmpl.yml")
_WORKFLOWS = ".github/workflows/"
_TEMPLATES = {False: "benchmark-tmpl.yml", True: "benchmark-multinode-tmpl.yml"}

# From the benchmark project's root.
_UNUSED = _any_of(
    "docs/*",
    "configs/ci-priority.yaml",
    "infx/tests/*",
    "infx/workflows/*",
    "infx/klaud/*",
    "infx/github.py",
    "utils/runner_setup/*",
)
_UNUSED_IN_ROOT_LAYOUT = _any_of(
    *(".agents/*", ".claude/*", ".gitignore", ".mcp.json", "LICENSE", "*configs/deprecated/*"),
    *(".github/CODEOWNERS", ".github/dependabot.yml", ".github/*_TEMPLATE/*"),
    *("*/test_*.py", "*/conftest.py", "*/pytest.ini", "utils/changelog_gate_tests/*"),
    *("utils/*_perf_changelog*.py", "utils/*_reusable_sweep_*.py", "utils/merge_with_reuse.sh"),
    *("utils/recover_failed_ingest.py", "utils/ci_priority.py"),
    *("utils/calc_success_rate.py", "utils/compare_results.py"),
)
_CLIENTS = {
    FIXED: _any_of("utils/bench_serving/*", "infx/bench_serving/*", "infx/bench/*"),
    AGENTIC: _any_of("utils/aiperf", "utils/aiperf/*", "utils/trace-replay", "infx/bench/*"),
}
_LAUNCHER_PACKAGES = _any_of("infx/launch/*", "infx/srt_slurm/*", "utils/srt-slurm")
_SHARED_BLOCK = re.compile(r"configs/srt-recipes/(agentic|fixed-sequence)(-single|-multi)?\.yaml")
_RECIPE = re.compile(r"(?:^|/)benchmarks/\w+_node/[\w-]+-recipes/(?!configs/).+\.ya?ml$")
_SCRIPT = re.compile(r"(?:^|/)benchmarks/(?:.+/)?[^/_]+_(?:[a-z]*fp|bf|int)\d+_[^/]+\.sh$")
_LAUNCHER = re.compile(r"runners/launch_[^/]+\.sh")


def is_master(path: str) -> bool:
    folder, _, name = path.rpartition("/")
    return name in MASTER_FILES and folder.endswith("configs")


def belongs_to_a_config(path: str) -> bool:
    return is_master(path) or bool(_RECIPE.search(path) or _SCRIPT.search(path))


def is_client(path: str, tree: Tree, points: Collection[Point]) -> bool:
    """Tell whether a file is part of the program that sends these points' requests."""
    scenarios = {point.scenario for point in points} & _CLIENTS.keys()
    return any(_CLIENTS[scenario].match(path.removeprefix(tree.root)) for scenario in scenarios)


def is_in_launcher_package(path: str, tree: Tree) -> bool:
    return bool(_LAUNCHER_PACKAGES.match(path.removeprefix(tree.root)))


def template(point: Point) -> str:
    return _WORKFLOWS + _TEMPLATES[point.multinode]


def shared_blocks(point: Point, tree: Tree) -> list[str]:
    """The fragments that the launcher may lay under the point's recipe. No YAML names them."""
    scenario = "agentic" if point.agentic else "fixed-sequence"
    shape = "multi" if point.multinode else "single"
    stem = f"{tree.root}configs/srt-recipes/{scenario}"
    return [f"{stem}.yaml", f"{stem}-{shape}.yaml"]


def role_of(path: str, tree: Tree, points: Collection[Point]) -> Role:
    """By its name alone. A file that the points' inputs name counts whatever this says."""
    if path.endswith(".md") or path in CHANGELOG_PATHS:
        return Role.PROSE
    if is_master(path) and path.startswith(tree.config_folder):
        return Role.MASTER
    if path.startswith(_WORKFLOWS):
        return _workflow_role(path.removeprefix(_WORKFLOWS))
    if _OTHER_PROJECTS.match(path):
        return Role.UNUSED
    if not path.startswith(tree.root):
        return Role.SHARED
    inner = path.removeprefix(tree.root)
    if _UNUSED.match(inner):
        return Role.UNUSED
    if _RECIPE.match(inner) or _SHARED_BLOCK.fullmatch(inner):
        return Role.ELSEWHERE
    return Role.SHARED if tree.root else _root_layout_role(path, points)


def _workflow_role(name: str) -> Role:
    if name in _TEMPLATES.values():
        return Role.ELSEWHERE
    return Role.SHARED if _FEEDING_WORKFLOWS.match(name) else Role.UNUSED


def _root_layout_role(path: str, points: Collection[Point]) -> Role:
    if _UNUSED_IN_ROOT_LAYOUT.match(path):
        return Role.UNUSED
    if _SCRIPT.match(path) or _LAUNCHER.fullmatch(path):
        return Role.ELSEWHERE
    if path.startswith("benchmarks/multi_node/") and not any(point.multinode for point in points):
        return Role.ELSEWHERE
    return Role.SHARED
