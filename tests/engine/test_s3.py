"""Against MinIO, directly and through a proxy that misbehaves."""

import os
import pickle
import threading
from contextlib import ExitStack
from unittest import mock

import numpy as np
import pytest

import airsift
from airsift.engine.cluster import local_client
from airsift.engine.distributed import DistributedExecutor
from airsift.storage.locations import Location
from airsift.storage.redaction import without_secrets
from tests.support.jobs import AIRSIFT, airsift_cli, by_name, contents, put, put_clips
from tests.support.media import demo, encode, wav
from tests.support.proxy import Proxy
from tests.support.servers import (
    SECRET,
    DaskCluster,
    aws_environment,
    free_port,
    minio_server,
    running,
)
from tests.support.stores import locate


@pytest.fixture
def proxy(minio, bucket, monkeypatch):
    with Proxy(minio) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.endpoint)
        yield proxy


@pytest.fixture
def archive(bucket, monkeypatch):
    monkeypatch.setattr("airsift.storage.read_ahead.BLOCK_BYTES", 1 << 17)
    put_clips(f"{bucket}/in", 6)
    put(f"{bucket}/in/long.ts", encode(np.tile(demo(), 3), "mpegts", "mp2", bit_rate=96_000))
    return f"{bucket}/in"


def test_passing_faults_change_no_row(archive, proxy, tmp_path):
    airsift.label(archive, tmp_path / "clean")
    proxy.failing = 0.15
    out = archive.replace("/in", "/out")
    airsift.label(archive, out, shard_seconds=60)
    proxy.failing = 0
    assert proxy.faults > 10
    assert contents(out) == contents(tmp_path / "clean")


def test_the_store_goes_away_for_a_while(archive, proxy, tmp_path):
    airsift.label(archive, tmp_path / "clean")
    back = threading.Timer(3, lambda: setattr(proxy, "away", False))

    def go_away_inside_the_long_file(method, path):
        if path.endswith("long.ts") and back.ident is None:
            back.start()
            proxy.away = True

    proxy.refuses = go_away_inside_the_long_file
    out = archive.replace("/in", "/out")
    airsift.label(archive, out, workers=1)
    assert proxy.faults > 0
    assert contents(out) == contents(tmp_path / "clean")


def test_a_file_that_is_not_split_is_read_about_once(archive, proxy, tmp_path):
    fs, path = locate(archive)
    size = fs.du(path)
    airsift.label(archive, tmp_path / "out", workers=1)
    read = sum(size for method, path, size in proxy.requests if method == "GET" and "/in/" in path)
    clips = size - fs.size(f"{path}/long.ts")  # a file so short is fingerprinted whole
    assert size <= read - clips < 1.2 * size


def test_a_read_that_fails_for_good_is_no_end_of_file(archive, proxy, tmp_path):
    reads = iter(range(1000))
    proxy.refuses = lambda method, path: path.endswith("long.ts") and next(reads) > 8
    airsift.label(archive, tmp_path / "out")
    row = by_name(tmp_path / "out")["long.ts"]
    assert (row["status"], row["will_retry"]) == ("failed", True)
    proxy.refuses = lambda *_: False
    assert airsift.label(archive, tmp_path / "out").ok == 7


def test_a_read_only_out_fails_before_any_work(archive, proxy):
    proxy.refuses = lambda method, _: method == "PUT"
    with pytest.raises(airsift.UsageError, match="out: cannot be written: AccessDenied"):
        airsift.label(archive, archive.replace("/in", "/out"))
    assert not [path for method, path, _ in proxy.requests if method == "GET" and ".wav" in path]


def test_wrong_places_and_keys_are_named(archive, tmp_path, monkeypatch):
    with pytest.raises(airsift.UsageError, match="s3://no-such-bucket/in: no such file"):
        airsift.label("s3://no-such-bucket/in", tmp_path)
    with pytest.raises(airsift.UsageError, match="s3://no-such-bucket/out: cannot be written"):
        airsift.label(archive, "s3://no-such-bucket/out")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    with pytest.raises(airsift.UsageError, match="in: cannot be read"):
        airsift.label(archive, tmp_path)
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setattr("airsift.storage.retry.BRIEF_TIMEOUT_S", 0)
    with pytest.raises(airsift.AirsiftError, match="Could not connect") as away:
        airsift.label(archive, tmp_path)
    assert not isinstance(away.value, airsift.UsageError), "status 2 would never be retried"


