"""A worker's decoder processes: starting, calling, timing out and replacing them."""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from airsift.engine.decoder_process import HeldModel, OpenFile
from airsift.errors import AirsiftError, TransientError
from airsift.inputs.sources import Source
from airsift.storage.locations import Location
from airsift.storage.read_ahead import ReadAhead
from airsift.storage.retry import cause_of, is_store_error
from airsift.storage.s3 import AwsSettings

T = TypeVar("T")
Answer = Callable[..., Any]

DEFAULT_TIMEOUT_S = 120.0
_ATTEMPTS = 3
"""A process may be killed for reasons that have nothing to do with its file."""

_ENVIRONMENT = {
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
    # Without these, every mid-sized array is mapped, faulted in and given back.
    "MALLOC_MMAP_THRESHOLD_": str(8 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(32 << 20),
}
_PROGRAM = "from airsift.engine.decoder_process import main; main()"


def read_ahead(source: Source, aws: AwsSettings) -> ReadAhead:
    return ReadAhead(Location(source.location.text, aws).read, source.size or 0)


class StoppedError(AirsiftError):
    """The job was told to stop."""


class DecoderProcess:
    """One process, started when first needed and again whenever it has died."""

    def __init__(self, timeout_s: float, aws: AwsSettings) -> None:
        self._timeout_s, self._aws = timeout_s, aws
        self._process: subprocess.Popen[bytes] | None = None
        self._stopped = self._timed_out = False
        self._deadline = float("inf")
        self.reached = (0.0, 0)
        """Seconds and bytes into the file that it is reading."""

    def run(
        self,
        step: Callable[..., T],
        source: Source,
        *arguments: Any,
        remote: ReadAhead | None = None,
    ) -> T:
        """`step(media, *arguments)`. Raises RecordingError if the file is at fault."""
        size, suffix = source.known_size(), source.suffix
        if source.location.is_local:
            return self.call(step, OpenFile(source.location.path, size, suffix), *arguments)
        with contextlib.closing(remote or read_ahead(source, self._aws)) as remote:
            try:
                return self.call(step, OpenFile(None, size, suffix), *arguments, answer=remote.read)
            except Exception as error:
                if not is_store_error(error):
                    raise
                raise TransientError.unreadable(cause_of(error)) from None

    def call(self, step: Callable[..., T], *arguments: Any, answer: Answer | None = None) -> T:
        for _ in range(_ATTEMPTS):
            try:
                self._wait_until_ready()
                self._send((step, [self._once(argument) for argument in arguments]))
                kind, value = self._converse(answer)
            except (EOFError, BrokenPipeError, pickle.UnpicklingError):
                status = self.close()
                if self._timed_out:
                    raise TransientError(
                        f"the decoder hung on it for {self._timeout_s:g} s"
                    ) from None
                continue
            except BaseException:
                self.close()
                raise
            finally:
                self._deadline, self.reached = float("inf"), (0.0, 0)
            if kind == "raised":
                raise value
            return value
        if self._stopped:
            raise StoppedError
        if not self._ready:
            raise AirsiftError(f"A decoder process cannot start (exit status {status}).")
        ending = signal.Signals(-status).name if status < 0 else f"exit status {status}"
        raise TransientError(f"it crashed the decoder ({ending})")

    def start(self) -> None:
        if self._stopped:
            raise StoppedError
        if self._process:
            return
        environment = {k: v for k, v in os.environ.items() if not k.startswith("AWS_")}
        environment |= _ENVIRONMENT | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
        self._ready, self._timed_out, self._digest = False, False, ""
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment,
            start_new_session=True,  # Ctrl-C is the driver's to handle
        )
        threading.Thread(target=self._watch, args=[self._process], daemon=True).start()

    def stop(self) -> None:
        """From any thread, for good."""
        self._stopped = True
        if process := self._process:
            process.kill()

    def close(self) -> int:
        """Ends the process, and gives its exit status."""
        process, self._process = self._process, None
        if process is None:
            return 0
        process.kill()
        with contextlib.suppress(BrokenPipeError), process:
            pass
        return process.wait()

    def _wait_until_ready(self) -> None:
        self.start()
        if not self._ready:
            self._receive()
            self._ready = True

    def _once(self, argument: Any) -> Any:
        if not isinstance(argument, HeldModel):
            return argument
        is_held, self._digest = argument.digest == self._digest, argument.digest
        return argument._replace(data=None) if is_held else argument

    def _converse(self, answer: Answer | None) -> tuple[str, Any]:
        while True:
            self._deadline = time.monotonic() + self._timeout_s
            kind, *content = self._receive()
            self._deadline = float("inf")  # time spent on the store is not the decoder's
            if kind == "heartbeat":
                self.reached = (content[0], content[1])
            elif kind == "ask" and answer:
                self._send(answer(*content))
            else:
                return kind, content[0]

    def _send(self, message: Any) -> None:
        assert self._process and self._process.stdin
        pickle.dump(message, self._process.stdin, pickle.HIGHEST_PROTOCOL)
        self._process.stdin.flush()

    def _receive(self) -> Any:
        assert self._process and self._process.stdout
        return pickle.load(self._process.stdout)

    def _watch(self, process: subprocess.Popen[bytes]) -> None:
        while self._process is process and not self._stopped:
            time.sleep(0.5)
            if time.monotonic() > self._deadline and self._process is process:
                self._timed_out = True
                process.kill()


class DecoderPool:
    """At most `size` decoders work at once. Further tasks wait, with their reads under way."""

    def __init__(self, size: int, timeout_s: float, aws: AwsSettings) -> None:
        self.decoders = [DecoderProcess(timeout_s, aws) for _ in range(size)]
        self._idle = self.decoders[::-1]
        self._free = threading.Semaphore(size)

    @contextlib.contextmanager
    def borrow(self) -> Iterator[DecoderProcess]:
        self._free.acquire()
        decoder = self._idle.pop()
        try:
            yield decoder
        finally:
            self._give_back(decoder)

    def stop(self) -> None:
        for decoder in self.decoders:
            decoder.stop()
        self.rest()

    def rest(self) -> None:
        """Ends the processes that are not at work."""
        with contextlib.ExitStack() as borrowed:
            while self._free.acquire(blocking=False):
                decoder = self._idle.pop()
                borrowed.callback(self._give_back, decoder)
                decoder.close()

    def _give_back(self, decoder: DecoderProcess) -> None:
        self._idle.append(decoder)
        self._free.release()
