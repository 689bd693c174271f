"""Which audio is left out, and which is held out: by speaker, artist or game."""

import zlib

UNLICENSED = "generated-songs"
"""The corpus's source that states no licence."""
ONE_GROUP = ("pockettorah", "donateacry")
"""More is gathered from these without the speakers' names, so none of theirs can be held out."""

HELD_OUT_SHARE = 0.07
ALWAYS_TRAINED = ("tom-lehrer", "cc-songs-misc", "marsshooter", "Veronica Brandt", "pockettorah")
ALWAYS_TRAINED += ("berklee", "donateacry", "max-samples-applause", "frozen-bubble-sfx")
"""Each of these groups is much of its kind."""
ALWAYS_HELD = ("turkish-makam-acapella/idil", "esc50-free-clapping")
"""Prefixes of groups. Chance alone would hold out no singer and no applause."""


def is_held_out(group: str) -> bool:
    """What is made from a voice stays on that voice's side."""
    group = group.removeprefix("made/")
    drawn = zlib.crc32(group.encode()) % 1000 < 1000 * HELD_OUT_SHARE
    return group.startswith(ALWAYS_HELD) or (drawn and group not in ALWAYS_TRAINED)
