"""Audio with sidecars, and audio sorted into a folder per class."""

import logging
import math
import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator

from airsift.errors import UsageError
from airsift.inputs.annotations.annotated import Annotation
from airsift.inputs.annotations.lines import SHEET_SIDECARS, is_sidecar_sheet
from airsift.inputs.annotations.neighbours import paths_in
from airsift.inputs.annotations.sidecars import SIDECAR_SUFFIXES, sidecar_marks
from airsift.inputs.annotations.spelling import Spellings
from airsift.inputs.sheets import SHEET_SUFFIXES
from airsift.inputs.sources import is_hidden, is_sidecar
from airsift.inputs.walk import Walker
from airsift.storage.locations import Location

log = logging.getLogger("airsift")


def folder_marks(folder: Location, spellings: Spellings) -> Iterator[Annotation]:
    root = folder.path
    sidecars = _sidecars_by_audio(folder, _files_below(folder))
    has_sidecars, bare = any(sidecars.values()), 0
    for path, own in sidecars.items():
        audio = _below(folder, path)
        folders = path[len(posixpath.dirname(root)) :].strip("/").split("/")[:-1]
        # Folders below the given one come first. An initial is a spelling for rows, not folders.
        known = [one for one in folders[1:] + folders[:1] if one in spellings and len(one) > 1]
        named = folders[1:] or folders[: spellings.any_class]
        if own:
            for sidecar in own:
                yield from sidecar_marks(_below(folder, sidecar), audio.text, spellings)
        elif known or (named and not has_sidecars):
            yield Annotation(str(audio), audio.text, 0.0, math.inf, (known or named)[0])
        else:
            bare += 1
    if bare == len(sidecars):
        tables = [p for p in paths_in(folder) if p.lower().endswith(SHEET_SUFFIXES)]
        raise UsageError(
            f"{folder}: holds neither sidecars nor a folder per class."
            + (f" To use a table, name it: {_below(folder, min(tables))}" if tables else "")
        )
    if bare:
        log.warning("%s: %d recordings have no sidecar, and are left out.", folder, bare)


def pair_marks(file: Location, spellings: Spellings) -> Iterator[Annotation]:
    """`file` is a recording or a sidecar, and the other lies beside it."""
    folder, (root, name) = Location(posixpath.dirname(file.text) or "."), posixpath.split(file.path)
    stem = posixpath.join(root, name.partition(".")[0])
    beside = (path for path in paths_in(folder) if path.startswith(stem))
    pairs = [
        (_below(folder, sidecar), _below(folder, audio).text)
        for audio, own in _sidecars_by_audio(folder, beside).items()
        for sidecar in own
        if file.path in (audio, sidecar)
    ]
    if not pairs:
        raise UsageError(
            f"{file}: not a table, a Label Studio export or a recording with "
            f"a sidecar of the same name ({', '.join(SIDECAR_SUFFIXES)})."
        )
    for sidecar, audio in pairs:
        yield from sidecar_marks(sidecar, audio, spellings)


def _files_below(folder: Location) -> set[str]:
    """The recordings that `label` finds and the sidecars beside them, or else every sidecar."""
    found = Walker().walk(folder)
    audio = {path if folder.is_local else source.location.path for path, source in found}
    folders = {posixpath.dirname(path) for path in audio}
    others = [path for one in folders for path in paths_in(_below(folder, one))]
    others = others or [f"{folder.path}/{name}" for name in folder.files()]
    return audio | {p for p in others if _is_label_file(p) and not is_hidden(posixpath.basename(p))}


def _sidecars_by_audio(folder: Location, paths: Iterable[str]) -> dict[str, list[str]]:
    """`a.txt` and `a.mp3.txt` both go with `a.mp3`. With no audio at all, they name it."""
    audio, by_stem = [], defaultdict(list)
    for path in sorted(paths):
        if _is_label_file(path):
            by_stem[posixpath.splitext(path)[0]].append(path)
        elif not is_sidecar(posixpath.basename(path)):
            audio.append(path)
    named = {p: by_stem.get(p) or by_stem.get(posixpath.splitext(p)[0], []) for p in audio}
    return {
        path: [one for one in own if not _is_other_table(_below(folder, one), bool(named))]
        for path, own in (named or by_stem).items()
    }


def _is_other_table(file: Location, has_audio: bool) -> bool:
    is_sheet = str(file).lower().endswith(SHEET_SIDECARS)
    return is_sheet and not is_sidecar_sheet(file, by_heading=has_audio)


def _is_label_file(path: str) -> bool:
    return path.lower().endswith(SIDECAR_SUFFIXES + SHEET_SIDECARS)


def _below(folder: Location, path: str) -> Location:
    """`path` is as the folder's file system spells it."""
    return folder / path.removeprefix(folder.path).lstrip("/")
