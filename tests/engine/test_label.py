"""What `label` writes."""

import itertools
import math
import os
import subprocess
import sys

import duckdb
import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import Client
from pytest import approx

import airsift
from airsift.engine.cluster import local_client
from tests.support.jobs import by_name, contents, put, put_clips, rows
from tests.support.media import DEMO, DEMO_LABELS, RATE, byte_at, demo, encode, wav, write

LONG = np.concatenate([demo(), demo(5, 50), demo(20, 55)])


@pytest.fixture(scope="module")
def demo_out(tmp_path_factory):
    out = tmp_path_factory.mktemp("demo") / "out"
    airsift.label(DEMO, out)
    return out


def test_the_demo_is_labelled_as_it_was_mixed(demo_out):
    assert airsift.evaluate(demo_out, [DEMO_LABELS]).error_rate < 0.05


@pytest.mark.parametrize("table", ["segments", "features"])
def test_rows_tile_the_recording(demo_out, table):
    found = rows(demo_out, table)
    assert (found[0]["start_s"], found[-1]["end_s"]) == (
        0,
        by_name(demo_out)["demo.ogg"]["duration_s"],
    )
    for one, following in itertools.pairwise(found):
        assert one["start_s"] < one["end_s"] == following["start_s"]
        assert table == "features" or one["label"] != following["label"]


def test_plain_readers_see_the_tables(demo_out):
    totals = duckdb.sql(
        f"SELECT label, sum(end_s - start_s) FROM '{demo_out}/segments/**/*.parquet' GROUP BY 1"
    )
    (recording,) = pd.read_parquet(demo_out / "recordings").to_dict("records")
    for label, seconds in totals.fetchall():
        assert recording[f"{label}_s"] == approx(seconds)
    expected = {"recording": str(DEMO.resolve()), "status": "ok", "model": "default", "track": 0}
    expected |= {"codec": "vorbis", "sample_rate": RATE, "source_size": DEMO.stat().st_size}
    assert {name: recording[name] for name in expected} == expected


def test_segment_gives_the_same_as_label(demo_out):
    segments = airsift.segment(DEMO).to_pylist()
    assert segments == [
        {key: row[key] for key in segments[0]} for row in rows(demo_out, "segments")
    ]
    assert airsift.segment(demo()).to_pylist() == segments


@pytest.mark.parametrize("model", ["default", "knn-bn", "c45"])
@pytest.mark.usefixtures("either_scheduler")
def test_rows_depend_on_neither_shards_nor_workers(tmp_path, model):
    stream = encode(LONG, "mpegts", "mp2", rate=32_000, bit_rate=64_000)
    write(tmp_path / "in/gap.ts", stream[: byte_at(stream, 52)] + stream[byte_at(stream, 123) :])
    write(tmp_path / "in/whole.mp3", encode(LONG, "mp3", "mp3", rate=22_050))
    write(tmp_path / "in/two minutes.wav", wav(LONG[: 120 * RATE]))
    airsift.label(tmp_path / "in", tmp_path / "whole", model=model, workers=1)
    airsift.label(tmp_path / "in", tmp_path / "sharded", model=model, workers=3, shard_seconds=47)
    assert contents(tmp_path / "sharded") == contents(tmp_path / "whole")
    gapped = by_name(tmp_path / "sharded")["gap.ts"]
    assert (gapped["status"], gapped["missing_s"]) == ("partial", approx(71, abs=0.5))
    assert "audio is lost or damaged, from 52." in gapped["error"]


def test_the_same_rows_on_dask(tmp_path):
    put_clips(tmp_path / "in", 5)
    put(tmp_path / "in/long.wav", wav(LONG))
    airsift.label(tmp_path / "in", tmp_path / "threads")
    with local_client(2) as client:
        assert isinstance(client, Client)
        listening = [c for c in psutil.Process().net_connections() if c.status == "LISTEN"]
        assert {connection.laddr.ip for connection in listening} <= {"127.0.0.1"}
        airsift.label(tmp_path / "in", tmp_path / "client", client=client, shard_seconds=60)
        assert client.submit(abs, -1).result() == 1, "the user's client stays open"
    airsift.label(tmp_path / "in", tmp_path / "local", dashboard=0)
    assert (
        contents(tmp_path / "threads")
        == contents(tmp_path / "client")
        == contents(tmp_path / "local")
    )


