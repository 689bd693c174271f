"""A net's stored scores and embeddings, and what `relabel` makes of them."""

from pathlib import Path

import duckdb
import numpy as np
import pytest

import airsift
from airsift.features.frames import frames_of
from airsift.models.store import load_model
from tests.support.jobs import contents, put, put_clips, rows
from tests.support.media import RATE, decoded, demo, encode, tone, wav

OLD_NET = Path(__file__).parents[1] / "released/format-1/finished/_airsift/model.airsift"


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """Recordings of every length, with quiet music, lost time and a failure; and their tables."""
    folder = tmp_path_factory.mktemp("archive")
    put_clips(folder / "in", 2)
    put(folder / "in/blip.wav", wav(demo(1, 1.04)))
    put(folder / "in/empty.wav", b"")
    chord = sum(tone(8, hz) for hz in (220, 277, 330))
    faint = np.r_[demo(14, 24), chord] * 10 ** (-58 / 20) / np.r_[demo(14, 24), chord].std()
    put(folder / "in/long.wav", wav(np.r_[demo(), faint, demo(3, 47.33), demo(28, 33)]))
    stream = encode(demo(0, 30), "mpegts", "mp2", rate=RATE)
    put(folder / "in/holed.ts", stream[: 188 * 400] + stream[188 * 700 :])
    airsift.label(folder / "in", folder / "out", shard_seconds=60, workers=1)
    assert "missing" in {row["label"] for row in rows(folder / "out", "segments")}
    return folder


@pytest.mark.parametrize(
    "options",
    [{"min_segment": 6, "max_pause": 9, "favour": "speech"}, {"max_pause": 0, "favour": "music"}],
    ids=["speech", "music"],
)
def test_relabel_with_other_options_gives_the_rows_of_label(archive, tmp_path, options):
    airsift.label(archive / "in", tmp_path / "direct", workers=1, **options)
    airsift.relabel(archive / "out", tmp_path / "again", **options)
    assert contents(tmp_path / "again") == contents(tmp_path / "direct")
    assert rows(tmp_path / "again", "segments") != rows(archive / "out", "segments")


def test_plain_sql_reads_each_ticks_level_and_scores(archive):
    def series(name):
        return duckdb.sql(
            f"SELECT unit * unnest(per_tick) AS value FROM (FROM '{archive}/out/scores/*.parquet' "
            f"WHERE recording LIKE '%/long.wav' AND name = '{name}' ORDER BY start_s)"
        ).fetchnumpy()["value"]

    assert len(series("level_db")) == 1274
    by_hand = 10 * np.log10(demo(0, 13).reshape(-1, RATE // 10).var(axis=1))
    assert series("level_db")[:130] == pytest.approx(by_hand, abs=0.2)
    net = load_model("default").model
    samples = decoded((archive / "in/long.wav").read_bytes())[0][: 60 * RATE]
    exact = net.score_mel(frames_of(samples).mel).ticks[:350].clip(-10, 10)
    for name, unit in net.stored_scores.items():
        own = unit * exact[:, net.outputs.index(name)]
        assert series(name)[:350] == pytest.approx(own, abs=unit * 0.1)


def test_every_second_has_an_embedding(archive):
    found = [row for row in rows(archive / "out", "embeddings") if "long" in row["recording"]]
    spans = [(row["start_s"], row["end_s"], np.shape(row["per_second"])) for row in found]
    assert spans == [(0, 60, (60, 128)), (60, 120, (60, 128)), (120, 127.33, (8, 128))]


def test_the_tables_take_under_one_percent_of_an_mp3(tmp_path):
    rng = np.random.default_rng(0)  # no stretch comes twice, or it would be compressed away
    takes = [
        np.interp(np.arange(0, 60 * RATE, speed), np.arange(60 * RATE), demo())
        for speed in rng.uniform(0.8, 1.2, 20)
    ]
    put(tmp_path / "a.wav", wav(np.concatenate(takes)))
    hours = airsift.label(tmp_path / "a.wav", tmp_path / "out").hours
    size = sum(file.stat().st_size for file in (tmp_path / "out").glob("*/*.parquet"))
    assert size < 0.01 * hours * 3600 * 128_000 / 8


@pytest.mark.parametrize(
    ("model", "cause"), [(OLD_NET, "holds another net"), ("c45", "needs audio frames")]
)
def test_relabel_refuses_a_model_that_the_tables_cannot_serve(archive, tmp_path, model, cause):
    with pytest.raises(airsift.UsageError, match=cause):
        airsift.relabel(archive / "out", tmp_path / "again", model=model)
    assert not (tmp_path / "again").exists()
