"""The options that change the labels. All recordings in one OUT share them."""

import math
from dataclasses import dataclass

from airsift.errors import UsageError
from airsift.models.base import DecisionOptions

FAVOUR_LOG_ODDS = 2.0
"""About seven to one."""


@dataclass(frozen=True)
class Settings:
    track: int | None = None
    min_segment: float = 0.0
    max_pause: float = 1.0
    favour: str | None = None
    unclassified: bool = False

    def __post_init__(self) -> None:
        if self.favour not in (None, "speech", "music"):
            raise UsageError(f"--favour is speech or music, not {self.favour!r}.")
        for name in ("track", "min_segment", "max_pause"):
            value = getattr(self, name)
            if value is not None and not 0 <= value < math.inf:
                raise UsageError(f"--{name.replace('_', '-')} is 0 or more, not {value}.")

    @property
    def decision_options(self) -> DecisionOptions:
        return DecisionOptions(
            speech_bias=FAVOUR_LOG_ODDS * (self.favour == "speech"),
            music_bias=FAVOUR_LOG_ODDS * (self.favour == "music"),
            unclassified=self.unclassified,
        )
