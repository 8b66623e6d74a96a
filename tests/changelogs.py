"""Made-up changelogs, and commits of them."""

import pygit2
import yaml
from hypothesis import strategies as st

PULL = "https://github.com/lab/bench/pull/"


def entry(key, pr=1, description="Update", more=""):
    link = f"{PULL}{pr}" if isinstance(pr, int) else pr
    lines = f'- config-keys:\n    - {key}\n{more}  description:\n    - "{description}"\n'
    return f"{lines}  pr-link: {link}\n".encode()


def changelog(*entries):
    return b"\n".join(entries)


def commit_versions(folder, *versions, path="perf-changelog.yaml", subject="Change (#9)"):
    """One commit on HEAD for each version of the file. Returns the last."""
    repo = pygit2.init_repository(folder, bare=True)
    author = pygit2.Signature("on-call", "on-call@example.com", 0, 0)
    for version in versions:
        index = pygit2.Index()
        index.add(pygit2.IndexEntry(path, repo.create_blob(version), pygit2.enums.FileMode.BLOB))
        parents = [] if repo.head_is_unborn else [repo.head.target]
        repo.create_commit("HEAD", author, author, subject, index.write_tree(repo), parents)
    return repo[repo.head.target]


_PIECES = [
    "\n",
    "\t",
    " ",
    "\r",
    "\x85",
    "\u2028",
    "# no",
    "pr-link: x",
    ": ",
    "'",
    '"',
    "恢复",
    "😀",
]
prose = st.lists(st.sampled_from([*_PIECES, "=======", "yes", "1"]) | st.text(max_size=5)).map(
    "".join
)
fields = st.fixed_dictionaries(
    {
        "config-keys": st.lists(st.sampled_from(["a", "b-*", "*-c"]), min_size=1, max_size=2),
        "description": st.lists(prose, min_size=1, max_size=3),
        "pr-link": st.sampled_from([f"{PULL}9", "XXX", f"{PULL}9/changes"]),
    },
    optional={
        "evals-only": st.booleans(),
        "eval-min-prefill-ep": st.integers(1, 8),
        "scenario-type": st.just(["agentic-coding"]),
        "not-yet-invented": st.dictionaries(st.sampled_from(["pr-link", "x"]), prose),
    },
)


@st.composite
def written(draw):
    """An entry's fields, and their text in any key order and style."""
    values = draw(fields)
    ordered = dict(draw(st.permutations(list(values.items()))))
    text = yaml.dump(
        [ordered],
        Dumper=yaml.CSafeDumper,
        sort_keys=False,
        allow_unicode=True,
        default_flow_style=draw(st.sampled_from([False, None])),
        width=draw(st.sampled_from([20, 200])),
    )
    return values, text.encode() + draw(st.sampled_from([b"", b"  \n", b"\n# Next: GB300\n"]))
