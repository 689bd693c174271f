"""Seeded faults, with readers running throughout. Every row is compared with a clean run's.

python -m tests.soak [FAULTS]     half on disk and half on MinIO
"""

import contextlib
import itertools
import os
import random
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import numpy as np
import psutil

import airsift
from tests.support.jobs import AIRSIFT, assert_consistent, contents, put, put_clips, rows
from tests.support.media import demo, wav
from tests.support.servers import DaskCluster, aws_environment, minio_server, running, wait_until
from tests.support.stores import locate

FAULTS = (
    *("pause_commit", "kill_commit", "pause_commit", "kill_driver", "pause_commit", "two_drivers"),
    *("pause_commit", "kill_commit", "kill_decoder", "pause_commit", "kill_worker", "kill_commit"),
    *("pause_commit", "kill_scheduler", "pause_driver"),
)
WRITES = 60
"""About how many the commits of one job make."""
OPTIONS = ["--model", "knn-bn", "--shard-seconds", "60"]
_STATE = """
    SELECT recording, duration_s, round(sum(end_s - start_s), 6), count(label),
           (SELECT round(sum(end_s - start_s), 6) FROM features WHERE recording = r.recording)
    FROM recordings AS r FULL JOIN segments USING (recording)
    GROUP BY recording, r.recording, duration_s"""


