import json
import wave

import mir_eval
import pandas as pd
import pytest
import webvtt
from label_studio_sdk.label_interface import LabelInterface
from praatio import textgrid
from pyannote.database.util import load_rttm

import airsift
from airsift.results.export import label_studio
from tests.support.synthetic import Made, write_tables

RUNS = [("silence", 1), ("speech", 2.5), ("both", 2), ("music", 3600), ("missing", 1), ("noise", 1)]
SPANS = [
    (0, 1, "silence"),
    (1, 3.5, "speech"),
    (3.5, 5.5, "both"),
    (5.5, 3605.5, "music"),
    (3605.5, 3606.5, "missing"),
    (3606.5, 3607.5, "noise"),
]
SHORT = Made([("speech", 1)])


@pytest.fixture
def exported(tmp_path):
    def run(format, made=None, **options):
        out = write_tables(tmp_path / "out", made or {"/in/my show.mp3": Made(RUNS)})
        names = airsift.export(out, tmp_path / "to", format=format, **options)
        return [str(tmp_path / "to" / name) for name in names] if made is None else names

    return run


def intervals(path):
    times, labels = mir_eval.io.load_labeled_intervals(path, delimiter="\t")
    return [(*pair, label) for pair, label in zip(times.tolist(), labels, strict=True)]


def test_audacity(exported):
    assert intervals(*exported("audacity")) == SPANS


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [(1, 5.5, "speech"), (3.5, 3605.5, "music")]),
        ({"label": "music"}, [(3.5, 3605.5, "music")]),
        ({"label": "speech"}, [(1, 5.5, "speech")]),
        ({"label": "both"}, [(3.5, 5.5, "music"), (3.5, 5.5, "speech")]),
    ],
)
def test_mirex_has_overlapping_rows_for_both(exported, options, expected):
    assert intervals(*exported("mirex", **options)) == expected


VOICED = (("male_voice", 1, 2), ("female_voice", 2, 5.5), ("laughter", 3, 4))


@pytest.mark.parametrize(
    ("format", "label", "expected"),
    [
        ("ina", None, [("noEnergy", 0, 1), ("male", 1, 2), ("female", 2, 5.5), ("music", 5.5, 7)]),
        ("ina", "speech", [("male", 1, 2), ("female", 2, 5.5)]),
        ("ina", "music", [("music", 5.5, 7)]),
        ("ina-speech", "speech", [("speech", 1, 5.5)]),
        ("ina", "both", [("female", 3.5, 5.5)]),
        ("ina-speech", None, [("noEnergy", 0, 1), ("speech", 1, 5.5), ("music", 5.5, 7)]),
    ],
)
def test_ina_names_talk_by_its_voice(exported, tmp_path, format, label, expected):
    made = {"/in/a.mp3": Made([*RUNS[:3], ("music", 1.5)], tags=VOICED)}
    [name] = exported(format, made, label=label)
    table = pd.read_csv(tmp_path / "to" / name, sep="\t")
    assert list(table.itertuples(index=False, name=None)) == expected


def test_ina_with_no_tags(exported):
    assert pd.read_csv(*exported("ina"), sep="\t").to_dict("list") == {
        "labels": ["noEnergy", "speech", "music", "noEnergy", "noise"],
        "start": [0, 1, 5.5, 3605.5, 3606.5],
        "stop": [1, 5.5, 3605.5, 3606.5, 3607.5],
    }


@pytest.mark.parametrize(
    ("label", "expected"), [(None, SPANS), ("both", [(0, 3.5, ""), SPANS[2], (5.5, 3607.5, "")])]
)
def test_textgrid(exported, label, expected):
    grid = textgrid.openTextgrid(*exported("textgrid", label=label), True, reportingMode="error")
    assert [tuple(entry) for entry in grid.getTier("label").entries] == expected


def test_rttm(exported):
    tracks = load_rttm(*exported("rttm"))["my%20show"].itertracks(yield_label=True)
    assert [(span.start, span.end, label) for span, _, label in tracks] == SPANS


def test_vtt(exported):
    cues = [(cue.start, cue.end, cue.text) for cue in webvtt.read(*exported("vtt"))]
    assert (len(cues), cues[3]) == (6, ("00:00:05.500", "01:00:05.500", "music"))


def test_label_studio_accepts_the_tasks_and_the_least_confident_is_first(exported, tmp_path):
    made = {
        "/in/a.mp3": Made([("speech", 9, 0.9), ("music", 1, 0.1)]),
        "/in/b&c.mp3": Made([("both", 5, 0.6)]),
    }
    assert exported("label-studio", made) == ["tasks.json", "config.xml"]
    tasks = json.loads((tmp_path / "to/tasks.json").read_text())
    assert [(task["data"]["audio"], task["predictions"][0]["score"]) for task in tasks] == [
        ("/data/local-files/?d=in/b%26c.mp3", 0.6),
        ("/data/local-files/?d=in/a.mp3", 0.82),
    ]
    interface = LabelInterface((tmp_path / "to/config.xml").read_text())
    interface.validate()
    assert all(interface.validate_prediction(task["predictions"][0]) for task in tasks)
    tasks[0]["predictions"][0]["result"][0]["value"]["labels"] = ["jingle"]
    assert not interface.validate_prediction(tasks[0]["predictions"][0])


