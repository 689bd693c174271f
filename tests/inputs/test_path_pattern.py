from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from airsift import UsageError
from airsift.inputs.path_pattern import OnAir, PathPattern

HOURLY = "{station}/%Y/%m/%d/%H/archive.mp3"


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


@pytest.mark.parametrize(
    ("pattern", "zone", "path", "station", "time"),
    [
        (
            HOURLY,
            "America/New_York",
            "s3://b/wfmu/2020/07/01/09/archive.mp3",
            "wfmu",
            "07-01 13:00",
        ),
        (HOURLY, "america/new york", "/wfmu/2020/1/2/9/ARCHIVE.MP3", "wfmu", "01-02 14:00"),
        (
            "{station}_%Y%m%d_%H%M%S_*.mp4",
            None,
            "/tv/BBC_ONE_20200314_030000_Rerun_20190101_000000_of.mp4",
            "BBC_ONE",
            "03-14 03:00",
        ),
        ("{station}-%s.*", "Asia/Tokyo", "/a/fm-4-1584154800.aac", "fm-4", "03-14 03:00"),
        ("*%s*", None, "/a/rec_48000_1584154800500_x.ts", None, "03-14 03:00:00.5"),
        ("%Y/%m/%F_%H.mp3", None, "/a/2020/02/2020-03-01_00.mp3", None, "03-01 00:00"),
        ("{station}%y%j.wav", None, "/a/radio120060.wav", "radio1", "02-29 00:00"),
        ("%a %d %B %Y %I%p.mp3", None, "/Sat 14 March 2020 12am.mp3", None, "03-14 00:00"),
        ("%FT%T%z.ogg", "Asia/Tokyo", "/2020-03-14T03:00:00-0330.ogg", None, "03-14 06:30"),
        ("tv/{station}/**/%Y%m%d.ts", None, "/x/tv/rté/a/b/20200314.ts", "rté", "03-14 00:00"),
        ("{station}/{station}_%Y%m%d (1)%%.ts", None, "/A/a_20200314 (1)%.ts", "A", "03-14 00:00"),
        ("{station}/*.mp3", None, "/archive/kexp/9f3c1e.mp3", "kexp", None),
    ],
)
def test_layouts(pattern, zone, path, station, time):
    assert PathPattern(pattern, zone).match(path) == OnAir(station, time and utc(f"2020-{time}"))


@pytest.mark.parametrize(
    ("pattern", "path"),
    [
        (HOURLY, "/a/9f3c1e.mp3"),
        (HOURLY, "/a/2020/02/30/01/archive.mp3"),
        (HOURLY, "/a/2020/02/03/25/archive.mp3"),
        (HOURLY, "/a/2020/02/03/01/archive.mp3.part"),
        ("%Y%m%d.mp3", "/a/2020111.mp3"),
        ("%Y%j.mp3", "/a/2021366.mp3"),
        ("*%s*", "/a/20200314030000.mp3"),
        ("%Y%m%d%H%Z.mp3", "/a/2020031403EST.mp3"),
    ],
)
def test_other_layouts_and_impossible_dates_do_not_match(pattern, path):
    assert PathPattern(pattern).match(path) is None


@pytest.mark.parametrize(
    ("name", "time"),
    [
        ("20201101_0130", "2020-11-01 05:30"),
        ("20200308_0230", "2020-03-08 07:30"),
        ("20201101_0130EDT", "2020-11-01 05:30"),
        ("20201101_0130EST", "2020-11-01 06:30"),
    ],
)
def test_clock_changes(name, time):
    pattern = PathPattern("%Y%m%d_%H%M" + "%Z" * name.endswith("T"), "America/New_York")
    assert pattern.match(f"/a/{name}").aired_at == utc(time)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.datetimes(datetime(1970, 1, 1), datetime(2026, 1, 1)))
def test_it_reads_what_strftime_writes(time):
    for pattern in ("%Y%m%d%H%M%S%f", "%y-%j %I.%M.%S.%f %p", "%A %d%b%Y/%T,%f"):
        assert PathPattern(pattern).match(f"/a/{time:{pattern}}").aired_at == time.replace(
            tzinfo=UTC
        )


@pytest.mark.parametrize(
    ("pattern", "zone", "cause"),
    [
        ("*.mp3", None, "neither"),
        ("{channel}/%Y%m%d", None, "{channel} is not known"),
        ("%Y%m%d%Q", None, "%Q is not known"),
        ("%Y%m%d%", None, "% is not known"),
        ("%Y%M%d", None, "no month"),
        ("%m%d", None, "no year"),
        ("%Y%m%d%I", None, "AM or PM"),
        ("{station}/**/%Y%m%d", None, "any folder"),
        (HOURLY, "Paris", "Did you mean Europe/Paris"),
        (HOURLY, "../../etc/hostname", "no time zone"),
    ],
)
def test_refusals_name_the_cause(pattern, zone, cause):
    with pytest.raises(UsageError, match=cause):
        PathPattern(pattern, zone)