class Soak:
    """Each job has rows to replace, rows to add, a recording in shards, and parts to merge."""

    def __init__(self, place):
        self.place, self.inputs = place, f"{place}/in"
        self.committed = put_clips(self.inputs, 8, seconds=2)
        airsift.label(self.inputs, f"{place}/start", model="knn-bn")
        put_clips(self.inputs, 16, seconds=20, first=4)
        put(f"{self.inputs}/0009 long.wav", wav(np.tile(demo(), 4)))
        airsift.label(self.inputs, f"{place}/clean", model="knn-bn")
        self.expected = contents(f"{place}/clean")
        self.true_rows = {row for out in ("start", "clean") for row in _state(f"{place}/{out}")}
        self.answers = 0

    def run(self, fault, seed, write=None):
        """Whether the fault came before the job's end. `write` is the one to strike at."""
        out, rng = f"{self.place}/{fault}-{seed}", random.Random(seed)
        fs, start = locate(f"{self.place}/start")
        for path in fs.find(start):
            put(out + path.removeprefix(start), fs.cat_file(path))
        self.command, self.out = ["label", self.inputs, "-o", out, *OPTIONS], out
        self.delay_s, self.write = (
            rng.uniform(0, 0.3),
            rng.randrange(WRITES) if write is None else write,
        )
        with self._read_throughout():
            struck = getattr(self, fault)(rng)
            assert_consistent(out)
            if fault in ("kill_decoder", "kill_worker", "two_drivers"):
                assert len(rows(out, "recordings")) == 21, "a job should have gone on by itself"
            elif fault.startswith("kill"):
                self._rerun()
        assert contents(out) == self.expected, f"{fault}, seed {seed}"
        assert airsift.status(out, check=True).damaged == []
        return struck

    def kill_commit(self, _):
        with running(self._signalled("SIGKILL")) as job:
            return job.wait() == -9

    def pause_commit(self, _):
        with running(self._signalled("SIGSTOP"), stderr=subprocess.PIPE, text=True) as job:
            return self._replace_and_resume(job)

    def pause_driver(self, _):
        with self._under_way(stderr=subprocess.PIPE, text=True) as job:
            job.send_signal(signal.SIGSTOP)
            return self._replace_and_resume(job)

    def two_drivers(self, _):
        with running([*AIRSIFT, *self.command]) as one:
            time.sleep(self.delay_s)
            with running([*AIRSIFT, *self.command]) as other:
                assert sorted([one.wait(120), other.wait(120)]) in ([0, 0], [0, 1])
        return True

    def kill_driver(self, _):
        with self._under_way() as job:
            job.kill()
            return job.wait() == -9

    def kill_decoder(self, rng):
        with self._under_way() as job:
            struck = False
            with contextlib.suppress(psutil.NoSuchProcess, IndexError):
                rng.choice(psutil.Process(job.pid).children()).kill()
                struck = True
            assert job.wait() == 0
            return struck

    def kill_worker(self, _):
        with DaskCluster() as cluster:
            worker = cluster.start_worker()
            with self._under_way("--scheduler", cluster.address) as job:
                worker.kill()
                struck = job.poll() is None
                cluster.start_worker()
                assert job.wait(120) == 0
                return struck

    def kill_scheduler(self, _):
        with DaskCluster() as cluster:
            cluster.start_worker()
            with self._under_way("--scheduler", cluster.address) as job:
                cluster.scheduler.kill()
                assert job.wait(120) in (0, 1)
                return job.returncode == 1

    def _signalled(self, name):
        return [sys.executable, "-m", "tests.support.mishaps", name, self.write, *self.command]

    def _rerun(self):
        airsift.label(self.inputs, self.out, model="knn-bn", shard_seconds=60)

    def _replace_and_resume(self, job):
        process = psutil.Process(job.pid)
        wait_until(lambda: process.status() in (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE))
        if job.poll() is not None:
            return False
        with mock.patch("airsift.tables.lease.LEASE_S", 0):
            self._rerun()
        before = self._stored()
        job.send_signal(signal.SIGCONT)
        message = job.communicate(timeout=120)[1]
        assert job.returncode == 0 or "another job has taken over" in message, message
        assert self._stored() == before, "the replaced job changed something"
        return True

    def _stored(self):
        fs, root = locate(self.out)
        paths = [path for path in fs.find(root) if "/_airsift/" not in path]
        state = [f"{root}/_airsift/{name}" for name in ("settings.json", "model.airsift")]
        return {path: fs.cat_file(path) for path in paths + state}, sorted(_state(self.out))

    @contextlib.contextmanager
    def _under_way(self, *words, **options):
        fs, root = locate(self.out)
        with running([*AIRSIFT, *self.command, *words], **options) as job:
            staged = lambda: [p for p in fs.find(f"{root}/_airsift/staging") if "segments" in p]  # noqa: E731
            wait_until(lambda: staged() or job.poll() is not None)
            time.sleep(self.delay_s)
            yield job

    @contextlib.contextmanager
    def _read_throughout(self):
        with ThreadPoolExecutor(1) as thread:
            reader = thread.submit(self._read, over := threading.Event())
            try:
                yield
            finally:
                over.set()
            reader.result()

    def _read(self, over):
        """Each recording is whole, in its old version or its new one, and none ever goes."""
        seen = set(self.committed)
        for turn in itertools.count():
            if over.wait(0.1):
                return
            if turn % 4 == 1:
                status = airsift.status(self.out, check=turn % 8 == 1)
                assert (status.damaged, status.ok >= len(seen)) == ([], True)
            elif turn % 4 == 3:
                with tempfile.TemporaryDirectory() as folder:
                    assert len(airsift.export(self.out, folder, format="audacity")) >= len(seen)
                    assert all(path.stat().st_size for path in Path(folder).iterdir())
            else:
                state = _state(self.out)
                assert set(state) <= self.true_rows
                assert seen <= (seen := {name for name, *_ in state})
                assert len(seen) == len(state)
            self.answers += 1


def _state(out):
    return [tuple(row.values()) for row in airsift.query(out, _STATE).to_pylist()]


def main(faults=300):
    with tempfile.TemporaryDirectory() as folder, minio_server(Path(folder)) as endpoint:
        os.environ.update(aws_environment(endpoint))
        locate("s3://soak")[0].call_s3("create_bucket", Bucket="soak")
        soaks = {"disk": Soak(f"{folder}/disk"), "S3": Soak("s3://soak")}
        struck, pauses = Counter(), {where: itertools.cycle(range(WRITES)) for where in soaks}
        for seed in itertools.takewhile(lambda _: struck.total() < faults, itertools.count()):
            where, fault = list(soaks)[seed % 2], FAULTS[seed % len(FAULTS)]
            write = next(pauses[where]) if fault == "pause_commit" else None  # each one in turn
            print(seed, where, fault, file=sys.stderr)
            struck[where, fault] += soaks[where].run(fault, seed, write)
    for (where, fault), count in sorted(struck.items()):
        print(f"{where:<5} {fault:<15} {count:>4}")
    answers = sum(soak.answers for soak in soaks.values())
    print(f"{struck.total()} faults in {seed + 1} jobs and {answers} answers: none was wrong")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
