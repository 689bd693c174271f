"""How files start, and how long they say they are. FFmpeg's own answers assume one whole file."""

import re
import struct
from collections.abc import Iterator
from typing import NamedTuple

from airsift.audio.elementary import find_frames
from airsift.audio.view import LONGEST_SIGNATURE, View

_STARTS = {
    "wav": rb"RIFF....WAVE",
    "rf64": rb"RF64....WAVE",
    "avi": rb"RIFF....AVI ",
    "w64": rb"riff\x2e\x91\xcf\x11\xa5\xd6",
    "aiff": rb"FORM....AIF[FC]",
    "caf": rb"caff\0\x01\0\0",
    "au": rb"\.snd\0\0......\0\0\0[\x01-\x1b]",
    "flac": rb"fLaC[\0\x80]\0\0\x22",
    "ogg": rb"OggS\0\x02\0{8}",
    "mp4": rb"\0\0\0.ftyp",
    "matroska": rb"\x1a\x45\xdf\xa3.{1,8}\x42[\x82\x86]",
    "asf": rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11",
    "flv": rb"FLV\x01.\0\0\0\x09",
    "mxf": rb"\x06\x0e\x2b\x34\x02\x05\x01\x01\x0d\x01\x02\x01\x01\x02",
    "wv": rb"wvpk.....\x04.{6}\0{4}(?!\0{4}).{5}[\x08-\x0f\x18-\x1f]",
    "tta": rb"TTA1\x01\0.\0.\0",
    "ape": rb"MAC \x96\x0f",
    "rm": rb"\.RMF\0\0\0",
    "nut": rb"nut/multimedia container",
    "amr": rb"#!AMR(?:-WB)?\n",
}
SIGNATURES = {name: re.compile(start, re.DOTALL) for name, start in _STARTS.items()}

_ASF_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
_MATROSKA_SEGMENT = bytes.fromhex("18538067")
_OGG_PAGE = re.compile(rb"OggS\0([\0-\x07])(.{8})(.{4})", re.DOTALL)
_LONGEST_OGG_PAGE = 1 << 16
_PLACEHOLDERS = range(0x7FFF0000, 0x80000100), range(0xFFFF0000, (1 << 32) + (1 << 16))
_MOST_BOXES = 32
_SEARCH_BYTES = 1 << 20


class Stated(NamedTuple):
    size: int | None = None
    seconds: float | None = None

    def fills(self, view: View) -> bool:
        """Nothing is cut off, and there is no room for more than an index or a tag."""
        return self.size is not None and 0 <= view.size - self.size <= min(
            self.size // 100, 1 << 20
        )


def is_placeholder(size: int) -> bool:
    """What recorders write while they do not know the size yet."""
    return size == 0 or size > 1 << 62 or any(size in values for values in _PLACEHOLDERS)


def format_at(head: bytes) -> str | None:
    return next((name for name, start in SIGNATURES.items() if start.match(head)), None)


def find_start(view: View, position: int) -> int | None:
    """The next place at which a file or a row of bare frames starts."""
    if format_at(view.peek(position, LONGEST_SIGNATURE)):
        return position
    for at in range(position, view.size, _SEARCH_BYTES):
        data = view.peek(at, _SEARCH_BYTES + (1 << 16))
        found = [match.start() for start in SIGNATURES.values() if (match := start.search(data))]
        if frames := find_frames(data[: min([*found, _SEARCH_BYTES])], data):
            return at + frames.start
        if found:
            return at + min(found)
    return None


def stated_in(view: View, head: bytes) -> Stated:
    """WAV has its own module."""
    size = None
    match format_at(head):
        case "avi":
            size = 8 + int.from_bytes(head[4:8], "little")
        case "w64":
            size = int.from_bytes(head[16:24], "little")
        case "aiff":
            size = 8 + int.from_bytes(head[4:8])
        case "au":
            size = int.from_bytes(head[4:8]) + int.from_bytes(head[8:12])
        case "mp4":
            size = _end_of_boxes(view)
        case "matroska" if 0 <= (at := head.find(_MATROSKA_SEGMENT) + 4) < len(head) - 8:
            width = 9 - head[at].bit_length()
            unknown = (1 << 7 * width) - 1
            body = int.from_bytes(head[at : at + width]) & unknown
            size = None if body == unknown else at + width + body
        case "asf":
            header = view.peek(0, min(int.from_bytes(head[16:24], "little"), 1 << 24))
            fields = header.partition(_ASF_PROPERTIES)[2][:76].ljust(76, b"\1")
            size, play_100_ns, preroll_ms, flags = struct.unpack("<24xQ16xQ8xQI", fields)
            is_live = flags & 1
            return Stated() if is_live else Stated(size, play_100_ns / 1e7 - preroll_ms / 1e3)
        case "caf" if (at := head.find(b"data") + 4) > 4:
            size = at + 8 + int.from_bytes(head[at : at + 8])
        case "mxf" if footer := int.from_bytes(
            head[17 + head[16] % 128 * (head[16] > 127) :][24:32]
        ):
            size = footer
    return Stated(None if size is None or is_placeholder(size) else size)


def _end_of_boxes(view: View) -> int | None:
    at = 0
    for _ in range(_MOST_BOXES):
        size, name, long_size = struct.unpack(">I4sQ", view.peek(at, 16).ljust(16, b"\0"))
        if not name.isalpha() or name[:1].isupper() or (at and name == b"ftyp"):
            return at
        if (size := long_size if size == 1 else size) < 8:
            return None
        at += size
    return None


def ogg_pages(data: bytes) -> Iterator[tuple[int, bool, int, bytes]]:
    """Each page's place, whether it starts a stream, its granule position and its stream."""
    for page in _OGG_PAGE.finditer(data):
        granule = int.from_bytes(page[2], "little", signed=True)
        yield page.start(), bool(page[1][0] & 2), granule, page[3]


def ogg_granules(view: View, index: int) -> tuple[int, int] | None:
    """Stream `index`'s first and last granule position. None if the file ends with another."""
    first = list(ogg_pages(view.peek(0, _LONGEST_OGG_PAGE)))
    serial = [serial for _, starts, _, serial in first if starts][index : index + 1]
    whole = View(view.file, view.start, view.end)
    last = ogg_pages(whole.peek(max(view.size - 2 * _LONGEST_OGG_PAGE, 0), 2 * _LONGEST_OGG_PAGE))
    early, late = ([p[2] for p in pages if p[2] > 0 and p[3] in serial] for pages in (first, last))
    return (early[0] if early else 0, late[-1]) if late else None


def end_of_ogg_packet(view: View, page: int) -> int:
    """The end of its page, or of the next if it may go on there or the view stops in that one."""
    end = _end_of_ogg_page(view, page)
    after, goes_on = _end_of_ogg_page(view, end), sum(view.peek(end + 5, 1)) & 1
    return after if goes_on or after > view.size else end


def _end_of_ogg_page(view: View, page: int) -> int:
    head = view.peek(page, 27 + 255).ljust(27, b"\0")
    return page + head.startswith(b"OggS") * (27 + head[26] + sum(head[27 : 27 + head[26]]))