@pytest.mark.parametrize("model", ["default", "knn-bn", "c45"])
@pytest.mark.usefixtures("either_scheduler")
def test_every_odd_file_gets_a_row(tmp_path, model):
    floats = demo(0, 8)
    floats[::999] = np.nan
    files = {
        "0.6 s.wav": wav(demo(1, 1.6)),
        "one sample.wav": wav(demo(1, 2)[:1]),
        "just over a window.wav": wav(demo(1, 2)[:801]),
        "zeros.wav": wav(np.zeros(3 * RATE)),
        "not finite.wav": encode(floats, "wav", "pcm_f32le", rate=RATE),
        "huge floats.wav": encode(demo(0, 8) * 32768, "wav", "pcm_f32le", rate=RATE),
        "really mp3.wav": encode(demo(0, 3), "mp3", "mp3"),
        "old tags.mp3": b"ID3\3\0\0\0\0\0\x0fTIT2\0\0\0\5\0\0\3\xe9\xe8\xff\xfe"
        + encode(demo(0, 3), "mp3", "mp3", options={"id3v2_version": "0"}),
    }
    failing = {
        "header only.wav": (wav(demo(0, 1))[:78], "no audio"),
        "empty.mp3": (b"", "empty"),
        "text.mp3": (b"Not audio.\n" * 50, "not audio"),
        "mute.mkv": (encode([], "matroska", "", video_s=1), "no sound"),
    }
    for name, data in (files | {name: data for name, (data, _) in failing.items()}).items():
        write(tmp_path / "in" / name, data)
    summary = airsift.label(tmp_path / "in", tmp_path / "out", model=model)
    found = by_name(tmp_path / "out")
    assert {name for name, row in found.items() if row["status"] == "ok"} == set(files)
    assert summary.failed == len(failing)
    for name, (_, cause) in failing.items():
        assert found[name]["status"] == "failed"
        assert cause in found[name]["error"]
    assert found["zeros.wav"]["silence_s"] == 3
    assert found["one sample.wav"]["duration_s"] == 1 / RATE
    numbers = [
        v for row in rows(tmp_path / "out", "features") for v in row.values() if type(v) is float
    ]
    assert all(map(math.isfinite, numbers))


@pytest.mark.parametrize(
    "spoil",
    [lambda x: x / 60, lambda x: np.clip(6 * x, -1, 1), lambda x: x / 2 + 0.3],
    ids=["very quiet", "clipped", "DC offset"],
)
def test_levels_do_not_change_the_labels(spoil):
    def labels(samples):
        segments = airsift.segment(samples).to_pydict()
        return np.array(segments["label"])[
            np.searchsorted(segments["end_s"], np.arange(0, 41, 0.1))
        ]

    assert np.mean(labels(spoil(demo(0, 41))) == labels(demo(0, 41))) > 0.93


def test_segment_takes_an_open_file_and_leaves_it_open():
    expected = airsift.segment(DEMO)
    with DEMO.open("rb") as file:
        assert airsift.segment(file) == expected
        assert not file.closed
    with subprocess.Popen(["cat", DEMO], stdout=subprocess.PIPE) as pipe:
        assert airsift.segment(pipe.stdout) == expected
    with DEMO.open() as text, pytest.raises(airsift.UsageError, match='with "rb"'):
        airsift.segment(text)


def test_segment_takes_samples_in_any_usual_form():
    expected = airsift.segment(demo(5, 20))["label"].to_pylist()
    stereo = np.repeat(np.stack([demo(5, 20)] * 2, axis=1), 3, axis=0)
    for samples in (stereo, stereo.T, (stereo * 32767).astype(np.int16)):
        segments = airsift.segment(samples, sample_rate=3 * RATE)
        assert (segments["label"].to_pylist(), segments["end_s"][-1].as_py()) == (expected, 15)


@pytest.mark.parametrize("recording", [[], np.zeros((2, 2, 2)), "nowhere.wav", __file__])
def test_segment_says_what_it_cannot_read(recording):
    with pytest.raises(airsift.RecordingError, match=r"samples: |nowhere.wav: |label.py: "):
        airsift.segment(recording)


@pytest.mark.usefixtures("either_scheduler")
def test_any_fsspec_location(tmp_path):
    folder = f"memory://{os.urandom(4).hex()}"
    names = put_clips(f"{folder}/in", 2)
    airsift.label(f"{folder}/in/*.wav", f"{folder}/out")
    assert [(r["recording"], r["status"]) for r in rows(f"{folder}/out", "recordings")] == [
        (name, "ok") for name in names
    ]
    assert airsift.label(f"{folder}/in", f"{folder}/out").already_done == 2


@pytest.mark.usefixtures("either_scheduler")
def test_relabel_gives_what_label_gives(tmp_path, place):
    put_clips(tmp_path / "in", 3, seconds=20)
    put(tmp_path / "in/empty.wav", b"")
    put(tmp_path / "in/long.wav", wav(LONG))
    settings = {"model": "knn-bn", "min_segment": 6, "max_pause": 5}
    for more in (0, 2):
        put_clips(tmp_path / "in", more, first=2)
        airsift.label(tmp_path / "in", f"{place}/net")
        airsift.label(tmp_path / "in", f"{place}/direct", **settings)
        airsift.relabel(f"{place}/net", f"{place}/relabelled", progress=False, **settings)
        assert contents(f"{place}/relabelled") == contents(f"{place}/direct")


def test_the_driver_of_a_job_leaves_scipy_to_its_decoders(tmp_path):
    program = "import sys, airsift; airsift.label(*sys.argv[1:]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program, DEMO, tmp_path], text=True)
    assert not {"scipy.fft", "scipy.ndimage"} & set(loaded.split())


def test_labelling_imports_no_fitting_library(tmp_path):
    program = (
        "import sys, airsift\n"
        "for model in ('default', 'knn-bn', 'c45'): airsift.segment(sys.argv[1], model=model)\n"
        "print(*{'librosa', 'sklearn', 'pgmpy', 'torch'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", program, DEMO], text=True) == "\n"
