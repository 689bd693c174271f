"""An export or a report of a selection opens few parts, and gives what it gives with all."""

import shutil

import pytest

import airsift
from airsift.storage.locations import Location
from airsift.tables import layout
from airsift.tables.catalogue import read_catalogue
from airsift.tables.part_file import PartFile
from tests.support.synthetic import Made, commit_in_parts, write_tables

DAY = {"station": "jazz", "since": "2020-03-05", "until": "2020-03-06"}
TALK = [("speech", 50), ("music", 10)]


@pytest.fixture(scope="module")
def outs(tmp_path_factory):
    """Parts that the day does not need hold a tag, a failure, a clashing name and the root."""
    folder = tmp_path_factory.mktemp("catalogue")
    made = {
        f"/radio/{station}/{day}.mp3": Made(TALK, station, f"2020-03-{day:02}T12:00Z")
        for station in ("jazz", "rock")
        for day in range(1, 11)
    }
    made["/radio/jazz/5.wav"] = Made(TALK, tags=[("ident", 0, 5)])
    made["/tv/broken.ts"] = Made([], "tv")
    whole = write_tables(folder / "whole", made)
    return commit_in_parts(whole, folder / "parts", 1), whole


@pytest.fixture
def opened(monkeypatch):
    parts, fetch = set(), PartFile._fetch
    monkeypatch.setattr(PartFile, "_fetch", lambda f, *a: parts.add(f.part) or fetch(f, *a))
    return parts


def exported(out, folder):
    names = airsift.export(out, folder, format="textgrid", **DAY)
    return {name: (folder / name).read_text() for name in names}


def test_an_export_has_the_names_and_tiers_of_the_whole_out(outs, tmp_path, opened):
    files = exported(outs[0], tmp_path / "parts")
    assert len(opened) == 1
    assert '"ident"' in files["radio/jazz/5.mp3.TextGrid"]
    assert files == exported(outs[1], tmp_path / "whole")


def test_a_view_and_a_report_each_read_recordings_once(outs, tmp_path, monkeypatch):
    tables, fetch = [], PartFile._fetch
    monkeypatch.setattr(PartFile, "_fetch", lambda f, *a: tables.append(f.table) or fetch(f, *a))
    airsift.query(outs[0], "FROM shares_by_month")
    airsift.report(outs[0], tmp_path / "all.html")
    assert 2 * 22 <= tables.count("recordings") <= 4 * 22  # its footer, then its rows


def test_a_report_counts_the_whole_out(outs, tmp_path, opened):
    airsift.report(outs[0], tmp_path / "parts.html", **DAY)
    assert len(opened) == 1
    airsift.report(outs[1], tmp_path / "whole.html", **DAY)
    page = (tmp_path / "parts.html").read_text()
    assert '"archive":{"recordings":22,"incomplete":1}' in page
    assert page == (tmp_path / "whole.html").read_text()


@pytest.mark.parametrize("harm", ["lost", "empty", "garbled"])
def test_without_a_sound_catalogue_every_part_is_opened(outs, tmp_path, opened, harm):
    file = shutil.copytree(outs[0], tmp_path / "out") / layout.CATALOGUE
    data = file.read_bytes()
    file.unlink()
    if harm != "lost":
        file.write_bytes(b"" if harm == "empty" else data[:100] + b"?" + data[101:])
    files = exported(tmp_path / "out", tmp_path / "parts")
    assert len(opened) == 22
    assert files == exported(outs[1], tmp_path / "whole")


def test_a_job_keeps_it_up_to_date_and_a_forgotten_name_leaves_it(tmp_path, monkeypatch):
    monkeypatch.setattr("airsift.tables.catalogue.FEW_PARTS", 1)

    def listed():
        return sorted(read_catalogue(Location.of(out))["recording"].drop_null().to_pylist())

    out, names = tmp_path / "out", [str(tmp_path / f"{name}.mp3") for name in "abc"]
    for name in names:
        open(name, "w").close()
        airsift.label(name, out)
    assert listed() == names
    airsift.forget(out, "b.mp3")
    assert listed() == names[::2]
    airsift.forget(out, "c.mp3")
    assert listed() == []


def test_stations_may_come_from_an_iterator(outs, tmp_path):
    names = airsift.export(outs[1], tmp_path, format="vtt", station=iter(["rock"]))
    assert sorted(names) == sorted(f"radio/rock/{day}.vtt" for day in range(1, 11))
