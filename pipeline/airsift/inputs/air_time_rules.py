"""The path pattern and time zone of each input, as an OUT remembers them from job to job."""

import functools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from airsift.inputs.path_pattern import PathPattern
from airsift.inputs.zones import zone_named

MOST_INPUTS = 1000


class Rule(NamedTuple):
    path_pattern: str | None = None
    timezone: str | None = None
    """None only in an OUT of format 1, which did not record it."""

    @property
    def pattern(self) -> PathPattern | None:
        return _compiled(self.path_pattern, self.timezone) if self.path_pattern else None


_compiled = functools.cache(PathPattern)


class AirTimeRules:
    """By the name of a folder or manifest. The rule under "" is for any other, and for queries."""

    def __init__(self, stored: Mapping[str, Sequence[str | None]]) -> None:
        self.by_input = {name: Rule(*rule) for name, rule in stored.items()}

    @property
    def timezone(self) -> str | None:
        return self.rule_for("").timezone

    def rule_for(self, name: str) -> Rule:
        while name and name not in self.by_input:
            name = name.rpartition("/")[0]
        return self.by_input.get(name, Rule())

    def update(self, inputs: Sequence[str], path_pattern: str | None, timezone: str | None) -> None:
        """What a job is given holds for its inputs, and for all that lies in them."""
        given = Rule(path_pattern, timezone and zone_named(timezone).key)._asdict()
        changes = {name: value for name, value in given.items() if value is not None}
        folders = tuple(f"{name}/" for name in inputs)
        names = ["", *(name for name in self.by_input if name.startswith(folders)), *inputs]
        changed = {name: self.rule_for(name)._replace(**changes) for name in names}
        kept = {name: rule for name, rule in self.by_input.items() if name not in changed}
        self.by_input = dict(list((kept | changed).items())[-MOST_INPUTS:]) | {"": changed[""]}
