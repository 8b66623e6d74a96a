"""What the operator or the schedule asks for."""

import re
from dataclasses import dataclass

from reingest.errors import BadInput

_FORMS = {
    "sha": ("[0-9a-fA-F]{7,40}", "7 to 40 hex digits"),
    "ref": (r"(?!.*\.\.)\w[\w./-]{0,254}", "the name of a branch or a tag"),
    "delete_run": ("[1-9][0-9]{0,9}", "a run id of up to 10 digits"),
}
_MODES = ("sha", "ref", "new", "backfill", "delete_run", "restore")


@dataclass(frozen=True)
class CollectivexRequest:
    """What to ingest or remove. With no mode, it means the base branch's newest results commit."""

    sha: str = ""
    ref: str = ""
    new: bool = False
    backfill: bool = False
    delete_run: str = ""
    restore: str = ""
    prune: bool = False
    dry_run: bool = False
    dispatch: bool = False
    accept: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        modes = [_option(mode) for mode in _MODES if getattr(self, mode)]
        if len(modes) > 1:
            raise BadInput(f"{' and '.join(modes)} do not go together; give one of them")
        if self.prune and not self.backfill:
            raise BadInput("--prune needs --backfill, which finds the runs to keep")
        if self.dispatch and (self.many or self.delete_run or self.restore):
            raise BadInput(f"--dispatch sends one commit, so it does not go with {modes[0]}")
        for name, (pattern, form) in _FORMS.items():
            text = getattr(self, name)
            if text and not re.fullmatch(pattern, text.strip(), re.ASCII):
                raise BadInput(f"{_option(name)} takes {form}")

    @property
    def many(self) -> bool:
        return self.new or self.backfill

    @property
    def writes(self) -> bool:
        """Whether the request writes to the database."""
        return not (self.dry_run or self.dispatch)


def _option(name: str) -> str:
    return "--" + name.replace("_", "-")
