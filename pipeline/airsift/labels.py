"""The labels. Arrays hold `Label` values as int8; tables hold their lower-case names."""

from enum import IntEnum


class Label(IntEnum):
    """The first four are numbered so that bit 0 is "any speech" and bit 1 is "any music"."""

    NOISE = 0
    SPEECH = 1
    MUSIC = 2
    BOTH = 3
    SILENCE = 4
    MISSING = 5
    UNCLASSIFIED = 6

    @property
    def text(self) -> str:
        return self.name.lower()


LABEL_NAMES = tuple(label.text for label in Label)
"""Indexed by `Label`."""

SHOWN_LABELS = ("speech", "music", "both", "noise", "silence", "missing", "unclassified")
"""The order in which tables and summaries list the labels."""

ANY_SPEECH = ("speech", "both")
ANY_MUSIC = ("music", "both")
