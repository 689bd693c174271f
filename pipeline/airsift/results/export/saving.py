"""Writing exports and reports to any location."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

from airsift.errors import UsageError
from airsift.storage.locations import Location, is_local, locate
from airsift.storage.retry import reported, retry


def write_files(
    files: Iterator[tuple[str, str]], output: Location, *, overwrite: bool, at_once: int
) -> list[str]:
    """Writes each name and text below `output`, and returns the names."""
    fs, folder = locate(output)

    def put(file: tuple[str, str]) -> bool:
        path, data = f"{folder}/{file[0]}", file[1].encode()
        # A file that differs may hold someone's corrections.
        if not overwrite and retry(lambda: fs.isfile(path)):
            return retry(lambda: fs.cat_file(path)) == data
        retry(lambda: fs.pipe_file(path, data))
        return True

    written: list[str] = []
    kept: list[str] = []
    with ThreadPoolExecutor(32) as threads, reported(output, "cannot be written"):
        while batch := list(islice(files, at_once)):
            outcomes = map(put, batch) if is_local(fs) else threads.map(put, batch)
            for (name, _), is_written in zip(batch, outcomes, strict=True):
                (written if is_written else kept).append(name)
    if kept:
        raise UsageError(
            f"{folder}/{kept[0]} is there already with other content, and was left as it is "
            f"({len(kept)} such in all; {len(written)} exported). --overwrite replaces them."
        )
    return written
