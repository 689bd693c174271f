"""Writing exports and reports to any location."""

import posixpath
import zlib
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

from airsift.errors import UsageError
from airsift.storage.locations import Location, PathOrUrl


class Written(list[str]):
    """The paths of an export's files, within its folder."""

    def __init__(self, names: Iterable[str] = (), failed: Mapping[str, str] | None = None) -> None:
        super().__init__(names)
        self.failed = dict(failed or {})
        """The recordings whose clips could not be cut, each with the reason."""


def write_files(
    files: Iterator[tuple[str, str]], output: PathOrUrl, *, overwrite: bool, at_once: int
) -> Written:
    """Writes each name and text below `output`, and returns the names."""
    folder = Location.of(output)

    def put(file: tuple[str, str]) -> bool:
        target, data = folder / file[0], file[1].encode()
        # A file that differs may hold someone's corrections.
        if not overwrite and target.call(lambda fs, path: fs.isfile(path)):
            return target.read() == data
        target.call(lambda fs, path: fs.pipe_file(path, data))  # `write` waits for the disk
        return True

    written = Written()
    kept: list[str] = []
    with ThreadPoolExecutor(32) as threads, folder.reported("cannot be written"):
        while batch := [(within_limit(name), text) for name, text in islice(files, at_once)]:
            outcomes = map(put, batch) if folder.is_local else threads.map(put, batch)
            for (name, _), is_written in zip(batch, outcomes, strict=True):
                (written if is_written else kept).append(name)
    if kept:
        raise UsageError(
            f"{folder / kept[0]} is there already with other content, and was left as it is "
            f"({len(kept)} such in all; {len(written)} exported). --overwrite replaces them."
        )
    return written


def within_limit(path: str) -> str:
    """Disks take 255 bytes for each name. A longer one is cut, and ends in a hash of the whole."""
    names = [name.encode() for name in path.split("/")]
    for index, name in enumerate(names):
        if len(name) > 255:
            ending = f"-{zlib.crc32(name):08x}".encode() + posixpath.splitext(name)[1][:16]
            names[index] = name[: 255 - len(ending)] + ending
    return "/".join(name.decode(errors="ignore") for name in names)
