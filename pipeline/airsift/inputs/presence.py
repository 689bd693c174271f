"""Whether recordings that the tables name are still where they were."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from airsift.errors import UsageError
from airsift.inputs.sources import unescaped
from airsift.inputs.walk import ABSENT, look_up
from airsift.storage.locations import Location, is_url
from airsift.storage.retry import CredentialsError, on_each


class Presence:
    """A store that fails once is not asked again."""

    def __init__(self) -> None:
        self._away: set[str] = set()

    def of(self, names: Sequence[str]) -> list[bool | None]:
        """For each: whether it is there, or None if its store does not tell."""
        return list(on_each(self._one, names, is_url))

    def _one(self, name: str) -> bool | None:
        store = "/".join(name.split("/")[:3]) if is_url(name) else None
        if store in self._away:
            return None
        path = unescaped(name)
        try:
            sources = [look_up(Location(text).failing_fast())[1] for text in {name, path}]
        except CredentialsError:
            sources = []
        if any(source.size is not None for source in sources):
            return True
        if {source.version for source in sources} == {ABSENT}:
            return False
        self._away |= {store} if store else set()
        return None


class Absences(NamedTuple):
    withdrawn: set[str]
    doubtful: dict[str, str]
    """Recordings that were not found and may yet be there, each with the reason."""


def absences(names: Sequence[str], inputs: Collection[str]) -> Absences:
    """A file counts as withdrawn only beside another of its input that is still there."""
    present = dict(zip(names, Presence().of(names), strict=True))
    alive = {folder for name in names if present[name] for folder in folders_of(name)}
    held = Counter(folder for name in names if not present[name] for folder in folders_of(name))
    first, last = min(names, default=""), max(names, default="")
    top = next((folder for folder in folders_of(first) if last.startswith(f"{folder}/")), None)
    exists: dict[str, bool] = {}

    def doubt(name: str) -> str | None:
        if present[name] is None:
            return f"{name.rpartition('/')[0]} cannot be read"
        folders = list(folders_of(name))
        root = next((folder for folder in folders if folder in inputs), None)
        # An input that was a manifest, or that format 1 did not record, has no known folder.
        root = root or (top if not inputs else folders[0])
        for folder in folders:
            if folder in alive:
                return None
            if folder not in exists:
                exists[folder] = _may_exist(folder)
            if folder == root or (exists[folder] and held[folder] > 1):
                return f"no recording is left in {folder}, as when a disk is not mounted"
        return "none of the recordings is left"

    doubts = {name: doubt(name) for name in names if not present[name]}
    withdrawn = {name for name, reason in doubts.items() if not reason}
    return Absences(withdrawn, {name: reason for name, reason in doubts.items() if reason})


def folders_of(name: str) -> Iterator[str]:
    """From the innermost outwards."""
    while (name := name.rpartition("/")[0]) and not name.endswith(":/"):
        yield name


def _may_exist(folder: str) -> bool:
    try:
        return Location(folder, is_input=True).failing_fast().info() is not None
    except OSError, UsageError:
        return True
