"""Taggers, and nets adapted from stored embeddings: fitted, applied both ways, and scored."""

import csv
import re
import shutil

import numpy as np
import pytest

import airsift
from airsift.tables.part_file import PartFile
from tests.released.test_formats import FINISHED, STORED
from tests.support.jobs import airsift_cli, contents, put, rows
from tests.support.media import RATE, demo, wav

SIREN, BEEPS = "Sirène d'alarme", '報時 "pips"'
OLD_NET = STORED / FINISHED / "_airsift/model.airsift"


def siren(seconds, rng):
    time = np.arange(seconds * RATE) / RATE
    hz = rng.uniform(700, 1000) + 300 * np.sin(2 * np.pi * rng.uniform(2, 3) * time)
    return 0.1 * np.sin(2 * np.pi * np.cumsum(hz) / RATE) + rng.normal(0, 0.003, len(time))


def beeps(seconds, rng):
    time = np.arange(seconds * RATE) / RATE
    gate = time * rng.uniform(4, 5) % 1 < 0.4
    beeping = 0.15 * gate * np.sin(2 * np.pi * rng.uniform(2600, 3400) * time)
    return beeping + rng.normal(0, 0.003, len(time))


def table(path, marks):
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("file", "start", "end", "label"), *marks])
    return path


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """Five examples of each class and of both at once, and a programme with others of them."""
    folder, rng, marks = tmp_path_factory.mktemp("archive"), np.random.default_rng(0), []
    for n in range(5):
        sounds = [siren(4, rng), beeps(4, rng), siren(3, rng) + beeps(3, rng)]
        put(folder / f"in/{n}.wav", wav(np.concatenate(sounds)))
        spans = [(0, 4, SIREN), (8, 11, SIREN.upper() if n == 4 else SIREN), (4, 11, BEEPS)]
        marks += [(f"in/{n}.wav", *span) for span in spans]
    table(folder / "examples.csv", marks)
    programme = [demo(0, 30), siren(8, rng), demo(), beeps(6, rng), siren(5, rng) + beeps(5, rng)]
    put(folder / "in/show.wav", wav(np.concatenate([*programme, demo(5, 25)])))
    spans = [(30, 38, SIREN), (104, 109, SIREN), (98, 109, BEEPS)]
    spans += [(0, 13, "speech"), (13, 27, "music"), (84, 98, "music"), (109, 117, "speech")]
    table(folder / "truth.csv", [("in/show.wav", *span) for span in spans])
    put(folder / "in/demo.wav", wav(demo()))
    airsift.label(folder / "in", folder / "out", workers=1)
    return folder


@pytest.fixture(scope="module")
def training(archive):
    out = archive / "tagger.airsift"
    return airsift.train(archive / "examples.csv", out, kind="tagger", stored=archive / "out")


@pytest.fixture(scope="module")
def tagged(archive, training):
    airsift.relabel(archive / "out", archive / "tagged", model=training.out)
    return archive / "tagged"


def test_overlapping_classes_are_found_in_a_programme_that_was_only_contrast(archive, tagged):
    scores = airsift.evaluate(tagged, archive / "truth.csv").tags
    assert scores.keys() == {SIREN, BEEPS}
    assert min(one.f for one in scores.values()) > 0.9
    own = [row for row in rows(tagged, "tags") if row["tag"] in scores]
    assert sum(row["recording"].endswith("show.wav") for row in own) == 3, "whole stretches"
    assert min(row["confidence"] for row in own) > 0.5
    assert not any(row["recording"].endswith("demo.wav") for row in own)


def test_the_labels_and_the_other_tags_stay_the_nets(archive, tagged):
    assert rows(tagged, "segments") == rows(archive / "out", "segments")
    others = [row for row in rows(tagged, "tags") if row["tag"] not in (SIREN, BEEPS)]
    assert others == rows(archive / "out", "tags")


def test_label_gives_the_rows_that_relabel_gave(archive, training, tagged, tmp_path):
    airsift.label(archive / "in", tmp_path, model=training.out, shard_seconds=60, workers=1)
    assert contents(tmp_path) == contents(tagged)
    assert airsift.relabel(archive / "out", tagged, model=training.out).hours_now == 0


def test_it_reports_each_class_and_that_it_drew_contrast(training):
    lines = str(training).splitlines()
    assert re.fullmatch(rf" +35 +5 +\d+% +(9\d|100)%  {SIREN}", lines[1])
    assert "189 s that are not annotated were drawn as contrast" in lines[3]


def test_audio_and_tables_give_the_same_tagger_and_few_groups_give_no_figure(archive, tmp_path):
    truth = archive / "truth.csv"
    heard = airsift_cli("train", truth, "--kind", "tagger", "-o", tmp_path / "a", "--workers", 1)
    airsift.label(archive / "in/show.wav", tmp_path / "out")
    airsift.train(truth, tmp_path / "b", kind="tagger", stored=tmp_path / "out")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert f"too few groups  {BEEPS}" in heard.stdout