def test_odd_keys_are_read_as_named(bucket):
    names = ["a [1].wav", "100% #2?.WAV", "a+b&c=d.wav", "x::y.wav", "Радио 一.wav", "*.wav"]
    for name in names:
        put(f"{bucket}/[in]/{name}", wav(demo(0, 1)))
    out = f"{bucket}/[in]/out *"
    assert airsift.label(f"{bucket}/[in]/a [1].wav", out).ok == 1
    summary = airsift.label(f"{bucket}/[in]", out)
    assert (summary.ok, summary.already_done, summary.skipped) == (len(names), 1, {})
    assert set(by_name(out)) == set(names)


def test_aws_settings_reach_separate_workers_and_no_log(archive, tmp_path):
    airsift.label(archive, tmp_path / "clean")
    out = archive.replace("/in", "/out")
    with open(tmp_path / "cluster.log", "w") as log, DaskCluster(log) as cluster:
        cluster.start_worker()
        cluster.start_worker()
        job = airsift_cli("label", archive, "-o", out, "--scheduler", cluster.address)
    assert job.returncode == 0, job.stderr
    assert contents(out) == contents(tmp_path / "clean")
    fs, root = locate(out)
    stored = b"".join(fs.cat_file(path) for path in fs.find(root)).decode("latin-1")
    assert SECRET not in job.stderr + (tmp_path / "cluster.log").read_text() + stored


@pytest.mark.parametrize(
    ("text", "safe"),
    [
        ("sftp://ann:p@ss@host/a.mp3", "sftp://host/a.mp3"),
        ("GET 'https://host/a.mp3?X-Amz-Signature=abc' failed", "GET 'https://host/a.mp3' failed"),
        ("https://host/play?id=7&token=abc&part=2", "https://host/play?id=7&part=2"),
        ("s3://bucket/at 09:00 @home?.mp3", "s3://bucket/at 09:00 @home?.mp3"),
    ],
)
def test_urls_lose_their_secrets_and_nothing_else(text, safe):
    assert without_secrets(text) == safe


def test_keys_stay_off_the_network_while_workers_have_their_own(archive, tmp_path, monkeypatch):
    sent = []
    submit = DistributedExecutor._submit

    def spy(runner, *call):
        sent.append(pickle.dumps(call))
        return submit(runner, *call)

    monkeypatch.setattr(DistributedExecutor, "_submit", spy)
    with local_client(1) as client:
        assert airsift.label(archive, tmp_path / "out", client=client).ok == 7
    assert sent
    assert not any(SECRET.encode() in message for message in sent)


def test_two_jobs_on_one_worker_each_keep_their_own_store(tmp_path, minio):
    (tmp_path / "other").mkdir()
    with minio_server(tmp_path / "other") as other, DaskCluster() as cluster, ExitStack() as jobs:
        cluster.start_worker(threads=4)
        started, bucket = [], f"s3://test-{os.urandom(4).hex()}"
        for count, endpoint in ((30, minio), (20, other)):
            with mock.patch.dict(os.environ, aws_environment(endpoint)):
                locate(bucket)[0].call_s3("create_bucket", Bucket=bucket.removeprefix("s3://"))
                put_clips(f"{bucket}/in", count, seconds=10)
        for endpoint in (minio, other):
            words = ["label", f"{bucket}/in", "-o", f"{bucket}/out", "--scheduler", cluster.address]
            environment = os.environ | aws_environment(endpoint)
            started.append(jobs.enter_context(running([*AIRSIFT, *words], env=environment)))
        assert [job.wait(120) for job in started] == [0, 0]
        for count, endpoint in ((30, minio), (20, other)):
            with mock.patch.dict(os.environ, aws_environment(endpoint)):
                assert airsift.status(f"{bucket}/out", check=True).ok == count


def test_a_location_prints_no_secret():
    location = Location("https://ann:pw@host/a.mp3?sig=abc")
    assert (
        f"{location} {location!r} {[location]}"
        == "https://host/a.mp3 https://host/a.mp3 [https://host/a.mp3]"
    )
    assert (
        str(airsift.UsageError("https://ann:pw@host/a?sig=abc: gone.")) == "https://host/a: gone."
    )
