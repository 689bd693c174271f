"""The program of a decoder process: it runs the steps that its parent sends down a pipe.

FFmpeg is native code on untrusted input. Here a crash or a hang costs one file and no worker.
Messages to the parent are ("heartbeat", seconds, bytes), ("ask", *question), and last
("done", value) or ("raised", error).
"""

import io
import os
import pickle
import sys
import time
from collections.abc import Callable
from typing import Any, BinaryIO, NamedTuple

from airsift.analysis.steps import Media
from airsift.errors import RecordingError, TransientError
from airsift.models.file import model_from_bytes
from airsift.storage.files import RandomAccess, Watched

_HEARTBEAT_S = 0.25
_READ_BYTES = 1 << 20


class OpenFile(NamedTuple):
    """An argument that the step receives as `Media`."""

    path: str | None
    """None for a file whose bytes come from the parent."""
    size: int
    suffix: str


class Asker:
    """An argument that the step receives as a function, whose calls the parent answers."""


class HeldModel(NamedTuple):
    """An argument that the step receives as a model. `data` is sent to each process once."""

    digest: str
    data: bytes | None


class _Server:
    def __init__(self, requests: BinaryIO, replies: BinaryIO) -> None:
        self._requests, self._replies = requests, replies
        self._models: dict[str, Any] = {}
        self._reached_s, self._next_heartbeat = 0.0, 0.0

    def serve(self) -> None:
        self._send("done", None)
        while True:
            try:
                step, arguments = self._receive()
                self._send("done", self._run(step, arguments))
            except RecordingError as error:
                self._send("raised", error)
            except OSError as error:
                self._send("raised", TransientError.unreadable(error.strerror or error))
            except Exception as error:
                self._send("raised", TransientError(f"airsift met a fault of its own: {error!r}"))

    def _run(self, step: Callable[..., Any], arguments: list[Any]) -> Any:
        arguments = [self._model(a) if isinstance(a, HeldModel) else a for a in arguments]
        if isinstance(arguments[0], Asker):
            return step(self._ask, *arguments[1:])
        if not isinstance(arguments[0], OpenFile):
            return step(*arguments)
        path, size, suffix = arguments[0]
        raw = io.FileIO(path) if path else RandomAccess(self._ask, size)
        self._raw, self._reached_s = raw, 0.0
        with Watched(raw if path else io.BufferedReader(raw, _READ_BYTES), self._heartbeat) as file:  # type: ignore[arg-type]
            return step(Media(file, suffix, self._heartbeat), *arguments[1:])

    def _model(self, held: HeldModel) -> Any:
        if held.data is not None:
            self._models = {held.digest: model_from_bytes(held.data, name="the model").model}
        return self._models[held.digest]

    def _heartbeat(self, reached_s: float = 0.0) -> None:
        self._reached_s = reached_s or self._reached_s
        if (now := time.monotonic()) > self._next_heartbeat:
            self._next_heartbeat = now + _HEARTBEAT_S
            self._send("heartbeat", self._reached_s, self._raw.tell())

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
