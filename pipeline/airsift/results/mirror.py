"""Where each recording lies in a tree that mirrors the input."""

import hashlib
import posixpath
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from urllib.parse import quote

from duckdb import DuckDBPyConnection

from airsift.errors import UsageError
from airsift.storage.locations import Location, PathOrUrl


@dataclass(frozen=True)
class Mirror:
    root: str
    """What the names of all recordings start with. It ends in a slash, or is empty."""

    @classmethod
    def of(cls, db: DuckDBPyConnection, root: PathOrUrl | None = None) -> Mirror:
        """By default, below the deepest folder that holds every recording, selected or not."""
        [ends] = db.sql("SELECT min(#1), max(#1) FROM internal.every_recording").fetchall()
        pairs = zip(*((end or "").split("/")[:-1] for end in ends), strict=False)
        shared = "".join(f"{part}/" for part, _ in takewhile(lambda p: p[0] == p[1], pairs))
        if root is None:
            return cls(shared)
        place = Location.of(root)
        folder = (place.path if place.is_local else str(place)).rstrip("/") + "/"
        if not shared.startswith(folder):
            raise UsageError(f"--root {folder} does not hold all recordings. {shared} does.")
        return cls(folder)

    def address(self, recording: str, audio_url: str) -> str:
        """The recording's URL, on a server that offers the root at `audio_url`."""
        joint = "" if audio_url.endswith(("/", "=")) else "/"
        return audio_url + joint + quote(recording.removeprefix(self.root))

    def names(self, recordings: Sequence[str]) -> list[str]:
        """A relative path for each, with no extension unless two would then be the same."""
        paths = [_harmless(recording.removeprefix(self.root)) for recording in recordings]
        names = [posixpath.splitext(path)[0] for path in paths]
        for index in _clashes(names):
            names[index] = paths[index]
        for index in _clashes(names):
            names[index] += "-" + hashlib.sha256(recordings[index].encode()).hexdigest()[:8]
        return names


def _harmless(path: str) -> str:
    """An object's key may hold `..` or `//`. Its export stays inside the folder all the same."""
    parts = path.replace("://", "/", 1).split("/")
    return "/".join("_" * len(part) if part in (".", "..") else part for part in parts if part)


def _clashes(names: list[str]) -> list[int]:
    """On macOS and Windows, names that differ only in case or in how accents are coded clash."""
    keys = [unicodedata.normalize("NFC", name).casefold() for name in names]
    counts = Counter(keys)
    return [index for index, key in enumerate(keys) if counts[key] > 1]
