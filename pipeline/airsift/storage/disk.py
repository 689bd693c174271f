"""What an object store gives for free, on a local disk: whole writes and true listings."""

import contextlib
import os
import shutil
from collections.abc import Iterator


def read(path: str, start: int, end: int | None) -> bytes:
    with open(path, "rb") as file:
        if start:
            file.seek(start)
        return file.read(None if end is None else end - start)


def write(path: str, data: bytes) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    unfinished = _temporary(path)
    try:
        with open(unfinished, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(unfinished, path)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.remove(unfinished)


def create(path: str, data: bytes) -> None:
    """Renames a folder, which fails if the target has a file in it. Not every disk has links."""
    folder, name = os.path.split(path)
    unfinished = _temporary(folder)
    try:
        write(os.path.join(unfinished, name), data)
        os.rename(unfinished, folder)
    finally:
        shutil.rmtree(unfinished, ignore_errors=True)


def move(path: str, target: str) -> None:
    os.makedirs(os.path.dirname(target), exist_ok=True)
    with contextlib.suppress(FileNotFoundError):
        os.replace(path, target)


def list_files(folder: str, *, recursive: bool) -> Iterator[tuple[str, int]]:
    """Names and sizes. fsspec would take a folder that it may not read for an empty one."""
    with contextlib.suppress(FileNotFoundError), os.scandir(folder) as entries:
        for entry in entries:
            if not entry.is_dir():
                with contextlib.suppress(FileNotFoundError):
                    yield entry.name, entry.stat().st_size
            elif recursive:
                inner = list_files(entry.path, recursive=True)
                yield from ((f"{entry.name}/{name}", size) for name, size in inner)


def _temporary(path: str) -> str:
    return os.path.join(os.path.dirname(path), f".{os.urandom(8).hex()}.tmp")
