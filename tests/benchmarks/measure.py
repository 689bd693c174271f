"""What a command costs, and tables of the results."""

import contextlib
import os
import re
import signal
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil

from tests.support.jobs import AIRSIFT

CPUS = sorted(os.sched_getaffinity(0))
ONE_CPU = CPUS[-1:]
SCRATCH = object()
"""In a command, a new folder for each run."""

_TURN_S = 0.4


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    """Of the command and all its processes."""
    peak_mib: float
    """Of the largest process. `compared` leaves it at 0: looking would take time from them."""


class Program(NamedTuple):
    command: list
    cpus: list = ONE_CPU
    share: float = 1.0
    """A guess at its time, against those that it is compared with."""


def labelling(inputs, *options, workers=1, share=1.0):
    command = [*AIRSIFT, "label", inputs, "-o", SCRATCH, "--workers", workers, *options]
    return Program(command, CPUS[-workers:], share)


def cost(command, *, cpus=CPUS, repeats=1):
    """The best of `repeats` in time."""
    runs = [_alone(Program(command, cpus)) for _ in range(repeats)]
    walls, cpu_times, peaks = zip(*runs, strict=True)
    return Cost(min(walls), min(cpu_times), max(peaks))


def compared(programs, *, rounds=1):
    """Each one's mean cost, while they take short turns and the others are paused.

    A shared machine's speed can halve for seconds on end. This way all meet the same spells.
    Of several rounds the first only warms the caches, and finds turns that end them together.
    """
    results = []
    for _ in range(rounds):
        results.append(costs := _taking_turns(programs))
        programs = [p._replace(share=c.wall_s) for p, c in zip(programs, costs, strict=True)]
    return [Cost(*means) for means in np.mean(results[1:] or results, axis=0).tolist()]


def _alone(program):
    with contextlib.ExitStack() as stack:
        return _Run(program, stack).to_the_end()


def _taking_turns(programs):
    most = max(program.share for program in programs)
    with contextlib.ExitStack() as stack:
        runs = [_Run(program, stack) for program in programs]
        while unfinished := [run for run in runs if not run.cost]:
            for run in unfinished:
                run.take_turn(_TURN_S * run.program.share / most)
    return [run.cost for run in runs]


class _Run:
    def __init__(self, program, stack):
        self.program, self.cost = program, None
        scratch = stack.enter_context(tempfile.TemporaryDirectory())
        self._words = [scratch if word is SCRATCH else str(word) for word in program.command]
        self._log = stack.enter_context(tempfile.TemporaryFile("w+"))  # noqa: SIM115
        self._process, self._family = None, []
        self._wall_s = 0.0
        stack.callback(lambda: _send(self._family, signal.SIGKILL))

    def to_the_end(self):
        started, peak_mib = time.perf_counter(), 0.0
        self._start()
        while not self._ends_within(0.1):
            peak_mib = max(peak_mib, largest_peak_mib(self._process.pid))
        return self._cost(time.perf_counter() - started, peak_mib)

    def take_turn(self, seconds):
        """It sleeps meanwhile, since a job on every core would pay for any polling."""
        started = time.perf_counter()
        _send(self._family, signal.SIGCONT)
        if not self._process:
            self._start()
        if self._ends_within(seconds):
            self.cost = self._cost(self._wall_s + time.perf_counter() - started, 0.0)
            return
        _send(self._family, signal.SIGSTOP)
        self._wall_s += time.perf_counter() - started
        with contextlib.suppress(psutil.NoSuchProcess):
            self._family = _family(self._process.pid)  # it may have grown
        _send(self._family, signal.SIGSTOP)

    def _cost(self, wall_s, peak_mib):
        _, status, used = self._exit.result()
        self._process.returncode = os.waitstatus_to_exitcode(status)
        self._log.seek(0)
        assert self._process.returncode == 0, self._log.read()[-3000:]
        return Cost(wall_s, used.ru_utime + used.ru_stime, peak_mib)

    def _start(self):
        self._process = subprocess.Popen(
            self._words,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=self._log,
            preexec_fn=lambda: os.sched_setaffinity(0, self.program.cpus),
        )
        self._family = [psutil.Process(self._process.pid)]
        self._exit = ThreadPoolExecutor(1).submit(os.wait4, self._process.pid, 0)

    def _ends_within(self, seconds):
        return bool(wait([self._exit], seconds).done)


def _family(pid):
    return [root := psutil.Process(pid), *root.children(recursive=True)]


def _send(processes, number):
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.send_signal(number)


def largest_peak_mib(pid):
    """From /proc, since `ru_maxrss` starts at the size of the process that forked."""
    peaks = [0.0]
    with contextlib.suppress(psutil.Error, OSError):
        for process in _family(pid):
            status = Path(f"/proc/{process.pid}/status").read_text()
            peaks += [int(kib) / 1024 for kib in re.findall(r"VmHWM:\s*(\d+)", status)]
    return max(peaks)


def table(title, *headings):
    """Prints the head of a Markdown table, and returns a function that prints a row."""

    def row(*cells):
        words = [f"{cell:,.2f}" if isinstance(cell, float) else str(cell) for cell in cells]
        print(f"| {' | '.join(words)} |", flush=True)

    print(f"\n### {title}\n")
    row(*headings)
    row(*["---"] * len(headings))
    return row