@pytest.mark.parametrize(("limit", "value"), [("MOST_TASKS_A_FILE", 2), ("MOST_BYTES_A_FILE", 600)])
def test_many_tasks_go_into_several_files(exported, monkeypatch, limit, value):
    monkeypatch.setattr(label_studio, limit, value)
    names = exported("label-studio", {f"/{n}.mp3": SHORT for n in range(3)})
    assert names == ["tasks.json", "tasks-2.json", "config.xml"]


@pytest.fixture
def labelled_audio(tmp_path):
    with wave.open(str(tmp_path / "a.wav"), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(bytes(16000 * 10))
    runs = [("speech", 2), ("both", 3), ("music", 5)]
    return write_tables(tmp_path / "out", {f"{tmp_path}/a.wav": Made(runs)})


def test_corrections_from_label_studio_are_annotations(labelled_audio, tmp_path):
    airsift.export(labelled_audio, tmp_path, format="label-studio")
    [task] = json.loads((tmp_path / "tasks.json").read_text())
    regions = task.pop("predictions")[0]["result"]
    regions[0]["value"]["labels"] = ["noise"]
    task["annotations"] = [{"id": 1, "was_cancelled": False, "result": regions}]
    (tmp_path / "project-1.json").write_text(json.dumps([task]))
    assert airsift.evaluate(labelled_audio, tmp_path / "project-1.json").error_rate == 0.2


@pytest.mark.parametrize("format", ["audacity", "mirex", "textgrid"])
def test_sidecars_read_back_as_the_same_labels(labelled_audio, tmp_path, format):
    airsift.export(labelled_audio, tmp_path, format=format)
    assert airsift.evaluate(labelled_audio, tmp_path / "a.wav").error_rate == 0


def test_the_tree_mirrors_the_input_and_nothing_collides_or_escapes(exported, tmp_path):
    keys = ["1/x.mp3", "2/x.mp3", "2/x.wav", "2/x.wav.mp3", "3/A.mp3", "3/a.mp3", "../../up.mp3"]
    made = {f"s3://bucket/in/{key}": SHORT for key in keys} | {"s3://bucket/in/bad": Made([])}
    names = exported("audacity", made)
    assert {"1/x.txt", "2/x.mp3.txt", "__/__/up.txt"} < set(names)
    assert len({name.lower() for name in names}) == len(keys)
    assert len(list((tmp_path / "to").rglob("*.txt"))) == len(keys)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"station": "it's"}, ["b/[1].txt"]),
        ({"recording": ["[1].mp3", "a/2*"]}, ["a/2.txt", "b/[1].txt"]),
        ({"recording": "/in/a/1.mp3", "root": "/"}, ["in/a/1.txt"]),
        ({"since": "2020-01-02", "timezone": "Europe/Paris"}, ["a/2.txt"]),
        ({"until": "2020-01-02", "timezone": "Europe/Paris"}, ["a/1.txt"]),
        ({"least_confident": 1}, ["a/2.txt"]),
    ],
)
def test_selections_keep_their_place_in_the_tree(exported, options, expected):
    made = {
        "/in/a/1.mp3": Made([("music", 1)], "a", "2020-01-01T22:00Z"),
        "/in/a/2.mp3": Made([("music", 1, 0.5)], "a", "2020-01-01T23:00Z"),
        "/in/b/[1].mp3": Made([("music", 1)], "it's"),
    }
    assert exported("audacity", made, **options) == expected


def test_an_edited_file_is_kept_unless_asked(exported, tmp_path):
    made = {"/in/a.mp3": SHORT, "/in/b.mp3": SHORT}
    assert exported("audacity", made) == exported("audacity", made)
    (tmp_path / "to/a.txt").write_text("corrected")
    (tmp_path / "to/b.txt").unlink()
    with pytest.raises(airsift.UsageError, match=r"a\.txt is there already"):
        exported("audacity", made)
    assert (tmp_path / "to/a.txt").read_text() == "corrected"
    assert (tmp_path / "to/b.txt").exists()
    exported("audacity", made, overwrite=True)
    assert intervals(str(tmp_path / "to/a.txt")) == [(0, 1, "speech")]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"label": "talk"}, "No label 'talk'"),
        ({"tag": "advert"}, "Nothing has the tag 'advert'. Choose from 'female_voice'"),
        ({"label": "music", "speech_spans": True}, "No label 'music' in speech spans"),
        ({"format": "mirex", "label": "noise"}, "No label 'noise' in mirex"),
        ({"format": "ina", "with_tags": True}, "hold no tags"),
        ({"station": "nobody"}, "No recording meets"),
        ({"since": "01/02/2020"}, "--since"),
        ({"root": "/elsewhere"}, "does not hold"),
        ({"max_seconds": 0}, "--max-seconds"),
    ],
)
def test_wrong_options(exported, options, cause):
    with pytest.raises(airsift.UsageError, match=cause):
        exported(**{"format": "audacity"} | options)
