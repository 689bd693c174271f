"""A recording as the listing knows it: where it is, what it is called, and which version."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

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
    afpk idx zip gz bz2 xz 7z tar rar py sh bat ipynb airsift tmp part crdownload bak lock
"""
_SIDECAR_SUFFIXES = frozenset(_SIDECARS.split())
_SYSTEM_FOLDERS = {"_airsift", "__MACOSX", "@eaDir", "$RECYCLE.BIN", "#recycle", "lost+found"}
_SYSTEM_FOLDERS |= {"System Volume Information"}
_PLAIN_DOCUMENTS = {"readme", "license", "licence", "copying", "md5sums", "sha256sums", "_success"}
_VERSION_KEYS = (
    "ETag",
    "etag",
    "generation",
    "mtime",
    "LastModified",
    "Last-Modified",
    "last_modified",
    "created",
)


class Source(NamedTuple):
    name: str
    """The `recording` column."""
    size: int | None = None
    """None if it could not be looked up; `version` then says why."""
    version: str = ""
    on_air: OnAir | None = None
    """None where the job was given nothing to tell it from."""
    private_location: str | None = None
    """Where `name` will not open it: a URL with a password, a path that is not Unicode."""
    has_rows: bool = False
    """An earlier version is in the tables."""

    @property
    def location(self) -> Location:
        return Location(self.private_location or self.name)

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
    name = without_secrets(resolved)
    if not name.isascii():
        name = os.fsencode(name).decode(errors="backslashreplace")
    return Source(name, size, version, private_location=None if name == resolved else resolved)


def version_of(details: Mapping[str, Any]) -> str:
    """From fsspec's `info`."""
    return next((str(details[key]).strip('"') for key in _VERSION_KEYS if details.get(key)), "")


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name in _SYSTEM_FOLDERS


def is_sidecar(name: str) -> bool:
    """Recordings come with any ending, so only what is known to be something else is left out."""
    lower = name.lower()
    _, dot, suffix = lower.rpartition(".")
    return suffix in _SIDECAR_SUFFIXES if dot else lower in _PLAIN_DOCUMENTS
