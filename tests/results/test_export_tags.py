import html
import json
import unicodedata
from urllib.parse import unquote

import pandas as pd
import pytest
import webvtt
from label_studio_sdk.label_interface import LabelInterface
from praatio import textgrid
from pyannote.database.util import load_rttm

import airsift
from tests.support.synthetic import Made, write_tables

CALL, ODD = "Hörer, am Telefon", '电话 "<b>" --> & $5'
RUNS = [("music", 10), ("speech", 10), ("both", 10), ("music", 10)]
TAGS = (("female_voice", 10, 30, 0.1), (CALL, 8, 22, 0.9), (ODD, 20, 35, 0.8), (CALL, 38, 40, 0.7))


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    made = {
        "/in/a.mp3": Made(RUNS, "fm", "2020-01-01T00:59:40Z", tags=TAGS),
        "/in/b.mp3": Made([("speech", 5, 0.2)], tags=(("label", 0, 1, 0.99), ("a\tb\n", 0, 2, 1))),
        "/in/c.mp3": Made([("speech", 9)], tags=((CALL, 1, 2, 0.99), (CALL, 3, 4, 0.6))),
    }
    return write_tables(tmp_path_factory.mktemp("out"), made)


def rows_in(path):
    if path.suffix == ".rttm":
        tracks = load_rttm(path)[path.stem].itertracks(yield_label=True)
        return [(span.start, span.end, unquote(label)) for span, _, label in tracks]
    if path.suffix == ".vtt":
        cues = webvtt.read(path)
        return [(c.start_in_seconds, c.end_in_seconds, html.unescape(c.text)) for c in cues]
    rows = (line.split("\t") for line in path.read_text().splitlines())
    return [(float(start), float(end), label) for start, end, label in rows]


@pytest.mark.parametrize("format", ["audacity", "rttm", "vtt"])
def test_tags_are_rows_when_asked_for(out, tmp_path, format):
    asked = [unicodedata.normalize("NFD", CALL), ODD]
    a, b, _ = (tmp_path / name for name in airsift.export(out, tmp_path, format=format, tag=asked))
    assert rows_in(a) == [(8, 22, CALL), (20, 35, ODD), (38, 40, CALL)]
    airsift.export(out, tmp_path, format=format, with_tags=True, overwrite=True)
    found = {(start, end, " ".join(name.split())) for start, end, name in rows_in(b)}
    assert found == {(0, 5, "speech"), (0, 1, "label"), (0, 2, "a b")}


@pytest.mark.parametrize(
    ("format", "options", "expected"),
    [
        ("audacity", {"tag": CALL, "label": "speech,both"}, [(10, 22, CALL)]),
        ("audacity", {"tag": "laughter"}, []),
        ("audacity", {"tag": ODD, "speech_spans": True}, [(19.5, 30.5, "speech")]),
        (
            "mirex",
            {"tag": [CALL, ODD], "label": "music"},
            [(8, 10, "music"), (20, 35, "music"), (38, 40, "music")],
        ),
    ],
)
def test_a_tag_narrows_the_other_conditions(out, tmp_path, format, options, expected):
    [name] = airsift.export(out, tmp_path, format=format, recording="a.mp3", **options)
    assert rows_in(tmp_path / name) == expected


def test_ina_keeps_its_voices_within_a_tag(out, tmp_path):
    [name] = airsift.export(out, tmp_path, format="ina", recording="a.mp3", tag=ODD)
    rows = pd.read_csv(tmp_path / name, sep="\t").to_numpy().tolist()
    assert rows == [["female", 20, 30], ["music", 30, 35]]


def test_a_textgrid_has_the_same_tiers_for_every_recording(out, tmp_path):
    def tiers(**options):
        names = airsift.export(out, tmp_path, format="textgrid", overwrite=True, **options)
        grids = (textgrid.openTextgrid(tmp_path / n, False, reportingMode="error") for n in names)
        return [{tier.name: list(map(tuple, tier.entries)) for tier in g.tiers} for g in grids]

    a, b, _ = tiers()
    assert list(a) == list(b) == ["label", CALL, "a b ", "female_voice", "label (tag)", ODD]
    assert (a[CALL], a[ODD], b[CALL]) == ([(8, 22, CALL), (38, 40, CALL)], [(20, 35, ODD)], [])
    assert tiers(tag=ODD)[0] == {"label": a["label"], ODD: a[ODD]}


@pytest.mark.parametrize(
    ("options", "order"),
    [
        ({}, [("c", 0.6), ("a", 0.7), ("b", 0.99)]),
        ({"with_tags": True}, [("c", 0.6), ("a", 0.7), ("b", 0.99)]),
        ({"tag": ODD}, [("a", 0.8), ("b", None), ("c", None)]),
        ({"tag": CALL, "least_confident": 1}, [("c", 0.6)]),
        ({"label": "speech", "least_confident": 1}, [("b", 0.2)]),
    ],
)
def test_label_studio_gets_the_least_certain_stretches_first(out, tmp_path, options, order):
    airsift.export(out, tmp_path, format="label-studio", **options)
    tasks = json.loads((tmp_path / "tasks.json").read_text())
    assert [(t["data"]["recording"][4], t["predictions"][0].get("score")) for t in tasks] == order
    interface = LabelInterface((tmp_path / "config.xml").read_text())
    interface.validate()
    assert all(interface.validate_prediction(task["predictions"][0]) for task in tasks)
    assert ("female_voice" in (tmp_path / "config.xml").read_text()) == ("with_tags" in options)
    if "with_tags" in options:
        regions = [(r["value"]["labels"], r["score"]) for r in tasks[1]["predictions"][0]["result"]]
        assert regions[:4] == [([CALL], 0.7), ([ODD], 0.8), ([CALL], 0.9), (["female_voice"], 0.1)]
        assert f"{CALL} at 00:00:38.0 (0.70)" in tasks[1]["data"]["least_certain"]


def test_the_views_count_each_of_overlapping_tags_whole(out):
    sql = "SELECT tag, seconds, share FROM tags_by_hour WHERE station = 'fm' AND tag IN ($a, $b)"
    found = airsift.query(out, sql, parameters={"a": CALL, "b": ODD}).to_pylist()
    assert [tuple(row.values()) for row in found] == [
        (CALL, 12, 0.6),
        (CALL, 4, 0.2),
        (ODD, 15, 0.75),
    ]
