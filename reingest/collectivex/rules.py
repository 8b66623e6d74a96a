"""Turning the demands on a results file into findings."""

from reingest.findings import Finding, FindingKind


def broken(rule: FindingKind, path: str, *problems: str) -> Finding:
    return rule(f"{path} {rule.message}", problems)


def require(rule: FindingKind, path: str, demands: dict[str, bool]) -> list[Finding]:
    """Reports the demands that are not met. `demands` maps each one to whether it holds."""
    return report(rule, path, unmet(demands))


def report(rule: FindingKind, path: str, problems: list[str]) -> list[Finding]:
    return [broken(rule, path, *problems)] if problems else []


def unmet(demands: dict[str, bool], prefix: str = "") -> list[str]:
    return [prefix + demand for demand, holds in demands.items() if not holds]
