"""One audio track of a media file."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import BinaryIO

from airsift.audio.link import Link, first_link, is_wma
from airsift.audio.signatures import format_at, ogg_pages
from airsift.audio.view import View
from airsift.errors import RecordingError

LEAST_HOLE_S = 0.04
"""Shorter gaps are filled without a word: coarse timestamps leave them in whole recordings."""
_LEAST_WMA_HOLE_S = 0.12


@dataclass(frozen=True)
class TrackFacts:
    """What the file says of itself. The names are columns of the `recordings` table."""

    container: str
    codec: str
    sample_rate: int
    channels: int
    track: int
    declared_s: float | None


class Track:
    """Audio track `number` of `file`, counted from 0. Use as a context manager.

    `link` is the one that is being read. All else is of the first.
    """

    def __init__(self, file: BinaryIO, *, suffix: str, number: int, mixes: bool = False) -> None:
        whole = View(file, 0, file.seek(0, os.SEEK_END))
        open_at = partial(Link, file, end=whole.end, suffix=suffix, number=number, mixes=mixes)
        self.link = link = _first(whole, open_at)
        self.number, self.length = link.number, link.length
        self.track_count = len(link.container.streams.audio)
        if number >= self.track_count:
            link.close()
            raise RecordingError(
                f"it has no track {number}: its audio tracks are 0 to {self.track_count - 1}"
            )
        self.least_hole_s = _LEAST_WMA_HOLE_S if is_wma(link.codec) else LEAST_HOLE_S
        context = link.stream.codec_context
        self.facts = TrackFacts(
            container=link.format,
            codec=link.codec,
            sample_rate=context.sample_rate,
            channels=context.channels + len(link.companions),
            track=link.number,
            declared_s=link.length.declared_s,
        )

    def __enter__(self) -> Track:
        return self

    def __exit__(self, *_: object) -> None:
        self.link.close()

    def go_to(self, link: Link) -> Link:
        self.link.close()
        self.link = link
        return link


def _first(whole: View, open_at: Callable[[int], Link]) -> Link:
    """A logger may start an Ogg file in the middle of a title, which cannot be decoded."""
    head = whole.peek(0, 1 << 14)
    is_ogg = any(ogg_pages(head)) and format_at(head) in (None, "ogg")
    return (is_ogg and first_link(whole, 0, open_at)) or open_at(0)