def test_marking_some_music_does_not_give_a_class_to_all_else(archive, tmp_path):
    marks = [(archive / "in/demo.wav", *span) for span in [(0, 13, "host"), (14, 26, "music")]]
    options = {"kind": "tagger", "stored": archive / "out"}
    airsift.train(table(tmp_path / "marks.csv", marks), tmp_path / "model", **options)
    airsift.relabel(archive / "out", tmp_path / "tagged", model=tmp_path / "model")
    found = [row for row in rows(tmp_path / "tagged", "tags") if row["tag"] == "host"]
    assert {row["recording"] for row in found} == {
        f"{archive}/in/{n}.wav" for n in ("demo", "show")
    }
    in_demo = [(row["start_s"], row["end_s"]) for row in found if "demo" in row["recording"]]
    assert not any(start < 60 and end > 41 for start, end in in_demo), "noise and another tune"


def test_only_the_parts_of_annotated_recordings_are_read(archive, tmp_path, monkeypatch):
    for name in ("demo", "show", "0"):
        airsift.label(archive / f"in/{name}.wav", tmp_path / "out", workers=1)
    monkeypatch.setattr("airsift.training.train_tagger.LEAST_OTHER_S", 10)  # so no contrast
    read, real = set(), PartFile._fetch
    monkeypatch.setattr(
        PartFile, "_fetch", lambda file, *span: read.add(file[1:3]) or real(file, *span)
    )
    options = {"kind": "tagger", "stored": tmp_path / "out"}
    assert "contrast" not in str(airsift.train(archive / "truth.csv", tmp_path / "m", **options))
    assert len({part for _, part in read}) == 3
    assert len({part for name, part in read if name != "recordings"}) == 1


def test_an_out_of_another_net_is_refused(archive, training, tmp_path):
    airsift.label(archive / "in/0.wav", tmp_path / "old", model=OLD_NET)
    with pytest.raises(airsift.UsageError, match=r"tagger\.airsift holds another net"):
        airsift.relabel(tmp_path / "old", tmp_path / "new", model=training.out)


@pytest.mark.parametrize(
    ("marks", "options", "message"),
    [
        ([(0, 4, "music")], {}, "no class but the five labels"),
        ([("", "", SIREN)], {}, "nothing to tell it from"),
        ([(0, 4, SIREN), (50, 60, "late")], {}, "Nothing annotated as 'late'"),
        ([(0, 1, f"take {n}") for n in range(101)], {}, "the limit is 100"),
        ([(0, 4, SIREN)], {"from_": "c45"}, "c45 is not a net"),
        ([(0, 4, "music")], {"kind": "net", "stored": "out"}, "add --from default"),
    ],
)
def test_what_cannot_be_learnt_says_why(archive, tmp_path, marks, options, message):
    truth = table(tmp_path / "a.csv", [(archive / "in/0.wav", *mark) for mark in marks])
    with pytest.raises(airsift.UsageError, match=message):
        airsift.train(truth, tmp_path / "m", **{"kind": "tagger"} | options)


def test_tags_are_scored_on_annotated_time_only(archive, tmp_path):
    """By hand, from the tags that the net gave the demo's talk."""
    voices = [r for r in rows(archive / "out", "tags") if r["recording"].endswith("demo.wav")]
    first = next(row for row in voices if row["tag"].endswith("_voice"))
    assert first["start_s"] < 1 < 8 < first["end_s"]
    marks = [(1, 4, first["tag"]), (4, 5, "speech"), (16, 22, first["tag"].title())]
    truth = table(tmp_path / "a.csv", [(archive / "in/demo.wav", *mark) for mark in marks])
    found = airsift.evaluate(archive / "out", truth)
    assert found.tags[first["tag"]] == pytest.approx((3 / 4, 3 / 9, 6 / 13))
    assert found.as_dict()["tags"][first["tag"]]["precision"] == pytest.approx(0.75)
    assert re.search(rf"{first['tag']} +0.750 +0.333", str(found))


def test_corrections_mend_old_tables_with_no_audio(tmp_path):
    """This archive counts its station's siren as `both`, which no net would."""
    ident, marks = siren(100, np.random.default_rng(1)), []
    for n in range(6):
        put(tmp_path / f"in/{n}.wav", wav(np.r_[demo(n, 27), ident[n * 12 * RATE :][: 12 * RATE]]))
        spans = [(0, 13 - n, "speech"), (13 - n, 27 - n, "music"), (27 - n, 39 - n, "both")]
        marks += [(f"in/{n}.wav", *span) for span in spans]
    unheard = put(tmp_path / "show.wav", wav(np.r_[demo(0, 27), ident[-12 * RATE :], demo()]))
    airsift.label([tmp_path / "in", unheard], tmp_path / "out", workers=1)
    shutil.rmtree(tmp_path / "in")
    truth, model = table(tmp_path / "a.csv", marks), tmp_path / "station.airsift"
    training = airsift.train(truth, model, from_="default", stored=tmp_path / "out")
    before = airsift.evaluate(tmp_path / "out", truth).error_rate
    assert training.trained_on["held_out_error_rate_before"] == pytest.approx(before, abs=0.03)
    assert training.held_out_error_rate < 0.15 < 0.3 < before
    airsift.relabel(tmp_path / "out", tmp_path / "mended", model=model)
    show = [r for r in rows(tmp_path / "mended", "segments") if r["recording"].endswith("show.wav")]
    at = {t: next(row["label"] for row in show if row["end_s"] > t) for t in (5, 20, 34, 90)}
    assert at == {5: "speech", 20: "music", 34: "both", 90: "music"}
    direct = airsift.segment(unheard, model=model).to_pylist()
    assert direct == [{key: row[key] for key in direct[0]} for row in show]
