import json
import math
from datetime import time, timedelta

import fsspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from praatio import textgrid

from airsift.errors import UsageError
from airsift.inputs.annotations import folds_of_groups, held_out_groups, read_annotations
from airsift.labels import Label

SHOW = {"show.mp3": [(0, 12.5, "speech"), (12.5, 61.25, "both"), (61.25, 3725, "music")]}
HEADER = "file,start,end,label\n"


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)


def spans(source, **options):
    return {
        one.short_name: [(a, b, Label(label).text) for a, b, label in zip(*one.spans, strict=True)]
        for one in read_annotations(source, **options)
    }


@pytest.fixture
def folder(tmp_path):
    write(tmp_path, {"show.mp3": ""})
    return tmp_path


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "show.mp3,0,12.5,speech\nshow.mp3,12.5,61.25,both\nshow.mp3,61.25,3725,music",
        HEADER + "./show.mp3,12.5,3725,music\nshow.mp3,0,30,speech\nshow.mp3,20,61.25,speech",
        "Morning show\n\nFile;Start (s);End (s);Label\nshow.mp3;0;61,250;SPEECH\n;;;\n"
        "show.mp3;12,5;3.725;Music\n",
        "file;start;end;label\nshow.mp3;0;61,25;speech\nshow.mp3;12,5;3 725,000;music",
        HEADER + 'show.mp3,0:00,01:01.25,speech\nshow.mp3,"00:00:12,5",1:02:05,music',
        HEADER + 'show.mp3,0,61.25,speech\nshow.mp3,1.25E+01,"3,725",music\nshow.mp3,3,9,noise',
    ],
)
def test_tables_as_people_type_them(folder, text):
    write(folder, {"labels.csv": text})
    assert spans(folder / "labels.csv") == SHOW


def test_parquet_times_of_any_type(folder):
    columns = {
        "file": ["show.mp3"] * 2,
        "start": [timedelta(0), timedelta(seconds=12.5)],
        "end": [time(0, 1, 1, 250_000), time(1, 2, 5)],
        "label": ["speech", "music"],
    }
    pq.write_table(pa.table(columns), folder / "labels.parquet")
    assert spans(folder / "labels.parquet") == SHOW


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "show.txt",
            "0,000000\t61,250000\tSpeech\n\\\t100,0\t900,0\n5\t5\ta note\n12,5\t3725\tmusic\n",
        ),
        ("show.mp3.txt", "0\t12.5\tspeech\n12.5\t61.25\tspeech over music\n61.25\t3725\tmusic\n"),
        ("show.mud", "onset offset class\n0 61.25 s\n12.5 3725 m\n"),
        ("show.txt", "0\t61.25\tspeech\n20\t30\t\n12.5\t3725\tmusic\n3800\t3900\n"),
        ("show.txt", "0\t12.5\ts\n12.5\t48.75\ts\n12.5\t48.75\tm\n61.25\t3663.75\tm\n"),
        ("show.csv", "0,40,s\n12.5,3712.5,m\n40,21.25,s\n"),
        ("show.txt", "start duration label\n0 61.25 s\n12.5 3712.5 m\n"),
        ("show.txt", "0.000000\t61.250000\ts\n12.500000\t3725.000000\tm\n"),
        ("show.csv", "labels\tstart\tstop\nfemale\t0.0\t61.25\nmusic\t12.5\t3725.0\n"),
        ("show.csv", "From ina\n\nLabels;Start;Stop\nMale;0;61,25\n;;\nmusic;12,5;3725\n"),
        (
            "show.rttm",
            ";; a remark\nSPKR-INFO show 1 <NA> <NA> <NA> unknown M <NA>\n"
            "SPEAKER show 1 0 40 <NA> <NA> M <NA> <NA>\n"
            "SPEAKER show 1 30 31.25 <NA> <NA> Zoë <NA>\n"
            "SPEAKER show 1 12.5 100 <NA> <NA> music <NA>\n"
            "NON-SPEECH show 1 99 3626 <NA> music <NA>",
        ),
    ],
)
def test_sidecars_by_folder_by_audio_and_by_themselves(folder, name, text):
    write(folder, {name: text, "notes.txt": "not a sidecar", "unheard.mp3": ""})
    for source in (folder, folder / "show.mp3", folder / name):
        assert spans(source) == SHOW


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("form", ["long_textgrid", "short_textgrid"])
def test_textgrid_tiers_by_text_and_by_name(folder, form, encoding):
    grid, path = textgrid.Textgrid(), folder / "show.TextGrid"
    grid.addTier(textgrid.IntervalTier("sound", [(12.5, 3725, "music")], 0, 4000))
    grid.addTier(textgrid.IntervalTier("Speech", [(0, 61.25, "Zoë")], 0, 4000))
    grid.addTier(textgrid.IntervalTier("words", [(0, 1, "hello"), (3800, 3801, "s")], 0, 4000))
    grid.save(str(path), form, includeBlankSpaces=True)
    path.write_bytes(path.read_text().encode(encoding))
    assert spans(folder) == SHOW


