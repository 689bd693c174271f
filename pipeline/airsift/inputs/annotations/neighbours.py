"""Recordings that another program names only roughly: with no extension, or with a tidied name."""

import contextlib
import posixpath
import re
from collections import defaultdict

from airsift.inputs.sheets import beside
from airsift.inputs.sources import is_sidecar
from airsift.storage.locations import Location


def tidied(name: str) -> str:
    """As Label Studio changes the name of an upload."""
    return re.sub(r"[^-\w./]", "", name.replace(" ", "_"))


def paths_in(folder: Location) -> list[str]:
    return folder.call(lambda fs, path: fs.ls(path, detail=False))


class Neighbours:
    """Finds them from the annotations' own folder, listing each folder once."""

    def __init__(self, annotations: Location) -> None:
        self._annotations = annotations
        self._listed: dict[str, defaultdict[str, set[str]]] = {}

    def find(self, name: str) -> str:
        """The one recording that `name` can mean. With none or several, just where it would be."""
        folder, rough = posixpath.split(guess := beside(self._annotations, name))
        if folder not in self._listed:
            names = self._listed.setdefault(folder, defaultdict(set))
            with contextlib.suppress(FileNotFoundError):
                for file in map(posixpath.basename, paths_in(Location(folder or "."))):
                    for form in () if is_sidecar(file) else (file, tidied(file)):
                        names[form].add(file)
                        names[posixpath.splitext(form)[0]].add(file)
        found = self._listed[folder][rough]
        return posixpath.join(folder, *found) if len(found) == 1 else guess
