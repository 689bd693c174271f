"""What a command costs, and tables of the results."""

import contextlib
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import psutil

from tests.support.jobs import AIRSIFT

CPUS = sorted(os.sched_getaffinity(0))
ONE_CPU = CPUS[-1:]


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    """Of the command and all its processes."""
    peak_mib: float
    """Of the largest process."""


def cost(command, *, cpus=CPUS, repeats=1):
    """The best of `repeats` in time. `command` may be a function that makes it anew each time."""
    runs = [_run(command() if callable(command) else command, cpus) for _ in range(repeats)]
    walls, cpu_times, peaks = zip(*runs, strict=True)
    return Cost(min(walls), min(cpu_times), max(peaks))


def label_cost(inputs, *options, into=None, **how):
    """Each repeat labels into a new OUT below `into`."""
    with tempfile.TemporaryDirectory() as scratch:

        def command():
            out = f"{into or scratch}/{os.urandom(4).hex()}"
            return [*AIRSIFT, "label", inputs, "-o", out, *options]

        return cost(command, **how)


def _run(command, cpus):
    with tempfile.TemporaryFile("w+") as log:
        started = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=log,
            preexec_fn=lambda: os.sched_setaffinity(0, cpus),
        )
        peak, next_look = 0.0, 0.0
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            time.sleep(0.005)
            if time.perf_counter() > next_look:
                peak, next_look = (
                    max(peak, largest_peak_mib(process.pid)),
                    time.perf_counter() + 0.1,
                )
        wall_s = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(ended[1])
        log.seek(0)
        assert process.returncode == 0, log.read()[-3000:]
    return wall_s, ended[2].ru_utime + ended[2].ru_stime, peak


def largest_peak_mib(pid):
    """From /proc, since `ru_maxrss` starts at the size of the process that forked."""
    peaks = [0.0]
    with contextlib.suppress(psutil.Error, OSError):
        for process in [root := psutil.Process(pid), *root.children(recursive=True)]:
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
