"""The recordings behind the stored OUTs, under the same names and versions on any machine."""

import io
import wave

import fsspec
import numpy as np

from tests.support.media import RATE, demo

ARCHIVE = "memory://released"
PATTERN = "{station}/%Y%m%d-%H.wav"


def put_recording(hour, start_s, end_s):
    name = f"{ARCHIVE}/fm/20240301-{hour:02}.wav"
    with wave.open(buffer := io.BytesIO(), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes((demo(start_s, end_s).clip(-1, 1) * 32767).astype(np.int16).tobytes())
    fs, path = fsspec.url_to_fs(name)
    fs.pipe_file(path, buffer.getvalue() if end_s else b"")
    fs.store[path].created = fs.store[path].created.fromisoformat("2024-03-02T00:00Z")


def first_day():
    for hour, span in enumerate([(0, 20), (20, 45), (0, 0)]):
        put_recording(hour, *span)


def second_day():
    """One recording has changed, and one is new."""
    first_day()
    put_recording(1, 20, 50)
    put_recording(3, 46, 60)
