"""Kills jobs at seeded moments, runs them again, and compares the rows with a clean run's.

python -m tests.soak [KILLS]     half on disk and half on MinIO
"""

import contextlib
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import psutil

import airsift
from airsift.storage.locations import locate
from tests.support.jobs import AIRSIFT, assert_consistent, contents, put, put_clips, rows
from tests.support.media import demo, wav
from tests.support.servers import DaskCluster, aws_environment, minio_server, running, wait_until

VICTIMS = ("commit", "driver", "commit", "decoder", "commit", "worker", "scheduler")
OPTIONS = ["--model", "knn-bn", "--shard-seconds", "60"]
_SEEN_THROUGH = "SELECT (SELECT count(*) FROM recordings) = count(DISTINCT recording) FROM segments"


class Soak:
    """Each job has rows to replace, rows to add, a recording in shards, and parts to merge."""

    def __init__(self, place):
        self.place, self.inputs = place, f"{place}/in"
        put_clips(self.inputs, 8, seconds=2)
        airsift.label(self.inputs, f"{place}/start", model="knn-bn")
        put_clips(self.inputs, 16, seconds=20, first=4)
        put(f"{self.inputs}/0009 long.wav", wav(np.tile(demo(), 4)))
        airsift.label(self.inputs, f"{place}/clean", model="knn-bn")
        self.expected = contents(f"{place}/clean")

    def kill_and_rerun(self, victim, seed):
        """Whether the kill came before the job's end."""
        out = f"{self.place}/{victim}-{seed}"
        fs, start = locate(f"{self.place}/start", retrying=True)
        for path in fs.find(start):
            put(out + path.removeprefix(start), fs.cat_file(path))
        command = ["label", self.inputs, "-o", out, *OPTIONS]
        struck = getattr(self, f"_kill_{victim}")(command, out, random.Random(seed))
        assert_consistent(out)
        assert airsift.query(out, _SEEN_THROUGH)[0][0].as_py()
        assert len(airsift.query(out, "FROM recordings")) >= 8, "committed recordings were lost"
        if victim in ("decoder", "worker"):
            assert len(rows(out, "recordings")) == 21, "the job should have gone on by itself"
        else:
            airsift.label(self.inputs, out, model="knn-bn", shard_seconds=60)
        assert contents(out) == self.expected, f"{victim}, seed {seed}"
        return struck

    def _kill_commit(self, command, out, rng):
        dying = [sys.executable, "-m", "tests.support.mishaps", str(rng.randrange(2, 45))]
        return subprocess.run([*dying, *command], stderr=subprocess.DEVNULL).returncode == -9

    def _kill_driver(self, command, out, rng):
        with self._under_way(command, out, rng) as job:
            job.kill()
            return job.wait() == -9

    def _kill_decoder(self, command, out, rng):
        with self._under_way(command, out, rng) as job:
            struck = False
            with contextlib.suppress(psutil.NoSuchProcess, IndexError):
                rng.choice(psutil.Process(job.pid).children()).kill()
                struck = True
            assert job.wait() == 0
            return struck

    def _kill_worker(self, command, out, rng):
        with DaskCluster() as cluster:
            worker = cluster.start_worker()
            with self._under_way([*command, "--scheduler", cluster.address], out, rng) as job:
                worker.kill()
                struck = job.poll() is None
                cluster.start_worker()
                assert job.wait(120) == 0
                return struck

    def _kill_scheduler(self, command, out, rng):
        with DaskCluster() as cluster:
            cluster.start_worker()
            with self._under_way([*command, "--scheduler", cluster.address], out, rng) as job:
                cluster.scheduler.kill()
                assert job.wait(120) in (0, 1)
                return job.returncode == 1

    @contextlib.contextmanager
    def _under_way(self, command, out, rng):
        fs, root = locate(out, retrying=True)
        with running([*AIRSIFT, *command]) as job:
            wait_until(lambda: fs.find(f"{root}/_airsift/staging") or job.poll() is not None)
            time.sleep(rng.uniform(0, 0.3))
            yield job


def main(kills=100):
    with tempfile.TemporaryDirectory() as folder, minio_server(Path(folder)) as endpoint:
        os.environ.update(aws_environment(endpoint))
        locate("s3://soak")[0].call_s3("create_bucket", Bucket="soak")
        soaks = {"disk": Soak(f"{folder}/disk"), "S3": Soak("s3://soak")}
        struck, seed = Counter(), 0
        while struck.total() < kills:
            where, victim = list(soaks)[seed % 2], VICTIMS[seed % len(VICTIMS)]
            struck[where, victim] += soaks[where].kill_and_rerun(victim, seed)
            seed += 1
    for (where, victim), count in sorted(struck.items()):
        print(f"{where:<5} {victim:<10} {count:>4}")
    print(f"{struck.total()} kills in {seed} jobs; the rows equalled a clean run's every time")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
