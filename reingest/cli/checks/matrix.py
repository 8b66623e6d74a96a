"""`reingest check matrix`."""

from collections import Counter
from pathlib import Path
from typing import Any

import click

from reingest.cli.layout import echo
from reingest.cli.output import git_option, json_option, print_json
from reingest.drift.recipe_rules import RecipeRules
from reingest.git.history import History
from reingest.text import count, one_line
from reingest.upstream.matrix.configs import MasterConfigs
from reingest.upstream.matrix.jobs import expand, expand_videos, points_of
from reingest.upstream.matrix.priority import PriorityPolicy


@click.command()
@git_option
@click.option("--ref", default="HEAD", show_default=True, help="The commit whose configs are read.")
@click.argument("patterns", metavar="KEY...", nargs=-1, required=True)
@json_option
def matrix(clone: Path, ref: str, patterns: tuple[str, ...], as_json: bool) -> None:
    """Count the throughput and video jobs of config keys. In a KEY, * matches any text."""
    commit = History.open(clone).commit(ref)
    configs, policy = MasterConfigs.at(commit), PriorityPolicy.at(commit)
    keys = configs.resolve(*(pattern.strip() for pattern in patterns))
    rules = RecipeRules(commit)
    summaries = {key: _summarise_key(configs, key, policy, rules) for key in keys}
    totals = {
        total: sum(summary[total] for summary in summaries.values())
        for total in ("job_count", "point_count")
    }
    if as_json:
        print_json({"keys": summaries, **totals})
        return
    width = max(map(len, keys))  # padded by hand, since importing rich would slow a check down
    for key, summary in summaries.items():
        echo(f"{one_line(key):{width}}  {_describe(summary)}")
        for error in summary["planner_errors"]:
            echo(f"  upstream's planner rejects it: {one_line(error)}")
    if len(keys) > 1:
        echo(f"{count(len(keys), 'key')}: {_counts(totals)}")


def _summarise_key(
    configs: MasterConfigs, key: str, policy: PriorityPolicy | None, rules: RecipeRules
) -> dict[str, Any]:
    throughput_jobs = expand(configs, key)
    jobs = throughput_jobs + expand_videos(configs, key)
    return {
        "job_count": len(jobs),
        "point_count": sum(len(job.concs) for job in jobs),
        "buckets": dict(Counter(job.bucket for job in jobs)),
        "priorities": [str(policy.score(job)) for job in jobs] if policy else [],
        "planner_errors": rules.list_errors(points_of(throughput_jobs)),
    }


def _describe(summary: dict[str, Any]) -> str:
    text = f"{_counts(summary)} ({', '.join(summary['buckets']) or 'no scenario'})"
    scores = sorted(set(summary["priorities"]), key=float)
    return f"{text}, priority {' or '.join(scores)}" if scores else text


def _counts(summary: dict[str, Any]) -> str:
    return f"{count(summary['job_count'], 'job')}, {count(summary['point_count'], 'point')}"
