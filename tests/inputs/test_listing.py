"""Which recordings an INPUT means."""

import os
import zipfile

import pytest

import airsift
from airsift.inputs.air_time_rules import AirTimeRules
from airsift.inputs.listing import Listing
from airsift.storage.locations import Location
from tests.support.jobs import by_name, put, rows
from tests.support.media import demo, wav

CLIP = wav(demo(0, 1))
ODD_NAMES = [
    "with space.wav",
    "[live] (2).wav",
    "100% #1.wav",
    "img%03d.wav",
    "09:00::news.wav",
    "concat:a.wav|b.wav",
    "http:x.wav",
    "-dash.wav",
    "*?.wav",
    "Ράδιο 放送 إذاعة.WAV",
    "no ending",
]


def test_names_are_never_patterns_or_protocols(tmp_path, monkeypatch):
    for name in ODD_NAMES:
        put(tmp_path / "in" / name, CLIP)
    monkeypatch.chdir(tmp_path / "in")
    for inputs, out in ((ODD_NAMES, "../named"), (".", "../walked")):
        assert airsift.label(inputs, out).ok == len(ODD_NAMES)
        assert set(by_name(out)) == set(ODD_NAMES)


def test_a_name_that_is_not_unicode(tmp_path):
    with open(os.fsencode(tmp_path) + b"/caf\xe9.wav", "wb") as file:
        file.write(CLIP)
    assert airsift.label(tmp_path, tmp_path / "out").ok == 1
    assert list(by_name(tmp_path / "out")) == ["caf\\xe9.wav"]


def test_each_recording_once_and_the_rest_counted(tmp_path):
    archive = tmp_path / "archive"
    for name in (
        "a/x.wav",
        "b/x.wav",
        "b/.x.wav",
        ".git/y.wav",
        "a/cover.JPG",
        "a/x.txt",
        "README",
    ):
        put(archive / name, CLIP)
    (archive / "a/loop").symlink_to(archive)
    (archive / "b/alias.wav").symlink_to(archive / "a/x.wav")
    (archive / "self.wav").symlink_to(archive / "self.wav")
    os.mkfifo(archive / "pipe.wav")
    for _ in range(2):
        summary = airsift.label([archive, archive / "b/../b/x.wav"], archive / "out")
        assert summary.skipped == {
            "hidden": 2,
            "not audio by name": 3,
            "folders reached twice": 1,
            "not files": 1,
            "listed twice": 2,
        }
    found = [(row["recording"], row["status"]) for row in rows(archive / "out", "recordings")]
    expected = {"a/x.wav": "ok", "b/x.wav": "ok", "self.wav": "failed"}
    assert found == [(f"{archive}/{name}", status) for name, status in expected.items()]


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("*.mp3", ["top.mp3"]),
        ("*/*.mp3", ["[x]/d.mp3", "a/1.mp3"]),
        ("**/*.mp3", ["[x]/d.mp3", "a/1.mp3", "a/deep/2.mp3", "top.mp3"]),
        ("a/*", ["a/1.mp3", "a/1.wav", "a/deep/2.mp3"]),
        ("[x]/*.mp3", ["[x]/d.mp3"]),
        ("[ab]/?.wav", ["a/1.wav"]),
        ("*.flac", []),
    ],
)
def test_globs(place, pattern, expected):
    for name in ("top.mp3", "a/1.mp3", "a/1.wav", "a/deep/2.mp3", "[x]/d.mp3", "a/.h.mp3"):
        put(f"{place}/{name}", b"-")
    listed = Listing([Location(f"{place}/{pattern}")], AirTimeRules({}))
    assert [source.name for source in listed] == [f"{place}/{name}" for name in expected]


def test_a_manifest_brings_station_and_air_time(place):
    put(f"{place}/audio/a.wav", CLIP)
    manifest = put(
        f"{place}/list.CSV", b"File;Station;Aired at\naudio/a.wav;BBC 4;2024-07-01 09:00\n"
    )
    airsift.label(manifest, f"{place}/out", timezone="Europe/London")
    row = by_name(f"{place}/out")["a.wav"]
    assert (row["station"], row["aired_at"].isoformat()) == ("BBC 4", "2024-07-01T08:00:00+00:00")


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("typo.wav", "no such file"),
        ("typo/*.wav", "no such file"),
        ("*.wav", "no recordings found"),
    ],
)
def test_an_input_that_names_nothing(tmp_path, name, cause):
    with pytest.raises(airsift.UsageError, match=cause):
        airsift.label(tmp_path / name, tmp_path / "out")


@pytest.mark.parametrize("inside", ["", "tapes", "*/*.wav", "tapes/a.wav"])
def test_recordings_inside_a_zip(tmp_path, inside):
    with zipfile.ZipFile(tmp_path / "box.zip", "w") as box:
        box.writestr("tapes/a.wav", CLIP)
        box.writestr("tapes/notes.txt", "")
    airsift.label(f"zip://{inside}::{tmp_path}/box.zip", tmp_path / "out")
    found = [(row["recording"], row["status"]) for row in rows(tmp_path / "out", "recordings")]
    assert found == [(f"zip://tapes/a.wav::{tmp_path}/box.zip", "ok")]
