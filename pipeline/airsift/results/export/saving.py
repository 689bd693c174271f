"""Writing exports and reports to any location."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

from airsift.errors import UsageError
from airsift.storage.locations import Location, PathOrUrl


def write_files(
    files: Iterator[tuple[str, str]], output: PathOrUrl, *, overwrite: bool, at_once: int
) -> list[str]:
    """Writes each name and text below `output`, and returns the names."""
    folder = Location.of(output)

    def put(file: tuple[str, str]) -> bool:
        target, data = folder / file[0], file[1].encode()
        # A file that differs may hold someone's corrections.
        if not overwrite and target.call(lambda fs, path: fs.isfile(path)):
            return target.read() == data
        target.call(lambda fs, path: fs.pipe_file(path, data))  # `write` waits for the disk
        return True

    written: list[str] = []
    kept: list[str] = []
    with ThreadPoolExecutor(32) as threads, folder.reported("cannot be written"):
        while batch := list(islice(files, at_once)):
            outcomes = map(put, batch) if folder.is_local else threads.map(put, batch)
            for (name, _), is_written in zip(batch, outcomes, strict=True):
                (written if is_written else kept).append(name)
    if kept:
        raise UsageError(
            f"{folder / kept[0]} is there already with other content, and was left as it is "
            f"({len(kept)} such in all; {len(written)} exported). --overwrite replaces them."
        )
    return written
