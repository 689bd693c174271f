"""Audio with sidecars, and audio sorted into a folder per class."""

import logging
import math
import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator

from airsift.errors import UsageError
from airsift.inputs.annotations.annotated import Annotation
from airsift.inputs.annotations.sidecars import SIDECAR_SUFFIXES, sidecar_marks
from airsift.inputs.annotations.spelling import Spellings
from airsift.inputs.sheets import SHEET_SUFFIXES
from airsift.inputs.sources import is_hidden, is_sidecar
from airsift.inputs.walk import Walker
from airsift.storage.locations import is_url, locate
from airsift.storage.redaction import without_secrets
from airsift.storage.retry import retry

log = logging.getLogger("airsift")


def folder_marks(folder: str, spellings: Spellings) -> Iterator[Annotation]:
    fs, root = locate(folder)
    shown = without_secrets(folder)
    sidecars = _sidecars_by_audio(_files_below(folder))
    has_sidecars, bare = any(sidecars.values()), 0
    for path, own in sidecars.items():
        audio = _location(folder, root, path)
        folders = path[len(posixpath.dirname(root)) :].strip("/").split("/")[:-1]
        # Folders below the given one come first. An initial is a spelling for rows, not folders.
        known = [one for one in folders[1:] + folders[:1] if one in spellings and len(one) > 1]
        if own:
            for sidecar in own:
                yield from sidecar_marks(_location(folder, root, sidecar), audio, spellings)
        elif known or (folders[1:] and not has_sidecars):
            yield Annotation(
                without_secrets(audio), audio, 0.0, math.inf, (known or folders[1:])[0]
            )
        else:
            bare += 1
    if bare == len(sidecars):
        tables = [p for p in fs.ls(root, detail=False) if p.lower().endswith(SHEET_SUFFIXES)]
        raise UsageError(
            f"{shown}: holds neither sidecars nor a folder per class."
            + (f" To use a table, name it: {_location(shown, root, min(tables))}" if tables else "")
        )
    if bare:
        log.warning("%s: %d recordings have no sidecar, and are left out.", shown, bare)


def pair_marks(file: str, spellings: Spellings) -> Iterator[Annotation]:
    """`file` is a recording or a sidecar, and the other lies beside it."""
    fs, path = locate(file)
    folder, root, stem = posixpath.dirname(file) or ".", *posixpath.split(path)
    beside = retry(lambda: fs.ls(root, detail=False))
    stem = posixpath.join(root, stem.partition(".")[0])
    pairs = [
        (_location(folder, root, sidecar), _location(folder, root, audio))
        for audio, own in _sidecars_by_audio(p for p in beside if p.startswith(stem)).items()
        for sidecar in own
        if path in (audio, sidecar)
    ]
    if not pairs:
        raise UsageError(
            f"{without_secrets(file)}: not a table, a Label Studio export or a recording with "
            f"a sidecar of the same name ({', '.join(SIDECAR_SUFFIXES)})."
        )
    for sidecar, audio in pairs:
        yield from sidecar_marks(sidecar, audio, spellings)


def _files_below(folder: str) -> set[str]:
    """The recordings that `label` finds and the sidecars beside them, or else every sidecar."""
    fs, root = locate(folder)
    found = Walker().walk(folder)
    audio = {locate(source.location)[1] if is_url(folder) else path for path, source in found}
    folders = {posixpath.dirname(path) for path in audio}
    others = [p for one in folders for p in fs.ls(one, detail=False)] if audio else fs.find(root)
    return audio | {p for p in others if _is_label_file(p) and not is_hidden(posixpath.basename(p))}


def _sidecars_by_audio(paths: Iterable[str]) -> dict[str, list[str]]:
    """`a.txt` and `a.mp3.txt` both go with `a.mp3`. With no audio at all, they name it."""
    audio, by_stem = [], defaultdict(list)
    for path in sorted(paths):
        if _is_label_file(path):
            by_stem[posixpath.splitext(path)[0]].append(path)
        elif not is_sidecar(posixpath.basename(path)):
            audio.append(path)
    return {
        path: by_stem.get(path) or by_stem.get(posixpath.splitext(path)[0], []) for path in audio
    } or by_stem


def _is_label_file(path: str) -> bool:
    return path.lower().endswith(SIDECAR_SUFFIXES)


def _location(folder: str, root: str, path: str) -> str:
    """`path` lies below `root`, which is `folder` as its file system spells it."""
    return posixpath.join(folder, path.removeprefix(root).lstrip("/"))
