"""Queries, the report and an export, on synthetic tables of 10 stations and 5 years.

python -m tests.benchmarks.answers [--years 5] [--hour-s 3600] [--keep FOLDER]
python -m tests.benchmarks.answers --clips AUDIO [--minutes 20 200]     # clips, against `label`
"""

import argparse
import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import duckdb
import numpy as np

import airsift
from airsift.storage.locations import Location
from airsift.tables.catalogue import update_catalogue
from airsift.tables.coverage import Coverage
from airsift.tables.part_file import FileFacts
from airsift.tables.parts import Part
from airsift.tables.reading import open_tables
from airsift.tables.snapshot import Snapshot
from tests.benchmarks.inputs import MP3, Inputs
from tests.benchmarks.measure import cost as cost_of
from tests.benchmarks.measure import table
from tests.support.jobs import AIRSIFT
from tests.support.synthetic import write_archive, write_levels

ZONE = "America/New_York"
ONE_MONTH = "station = 'jazz' AND date_trunc('month', aired_at) = '2020-03-01'"
OURS = {
    "monthly shares": "FROM shares_by_month",
    "one station-day, segments": "FROM segments WHERE station = 'jazz' "
    "AND aired_at >= '2020-03-04' AND aired_at < '2020-03-05'",
    "one station-day, shares": "FROM shares_by_day WHERE station = 'jazz' AND day = '2020-03-04'",
    "hourly shares": "FROM shares_by_hour",
    "one station-month, music cues": f"FROM music_cues WHERE {ONE_MONTH}",
    "dead air": "FROM dead_air",
    "coverage gaps": "FROM coverage_gaps",
}


def cpu_s(action):
    """The best of three."""
    times = []
    for _ in range(3):
        start = time.process_time()
        action()
        times.append(time.process_time() - start)
    return min(times)


def by_hand(out, local_time):
    """Monthly seconds of each label, as one would write it: no segment is split."""
    with duckdb.connect() as db:
        db.execute(f"SET TimeZone = '{ZONE}'")
        return db.sql(
            f"""SELECT station, date_trunc('month', {local_time}), label, sum(end_s - start_s) AS s
            FROM '{out}/segments/**/*.parquet' GROUP BY ALL"""
        ).to_arrow_table()


def in_own_process(call):
    """CPU seconds and peak memory in MiB."""
    child = subprocess.Popen([sys.executable, "-c", f"import airsift; airsift.{call}"])
    _, status, used = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"{call} failed")
    return f"{used.ru_utime + used.ru_stime:.1f} CPU s, {used.ru_maxrss / 1024:.0f} MiB"


def with_levels(out):
    """For one month of one station, beside its first part's other tables."""
    sql = "SELECT recording FROM recordings WHERE station = 'city-talk' AND aired_at < '2020-02-01'"
    rng, names = np.random.default_rng(0), airsift.query(out, sql)[0].to_pylist()
    write_levels(
        out, {n: rng.integers(-50, -10, 36_001, np.int8) for n in names}, "city-talk-000000"
    )


def with_snapshot(out):
    """As a job would have left them, so that the queries pay for checking and can skip parts."""
    place, parts = Location(out), []
    for part in open_tables(out).parts:
        files = {table: FileFacts.of(part.file(place, table).read()) for table in part.files}
        parts.append(Part(part.name, files, coverage=Coverage.of(part.read(place, "recordings"))))
    snapshot = Snapshot(place, 1, settings={}, parts=parts)
    snapshot.append_to_log()
    update_catalogue(snapshot)


def measure(out, scratch):
    # First, because a child's peak memory starts at its parent's size.
    cost = in_own_process(f"report('{out}', '{scratch}/r.html', timezone='{ZONE}')")
    print(f"report: {cost}, {Path(scratch, 'r.html').stat().st_size / 1e6:.1f} MB")
    one_year = "station='jazz', until='2021-01-01'"
    cost = in_own_process(f"export('{out}', '{scratch}/e', format='audacity', {one_year})")
    print(f"export of one station-year: {cost}")
    spans = "format='audacity', speech_spans=True, station='city-talk', until='2020-02-01'"
    cost = in_own_process(f"export('{out}', '{scratch}/s', {spans})")
    print(f"speech spans of one station-month: {cost}")
    sheet = [
        *AIRSIFT,
        "query",
        out,
        f"FROM music_cues WHERE {ONE_MONTH}",
        "-o",
        f"{scratch}/c.xlsx",
    ]
    print(
        "music cues of one station-month as xlsx: {0.cpu_s:.1f} CPU s, {0.peak_mib:.0f} MiB".format(
            cost_of(sheet)
        )
    )

    counts = "SELECT (FROM recordings SELECT count(*)) AS r, (FROM segments SELECT count(*)) AS s"
    print("{r:,} recordings, {s:,} segments".format(**airsift.query(out, counts).to_pylist()[0]))
    ours = airsift.query(out, "SELECT sum(recorded_s) FROM shares_by_month", timezone=ZONE)
    assert math.isclose(ours[0][0].as_py(), sum(by_hand(out, "aired_at")["s"].to_pylist()))

    local = cpu_s(lambda: by_hand(out, "aired_at::TIMESTAMP"))
    utc = cpu_s(lambda: by_hand(out, "make_timestamp(epoch_us(aired_at))"))
    print(f"monthly shares by hand: {local:.2f} CPU s in the zone, {utc:.2f} in UTC")
    for name, sql in OURS.items():
        took = cpu_s(lambda sql=sql: airsift.query(out, sql, timezone=ZONE))
        print(f"{name}: {took:.3f} CPU s, {local / took:.1f} and {utc / took:.1f} times as fast")


def measure_clips(audio, lengths, scratch):
    row = table("Clips of one MP3", "minutes", "command", "CPU s", "MiB")
    for minutes in lengths:
        recording, out = Inputs(audio, scratch).recording(MP3, minutes), f"{scratch}/{minutes}"
        commands = {"label": ["label", recording, "-o", out]}
        for options in ("wav --speech-spans", "flac --speech-spans", "flac"):
            to = f"{out} {options}"
            commands[options] = ["export", out, "-o", to, "--format", *options.split()]
        for name, words in (commands | {"flac, again": commands["flac"]}).items():
            used = cost_of([*AIRSIFT, *words, "--workers", 1])
            row(minutes, name, used.cpu_s, round(used.peak_mib))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--years", type=float, default=5)
    parser.add_argument("--hour-s", type=float, default=3600, help="over 3600, all are split")
    parser.add_argument("--keep", help="a folder for the tables, reused if it is there")
    parser.add_argument("--clips", metavar="AUDIO", help="time clips of this audio instead")
    parser.add_argument("--minutes", type=int, nargs="+", default=[20, 200])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.clips:
            measure_clips(options.clips, options.minutes, scratch)
            return
        out = options.keep or f"{scratch}/out"
        if not Path(out).exists():
            days = round(options.years * 365.25)
            write_archive(out, stations=10, days=days, hour_s=options.hour_s)
            with_levels(out)
            with_snapshot(out)
        measure(out, scratch)


if __name__ == "__main__":
    main()
