"""A worker's decoder processes: starting, calling, timing out and replacing them."""

import contextlib
import math
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from airsift.analysis.steps import Analysis, read_errors, self_test
from airsift.demo import DEMO_RECORDING
from airsift.engine.decoder_process import File, Request
from airsift.errors import AirsiftError, RecordingError, StoppedError, TransientError
from airsift.inputs.sources import Source
from airsift.storage.read_ahead import ReadAhead

Answer = Callable[..., Any]

DEFAULT_TIMEOUT_S = 120.0
IDLE_S = 60.0
"""A process with nothing to do is ended after this long: its job's driver may have been killed."""

_ATTEMPTS = 3
"""A process may be killed for reasons that have nothing to do with its file."""
_TICK_S = 0.5

_ENVIRONMENT = {
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
    # Without these, every mid-sized array is mapped, faulted in and given back.
    "MALLOC_MMAP_THRESHOLD_": str(8 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(32 << 20),
    # FFmpeg's aligned allocations cannot use fast bins, and pay to merge them. Huge pages spare
    # the samples most misses of the page table.
    "GLIBC_TUNABLES": "glibc.malloc.mxfast=0:glibc.malloc.hugetlb=1",
}
_PROGRAM = "from airsift.engine.decoder_process import main; main()"


class DecoderProcess:
    """One process, started when first needed and again whenever it has died."""

    def __init__(self, timeout_s: float) -> None:
        self._timeout_s, self._time_left_s = timeout_s, math.inf
        self._process: subprocess.Popen[bytes] | None = None
        self._analysis: Analysis | None = None
        self._stopped = self._ready = self._is_tested = False
        self.decoded_s = 0.0
        """By the step that it is running."""

    def read[T](
        self,
        step: Callable[..., T],
        analysis: Analysis,
        source: Source,
        remote: ReadAhead | None,
        *arguments: Any,
    ) -> T:
        """Raises RecordingError if the file is at fault, and AirsiftError if airsift is."""
        file = File(None if remote else source.location.path, source.known_size(), source.suffix)
        request = Request(step, analysis, file, arguments)
        try:
            with read_errors():
                return self.call(request, remote.read if remote else None)
        except RecordingError:
            self._test(analysis)
            raise

    def call(self, request: Request, answer: Answer | None = None) -> Any:
        for _ in range(_ATTEMPTS):
            try:
                self.start()
                if not self._ready:
                    self._receive()
                    self._ready = True
                self._time_left_s = self._timeout_s
                is_held, self._analysis = request.analysis is self._analysis, request.analysis
                self._send(request._replace(analysis=None) if is_held else request)
                kind, value = self._converse(answer)
            except EOFError, BrokenPipeError, pickle.UnpicklingError:
                status = self.close()
                if self._time_left_s <= 0:
                    raise TransientError(
                        f"the decoder hung on it for {self._timeout_s:g} s"
                    ) from None
                continue
            except BaseException:
                self.close()
                raise
            finally:
                self._time_left_s, self.decoded_s = IDLE_S, 0.0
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
        if self._process and self._process.poll() is None:
            self._time_left_s = math.inf
            return
        self.close()
        environment = {k: v for k, v in os.environ.items() if "AWS_" not in k}
        environment |= _ENVIRONMENT | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
        self._ready, self._time_left_s = False, math.inf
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
        process, self._process, self._analysis = self._process, None, None
        if process is None:
            return 0
        process.kill()
        with contextlib.suppress(BrokenPipeError), process:
            pass
        return process.wait()

    def _test(self, analysis: Analysis) -> None:
        """A recording is blamed only once a sound one is known to pass."""
        if self._is_tested:
            return
        try:
            self.call(Request(self_test, analysis, File(str(DEMO_RECORDING), 0, ""), ()))
        except RecordingError as error:
            raise AirsiftError(
                f"Even airsift's own demo recording fails: {error}. The fault lies with airsift or "
                "its installation, not with your files. Mend it and run the same command again."
            ) from None
        self._is_tested = True

    def _converse(self, answer: Answer | None) -> tuple[str, Any]:
        while True:
            self._time_left_s = self._timeout_s
            kind, *content = self._receive()
            self._time_left_s = math.inf  # time spent on the store is not the decoder's
            if kind == "heartbeat":
                self.decoded_s = content[0]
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
        """Counts ticks and reads no clock, so that time in which the machine slept is no hang."""
        while process.poll() is None:
            if self._time_left_s <= 0 or self._stopped:
                process.kill()
            time.sleep(_TICK_S)
            self._time_left_s -= _TICK_S


class DecoderPool:
    """At most `size` decoders work at once. Further tasks wait, with their reads under way."""

    def __init__(self, size: int, timeout_s: float) -> None:
        self.decoders = [DecoderProcess(timeout_s) for _ in range(size)]
        self._idle: queue.LifoQueue[DecoderProcess] = queue.LifoQueue()
        for decoder in reversed(self.decoders):
            self._idle.put(decoder)

    @contextlib.contextmanager
    def borrow(self) -> Iterator[DecoderProcess]:
        decoder = self._idle.get()
        try:
            yield decoder
        finally:
            self._idle.put(decoder)

    def stop(self) -> None:
        for decoder in self.decoders:
            decoder.stop()
        # Those at work are closed by the tasks that have them.
        with contextlib.ExitStack() as idle, contextlib.suppress(queue.Empty):
            while decoder := self._idle.get_nowait():
                idle.callback(self._idle.put, decoder)
                decoder.close()