def test_a_folder_per_class_on_any_file_system():
    fs = fsspec.filesystem("memory")
    names = ("Talk/2020/a.wav", "music/b.MP3", "music/cover.jpg", "music/.c.wav", "ads/d.wav")
    fs.pipe({f"/clips/{name}": b"" for name in names})
    with pytest.raises(UsageError, match="unknown label 'Talk'"):
        spans("memory://clips")
    assert spans("memory://clips", label_map=["talk=speech", "ads=ignore"]) == {
        "Talk/2020/a.wav": [(0, math.inf, "speech")],
        "music/b.MP3": [(0, math.inf, "music")],
    }
    assert spans("memory://clips/music") == {"b.MP3": [(0, math.inf, "music")]}
    fs.rm("/clips", recursive=True)


def test_label_studio_gives_the_latest_submitted_correction(folder):
    def result(*regions, control="label"):
        values = ({"start": a, "end": b, "labels": [label]} for a, b, label in regions)
        return [{"from_name": control, "value": value} for value in values]

    corrected = result(*SHOW["show.mp3"]) + result((0, 9, "Zoë"), control="speaker")
    tasks = [
        {
            "data": {"audio": "/data/upload/1.mp3", "recording": str(folder / "show.mp3")},
            "annotations": [
                {"updated_at": "2024-02-01", "result": corrected},
                {"updated_at": "2024-01-01", "result": result((0, 5, "music"))},
                {"updated_at": "2024-03-01", "result": [], "was_cancelled": True},
            ],
        },
        {"data": {"audio": "b.mp3"}, "predictions": [{"result": result((0, 5, "music"))}]},
    ]
    write(folder, {"export.json": json.dumps(tasks)})
    assert spans(folder / "export.json") == SHOW


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("show.mp3,31.5,12.0,speech", r"end \(12.0\) is before start \(31.5\)"),
        ("show.mp3,1,2,jingle", "unknown label 'jingle'.*--label-map"),
        ("gone.mp3,1,2,music", "gone.mp3 is not there"),
        ("show.mp3,-1,2,music", r"start \(-1\) is not a time"),
        ("show.mp3,1,nan,music", r"end \(nan\) is not a time"),
        ("show.mp3,1,00:00:02:12,music", "is not a time"),
        ("show.mp3,1,0:75,music", "is not a time"),
        ("show.mp3,1,,music", "end is empty"),
        (",1,2,music", "file is empty"),
        ('show.mp3,1,"1,234",music', "could be 1234 s or about 1 s"),
        ("show.mp3,1,5,2,5,music", "6 cells under 4 headings"),
    ],
)
def test_a_bad_row_is_named(folder, row, message):
    write(folder, {"labels.csv": f"{HEADER}show.mp3,0,1,speech\n\n{row}\n"})
    with pytest.raises(UsageError, match=f"labels.csv, row 4: .*{message}"):
        spans(folder / "labels.csv")


@pytest.mark.parametrize(
    ("name", "text", "source", "message"),
    [
        ("a.csv", HEADER, "a.csv", "no labelled time"),
        ("a.csv", HEADER, ".", "name it: .*a.csv"),
        ("a.csv", HEADER, "b", "no such file or folder"),
        ("a.json", '[{"audio": "x"}]', "a.json", "task 1: not as Label Studio exports it"),
        ("show.TextGrid", "hello", ".", "not a TextGrid"),
        ("show.txt", "n/a\t2\tmusic\n2\t3\tmusic\n", ".", r"row 1: start \(n/a\)"),
        ("show.txt", "0 10 s\n15 20 m\n", ".", "end or, as in MIREX 2015, its duration"),
        ("show.rttm", "SPEAKER show 1 0 5\n", ".", "row 1: expected `SPEAKER"),
        ("show.txt", "1\t2\n", ".", "row 1: expected start, end and label"),
    ],
)
def test_what_is_no_annotation_says_so(folder, name, text, source, message):
    write(folder, {name: text})
    with pytest.raises(UsageError, match=message):
        spans(folder / source)


