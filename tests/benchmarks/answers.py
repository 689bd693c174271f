"""Queries, the report and an export, on synthetic tables of 10 stations and 5 years.

python -m tests.benchmarks.answers [--years 5] [--hour-s 3600] [--keep FOLDER]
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

import airsift
from airsift.storage.locations import Location
from airsift.tables.part_file import FileFacts
from airsift.tables.parts import Part
from airsift.tables.reading import open_tables
from airsift.tables.snapshot import Snapshot
from tests.support.synthetic import write_archive

ZONE = "America/New_York"
OURS = {
    "monthly shares": "FROM shares_by_month",
    "one station-day, segments": "FROM segments WHERE station = 'jazz' "
    "AND aired_at >= '2020-03-04' AND aired_at < '2020-03-05'",
    "one station-day, shares": "FROM shares_by_day WHERE station = 'jazz' AND day = '2020-03-04'",
    "hourly shares": "FROM shares_by_hour",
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


def with_checksums(out):
    """As a job would have left them, so that the queries pay for checking."""
    parts = [
        Part(part.name, {t: FileFacts.of(part.file(Location(out), t).read()) for t in part.files})
        for part in open_tables(out).parts
    ]
    Snapshot(Location(out), 1, settings={}, parts=parts).append_to_log()


def measure(out, scratch):
    # First, because a child's peak memory starts at its parent's size.
    cost = in_own_process(f"report('{out}', '{scratch}/r.html', timezone='{ZONE}')")
    print(f"report: {cost}, {Path(scratch, 'r.html').stat().st_size / 1e6:.1f} MB")
    one_year = "station='jazz', until='2021-01-01'"
    cost = in_own_process(f"export('{out}', '{scratch}/e', format='audacity', {one_year})")
    print(f"export of one station-year: {cost}")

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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--years", type=float, default=5)
    parser.add_argument("--hour-s", type=float, default=3600, help="over 3600, all are split")
    parser.add_argument("--keep", help="a folder for the tables, reused if it is there")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        out = options.keep or f"{scratch}/out"
        if not Path(out).exists():
            days = round(options.years * 365.25)
            write_archive(out, stations=10, days=days, hour_s=options.hour_s)
            with_checksums(out)
        measure(out, scratch)


if __name__ == "__main__":
    main()
