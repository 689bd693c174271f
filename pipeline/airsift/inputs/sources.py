"""A recording as the listing knows it: where it is, what it is called, and which version."""

import contextlib
import os
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple

from dateutil import parser

from airsift.errors import TransientError
from airsift.inputs.path_pattern import OnAir
from airsift.storage.locations import Location, split_chain
from airsift.storage.redaction import without_secrets

NOT_ON_AIR = OnAir(None, None)

_SIDECARS = """
    txt text md rst rtf doc docx odt pdf log nfo ini cfg conf toml yaml yml json jsonl xml xmp html
    htm csv tsv xls xlsx ods parquet db sqlite textgrid lab rttm eaf trs srt vtt ass ssa sub scc stl
    ttml lrc cue m3u m3u8 pls xspf asx ffconcat md5 sha1 sha256 sha512 sfv ffp par2 torrent url lnk
    jpg jpeg png gif bmp tif tiff webp svg ico psd heic thm pk pkf peak reapeaks sfk asd aup aup3
    afpk idx zip gz bz2 xz 7z tar rar py sh bat ipynb tgz txz tbz2 airsift tmp part partial
    filepart crdownload bak lock mud mirex
"""
_SIDECAR_SUFFIXES = frozenset(_SIDECARS.split())
_SYSTEM_FOLDERS = {"_airsift", "__MACOSX", "@eaDir", "$RECYCLE.BIN", "#recycle", "lost+found"}
_SYSTEM_FOLDERS |= {"System Volume Information"}
_PLAIN_DOCUMENTS = {"readme", "license", "licence", "copying", "md5sums", "sha256sums", "_success"}
_TIME_KEYS = ("mtime", "LastModified", "Last-Modified", "last_modified", "created", "modify")
_VERSION_KEYS = ("ETag", "etag", "generation", *_TIME_KEYS)
_ARCHIVE_SUFFIX = r"\.(zip|tar|tgz|txz|tbz2|tar\.gz|tar\.xz|tar\.bz2)"
_ARCHIVE = re.compile(rf"{_ARCHIVE_SUFFIX}$", re.IGNORECASE)
_MEMBER = re.compile(rf"(.*?{_ARCHIVE_SUFFIX})/(.+)", re.IGNORECASE | re.DOTALL)


class Source(NamedTuple):
    name: str
    """The `recording` column."""
    size: int | None = None
    """None if it could not be looked up; `version` then says why."""
    version: str = ""
    on_air: OnAir | None = None
    """None where the job was given nothing to tell it from."""
    private_location: str | None = None
    """Where `name` will not open it: a URL with a password, a path that is not Unicode, a
    member of an archive."""
    has_rows: bool = False
    """An earlier version is in the tables."""
    modified_s: float | None = None
    """Since 1970, where the store tells."""
    fingerprint: str | None = None

    @property
    def location(self) -> Location:
        return Location(self.private_location or self.name, is_input=True)

    @property
    def suffix(self) -> str:
        return os.path.splitext(split_chain(self.name)[0])[1]

    def known_size(self) -> int:
        """Raises for a recording that could not be looked up."""
        if self.size is None:
            raise TransientError.unreadable(self.version)
        return self.size

    def __repr__(self) -> str:
        return f"Source({self.name!r})"


def source_at(resolved: str, size: int | None = None, version: str = "") -> Source:
    """`resolved` is the text of a `Location.resolved`."""
    name = printable(without_secrets(resolved))
    return Source(name, size, version, private_location=None if name == resolved else resolved)


def source_from(resolved: str, details: Mapping[str, Any]) -> Source:
    """`details` are as fsspec's `info` gives them."""
    if details["size"] is None:
        return source_at(resolved, None, "the server does not tell its size")
    version = next((str(details[key]).strip('"') for key in _VERSION_KEYS if details.get(key)), "")
    source = source_at(resolved, details["size"], version)
    time = next((details[key] for key in _TIME_KEYS if details.get(key)), None)
    with contextlib.suppress(ValueError, OverflowError):
        time = parser.parse(time.partition(".")[0]) if isinstance(time, str) else time
    if isinstance(time, datetime):
        time = time.replace(tzinfo=time.tzinfo or UTC).timestamp()
    return source._replace(modified_s=time if isinstance(time, int | float) else None)


def printable(path: str) -> str:
    """With escapes for the bytes that are not UTF-8."""
    return path if path.isascii() else os.fsencode(path).decode(errors="backslashreplace")


def unescaped(name: str) -> str:
    """The path that `printable` gave this name, unless the escapes were in the path itself."""
    return re.sub(r"\\x([89a-f][0-9a-f])", lambda byte: chr(0xDC00 + int(byte[1], 16)), name)


def ending_glob(pattern: str) -> str:
    """For "/" and a recording's name. Brackets are common in names, so only * and ? are wild."""
    return "*/" + pattern.removeprefix("./").replace("[", "[[]")


def archive_kind(name: str) -> str | None:
    """`tar` or `zip`, for a file whose members are recordings."""
    found = None if split_chain(name)[1] else _ARCHIVE.search(name)
    return found and ("zip" if found[1].lower() == "zip" else "tar")


def split_member(text: str) -> tuple[str, str] | None:
    """`a/b.tar/c.mp3` may be the member `c.mp3` of `a/b.tar`."""
    found = _MEMBER.match(text)
    return found and (found[1], found[3])


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name in _SYSTEM_FOLDERS


def is_sidecar(name: str) -> bool:
    """Recordings come with any ending, so only what is known to be something else is left out."""
    lower = name.lower()
    _, dot, suffix = lower.rpartition(".")
    is_known = suffix in _SIDECAR_SUFFIXES if dot else lower in _PLAIN_DOCUMENTS
    return is_known or lower.endswith("$folder$")  # Hadoop's marker for a folder
