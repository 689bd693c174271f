"""The graphs that Dask is given, and clusters that grow, freeze or are shared."""

import logging
import operator
import os
import signal
import sys
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
from distributed import Client, LocalCluster, SchedulerPlugin

import airsift
from airsift.engine import distributed
from airsift.engine.decoder_process import Request
from airsift.engine.decoders import DecoderProcess
from airsift.engine.progress import ProgressView
from tests.support.jobs import contents, put, put_clips, rows
from tests.support.media import RATE, demo, encode, wav
from tests.support.servers import DaskCluster, free_port, running, wait_until


class Edges(SchedulerPlugin):
    def __init__(self):
        self.seen = []

    def update_graph(self, scheduler, *, tasks, **_):
        for key in tasks:
            self.seen.append((key[0], sorted(d.key[0] for d in scheduler.tasks[key].dependencies)))


def test_dask_holds_the_edges_of_a_long_recording(tmp_path, client):
    name = put(tmp_path / "long.wav", wav(np.tile(demo(0, 59), 6)))
    client.cluster.scheduler.add_plugin(edges := Edges(), name="edges")
    airsift.label(name, tmp_path / "out", client=client, shard_seconds=60)
    assert ("reduce_shards", ["read_shard"] * 6) in edges.seen
    assert ("read_shard", ["read_shard"]) in edges.seen
    assert ("read_shard", ["index_shards"]) in edges.seen
    assert {"read_pack", "remove_files"} <= {name for name, _ in edges.seen}


def test_the_dashboard_shows_a_local_job(tmp_path, monkeypatch):
    port, pages = free_port(), []

    def show(*_):
        if not pages:
            pages.append(urllib.request.urlopen(f"http://127.0.0.1:{port}/status").read())
            listening = [c for c in psutil.Process().net_connections() if c.status == "LISTEN"]
            assert {connection.laddr.ip for connection in listening} == {"127.0.0.1"}

    monkeypatch.setattr(ProgressView, "show", show)
    airsift.label(put_clips(tmp_path / "in", 1), tmp_path / "out", dashboard=port)
    assert b"Dask Diagnostic UI" in pages[0]


def test_a_cluster_that_adapts_from_no_workers_gets_work(tmp_path):
    loopback = {"dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with LocalCluster(
        n_workers=0,
        threads_per_worker=1,
        processes=False,
        silence_logs=logging.CRITICAL,
        **loopback,
    ) as cluster:
        cluster.adapt(minimum=0, maximum=1, interval="100ms")
        with Client(cluster, set_as_default=False) as client:
            names = put_clips(tmp_path / "in", 3)
            assert airsift.label(names, tmp_path / "out", client=client).ok == 3


def test_a_frozen_worker_is_replaced(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(distributed, "FROZEN_S", 4)
    names = put_clips(tmp_path / "in", 4, seconds=40)
    with DaskCluster() as cluster, Client(cluster.address, set_as_default=False) as client:
        frozen, _ = cluster.start_worker(), cluster.start_worker()
        client.wait_for_workers(2)
        frozen.send_signal(signal.SIGSTOP)
        assert airsift.label(names, tmp_path / "out", client=client).ok == 4
    assert "Restarting workers that do not answer" in caplog.text


@pytest.mark.usefixtures("either_scheduler")
def test_progress_never_passes_the_whole(tmp_path, monkeypatch):
    name = put(tmp_path / "a.mp2", encode(demo(), "mp2", "mp2", rate=RATE, bit_rate=16_000) * 60)
    shown = []
    monkeypatch.setattr(ProgressView, "show", lambda _, progress: shown.append(progress.hours))
    summary = airsift.label(name, tmp_path / "out", model="knn-bn", shard_seconds=600)
    assert max(shown) == pytest.approx(summary.hours, rel=0.01)
    assert any(0.1 < hours < 0.9 for hours in shown)


def test_calls_at_the_same_time_leave_no_process(tmp_path):
    names, before = put_clips(tmp_path / "in", 1), set(psutil.Process().children())
    with ThreadPoolExecutor(6) as threads:
        jobs = [
            threads.submit(airsift.label, names, tmp_path / f"{n}", workers=1) for n in range(6)
        ]
    assert [job.result().ok for job in jobs] == [1] * 6
    assert set(psutil.Process().children()) <= before


def test_the_decoders_of_a_driver_that_was_killed_end_by_themselves(monkeypatch):
    monkeypatch.setattr("airsift.engine.decoders.IDLE_S", 0.5)
    before, decoder = set(psutil.Process().children()), DecoderProcess(60)
    for _ in range(2):
        assert decoder.call(Request(operator.is_, None, None, ())) is False
        wait_until(lambda: set(psutil.Process().children()) <= before)
    decoder.close()


@pytest.mark.usefixtures("either_scheduler")
def test_an_interrupted_relabel_keeps_what_is_done_and_resumes(tmp_path, monkeypatch):
    for number in range(5):
        airsift.label(put_clips(tmp_path / "in", 1, first=number), tmp_path / "net", workers=1)
    airsift.relabel(tmp_path / "net", tmp_path / "clean", model="knn-bn")
    with monkeypatch.context() as patch:
        patch.setattr(distributed.DistributedExecutor, "window", 2)
        first = iter([lambda: signal.raise_signal(signal.SIGINT)])
        patch.setattr(ProgressView, "show", lambda *_: next(first, int)())
        with pytest.raises(KeyboardInterrupt):
            airsift.relabel(tmp_path / "net", tmp_path / "out", model="knn-bn", workers=1)
    done = len(rows(tmp_path / "out", "recordings"))
    assert 0 < done < 5
    assert airsift.relabel(tmp_path / "net", tmp_path / "out", model="knn-bn").already_done == done
    assert contents(tmp_path / "out") == contents(tmp_path / "clean")


def test_ctrl_c_in_a_job_file_reaches_the_caller(tmp_path):
    put(tmp_path / "a.mp2", encode(demo(), "mp2", "mp2", rate=RATE, bit_rate=16_000) * 1200)
    put(tmp_path / "job.toml", b'command = "label"\ninputs = "a.mp2"\nout = "out"')
    program = "import airsift\ntry: airsift.run('job.toml')\nexcept KeyboardInterrupt: exit(42)"
    with running([sys.executable, "-c", program], cwd=tmp_path) as python:
        wait_until(lambda: os.path.exists(tmp_path / "out/_airsift/settings.json"))
        python.send_signal(signal.SIGINT)
        assert python.wait(60) == 42