def test_one_rttm_file_names_several_recordings_without_their_extensions(folder):
    lines = [f"SPEAKER {name} 1 1.5 2 <NA> <NA> A <NA> <NA>\n" for name in ("show", "fm/a%20b")]
    write(folder, {"all.rttm": "".join(lines), "fm/a b.wav": "", "fm/a b.txt": ""})
    assert spans(folder / "all.rttm") == {
        n: [(1.5, 3.5, "speech")] for n in ("show.mp3", "fm/a b.wav")
    }


def test_an_upload_to_label_studio_is_found_by_its_own_name(folder):
    result = [{"from_name": "label", "value": {"start": 1, "end": 2, "labels": ["Music"]}}]
    audio = "/data/upload/12/0a1b2c3d-Monday_show_2.mp3"
    task = {"data": {"audio": audio}, "annotations": [{"result": result}]}
    write(folder, {"export.json": json.dumps([task]), "Monday show (2).mp3": ""})
    assert spans(folder / "export.json") == {"Monday show (2).mp3": [(1, 2, "music")]}


def classes(source):
    (one,) = read_annotations(source, any_class=True)
    found = {name: np.transpose(own[:2]).tolist() for name, own in one.classes.items()}
    return found, one.spans.labels.tolist()


def test_classes_of_ones_own_are_read_from_every_form(folder):
    marks = [(0, 9, "Phone-in"), (5, 20, "phone in"), (30, 40, "Phone-in"), (2, 3, "speech")]
    marks += [(1, 8, "कि"), (4, 6, "का")]  # they differ only in their vowel signs
    regions = [
        {"from_name": n, "value": {"start": a, "end": b, "labels": [n]}} for a, b, n in marks
    ]
    task = {"data": {"audio": "show.mp3"}, "annotations": [{"result": regions}]}
    texts = {
        "a.csv": HEADER + "".join(f"show.mp3,{a},{b},{name}\n" for a, b, name in marks),
        "a.json": json.dumps([task]),
        "show.txt": "".join(f"{a}\t{b}\t{name}\n" for a, b, name in marks),
        "show.rttm": "".join(
            f"SPEAKER show 1 {a} {b - a} <NA> <NA> {name.replace(' ', '_')}\n"
            for a, b, name in marks
        ),
    }
    write(folder, texts)
    grid = textgrid.Textgrid()
    grid.addTier(textgrid.IntervalTier("Phone-in", [(0, 20, "x"), (30, 40, "x")], 0, 50))
    grid.addTier(textgrid.IntervalTier("words", [(0, 1, "hello")], 0, 50))
    for number, mark in enumerate(marks[3:]):
        grid.addTier(textgrid.IntervalTier(f"tier {number}", [mark], 0, 50))
    grid.save(str(folder / "show.TextGrid"), "long_textgrid", includeBlankSpaces=True)
    expected = {"Phone-in": [[0, 20], [30, 40]], "कि": [[1, 8]], "का": [[4, 6]]}
    for name in [*texts, "show.TextGrid"]:
        assert classes(folder / name) == (expected, [Label.SPEECH]), name
    write(folder, {"kinds/Реклама/a.wav": ""})
    for name in ("kinds", "kinds/Реклама"):
        assert classes(folder / name) == ({"Реклама": [[0, math.inf]]}, [])


def test_splits_keep_groups_whole_and_labels_on_both_sides(tmp_path):
    labels = ["speech"] * 60 + ["music"] * 30 + ["noise"] * 3
    rows = [f"{n}.wav,0,10,{label},g{n // 3}\n" for n, label in enumerate(labels)]
    write(tmp_path, {"a.csv": "file,start,end,label,group\n" + "".join(rows)})
    annotated = read_annotations(tmp_path / "a.csv", must_exist=False)
    held = held_out_groups(annotated, 0.2)
    counts = np.bincount([one.spans.labels[0] for one in annotated if one.group in held])
    assert counts.tolist() == [0, 12, 6], "a fifth of each, but not the only group of noise"
    folds = folds_of_groups(annotated, 5)
    music = [folds[one.group] for one in annotated if one.spans.labels[0] == Label.MUSIC]
    assert np.bincount(music).tolist() == [6] * 5


def test_a_csv_beside_its_recording_may_have_more_columns_and_names_its_bad_row(tmp_path):
    (tmp_path / "a.mp3").write_bytes(b"audio")
    (tmp_path / "a.csv").write_text("labels\tstart\tstop\tnote\nmale\t0\t4\tnews\n")
    [annotated] = read_annotations(tmp_path)
    assert annotated.spans.ends.tolist() == [4]
    (tmp_path / "a.csv").write_text("labels\tstart\tstop\nmale\t0\tNA\nmusic\t4\t9\n")
    with pytest.raises(UsageError, match=r"a\.csv, row 2: end \(NA\)"):
        read_annotations(tmp_path)
