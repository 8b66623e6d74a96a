"""A named story, and the flow that is meant to meet it."""

from collections.abc import Callable
from dataclasses import dataclass
from inspect import cleandoc

from reingest.sandbox.world import World

Story = Callable[[World], object]


@dataclass(frozen=True)
class Scenario:
    name: str
    summary: str
    flow: str
    story: Story

    @classmethod
    def of(cls, story: Story, flow: str = "recover") -> "Scenario":
        """Named after the function, and summed up by its docstring's first line."""
        summary = cleandoc(story.__doc__ or "").partition("\n")[0]
        return cls(getattr(story, "__name__", "story").replace("_", "-"), summary, flow, story)
