"""The program of a decoder process: it runs the steps that its parent sends down a pipe.

FFmpeg is native code on untrusted input. Here a crash or a hang costs one file and no worker.
Messages to the parent are ("heartbeat", seconds), ("ask", *question), and last ("done", value) or
("raised", error).
"""

import io
import os
import pickle
import sys
import time
from collections.abc import Callable
from typing import Any, BinaryIO, NamedTuple

from airsift.analysis.steps import Analysis, open_media
from airsift.errors import AirsiftError, InternalError
from airsift.storage.files import RandomAccess

_HEARTBEAT_S = 0.25
_READ_BYTES = 1 << 20


class File(NamedTuple):
    path: str | None
    """None for a file whose bytes come from the parent."""
    size: int
    suffix: str


class Request(NamedTuple):
    """`step(analysis, media, *arguments)`. With no file, `media` is a way to ask the parent."""

    step: Callable[..., Any]
    analysis: Analysis | None
    """None for the last one again, since it may hold a model."""
    file: File | None
    arguments: tuple[Any, ...]


class _Server:
    def __init__(self, requests: BinaryIO, replies: BinaryIO) -> None:
        self._requests, self._replies = requests, replies
        self._decoded_s = self._next_heartbeat = 0.0

    def serve(self) -> None:
        self._send("done", None)
        analysis = None
        while True:
            try:
                request = self._receive()
                analysis = request.analysis or analysis
                self._send("done", self._run(*request._replace(analysis=analysis)))
            except AirsiftError as error:
                self._send("raised", error)
            except Exception as error:
                self._send("raised", InternalError(f"airsift met a fault of its own: {error!r}"))

    def _run(self, step: Callable[..., Any], analysis: Any, file: File | None, more: Any) -> Any:
        if file is None:
            return step(analysis, self._ask, *more)

        def open_file() -> Any:
            if file.path:
                return io.FileIO(file.path)
            return io.BufferedReader(RandomAccess(self._ask, file.size), _READ_BYTES)

        self._decoded_s = 0.0
        with open_media(open_file, file.suffix, self._heartbeat) as media:
            return step(analysis, media, *more)

    def _heartbeat(self, decoded_s: float) -> None:
        self._decoded_s = decoded_s or self._decoded_s
        if (now := time.monotonic()) > self._next_heartbeat:
            self._next_heartbeat = now + _HEARTBEAT_S
            self._send("heartbeat", self._decoded_s)

    def _ask(self, *question: Any) -> Any:
        self._send("ask", *question)
        return self._receive()

    def _send(self, *message: Any) -> None:
        try:
            pickle.dump(message, self._replies, pickle.HIGHEST_PROTOCOL)
            self._replies.flush()
        except OSError:
            os._exit(0)  # the parent is gone

    def _receive(self) -> Any:
        try:
            return pickle.load(self._requests)
        except EOFError:
            os._exit(0)


def main() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints stays out of the pipe
    _Server(sys.stdin.buffer, replies).serve()
