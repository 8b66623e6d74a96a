"""Every declared finding, by subject and by id."""

from collections.abc import Iterable
from difflib import get_close_matches
from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from reingest import findings
from reingest.errors import BadInput
from reingest.findings import FindingKind


@cache
def subjects() -> dict[str, list[FindingKind]]:
    """Returns the findings of each module of this package that declares any."""
    names = sorted(module.name for module in iter_modules(findings.__path__))
    modules = {name: vars(import_module(f"{findings.__name__}.{name}")) for name in names}
    declared = {
        name: [value for value in values.values() if isinstance(value, FindingKind)]
        for name, values in modules.items()
    }
    return {name: kinds for name, kinds in declared.items() if kinds}


@cache
def kinds_by_id() -> dict[str, FindingKind]:
    return {kind.id: kind for kinds in subjects().values() for kind in kinds}


def may_pass(id: str) -> bool:
    """Whether a later run may get past this stop with nobody's help."""
    return id in kinds_by_id() and kinds_by_id()[id].may_pass


def accepted_ids(ids: Iterable[str] | None) -> frozenset[str]:
    """Returns the ids that a person wants to waive. Raises `BadInput` for an unknown one."""
    accepted = frozenset(id.strip().lower() for id in ids or ())
    if unknown := sorted(id for id in accepted if id not in kinds_by_id()):
        waivable = [id for id, kind in kinds_by_id().items() if kind.waivable]
        [nearest] = get_close_matches(unknown[0], waivable, n=1, cutoff=0)
        raise BadInput(f"there is no finding {unknown[0]} to accept; the nearest is {nearest}")
    return accepted
