"""What the driver and the scheduler cost on a very large job. Nothing is decoded.

python -m tests.benchmarks.scale [listing] [bucket] [tasks] [commits] [day]
"""

import contextlib
import hashlib
import itertools
import os
import sys
import tempfile
import time
from pathlib import Path

import psutil
import pyarrow as pa

import airsift
from airsift.analysis.settings import Settings
from airsift.analysis.steps import Splitting
from airsift.commands.label_job import LabelJob, Staged
from airsift.commands.setup import choose_model, writing
from airsift.engine import committer, plan
from airsift.engine.cluster import Cluster
from airsift.engine.distributed import DistributedExecutor
from airsift.engine.graph import Graph
from airsift.engine.tasks import Batch
from airsift.inputs.air_time_rules import AirTimeRules
from airsift.inputs.listing import Listing
from airsift.inputs.sources import Source
from airsift.storage.locations import Location
from airsift.storage.s3_listing import list_objects
from airsift.tables.columns import replaced
from airsift.tables.output import Output
from airsift.tables.part_file import FileFacts
from airsift.tables.parts import Part, stage
from airsift.tables.reading import open_tables
from airsift.tables.registry import SCHEMAS
from tests.benchmarks.measure import cost, table
from tests.support.listing_server import ListingServer
from tests.support.media import DEMO
from tests.support.proxy import Proxy
from tests.support.servers import DaskCluster, aws_environment, minio_server
from tests.support.stores import locate
from tests.support.synthetic import commit_in_parts, write_archive

RECORDINGS_IN_PART = 500
VERSION = "9b2cf535f27731c974343645a3985328"


def name_of(number):
    day, hour = divmod(number % 100_000, 24)
    return f"/archive/loggers/station-{number // 100_000:02}/day-{day:05}/{hour:02}/archive.mp3"


def demo_rows(scratch):
    airsift.label(DEMO, f"{scratch}/demo", progress=False)
    return {name: next(open_tables(f"{scratch}/demo").read(name)) for name in SCHEMAS}


@contextlib.contextmanager
def opened(out):
    with writing(
        output := Output(Location(out)), choose_model("default"), Settings(), AirTimeRules({})
    ):
        yield output


def listing():
    row = table("99.9 % done already", "listed", "work starts, s", "job ends, s", "driver, MiB")
    for count in (100_000, 1_000_000):
        with tempfile.TemporaryDirectory() as scratch:
            _fill(scratch, count)
            command = [sys.executable, "-m", "tests.benchmarks.scale", "--driver", scratch, count]
            started_at = time.time()
            spent = cost(command)
            starts_s = os.path.getmtime(f"{scratch}/started") - started_at
            row(f"{count:,}", starts_s, spent.wall_s, round(spent.peak_mib))


def _fill(scratch, count):
    """The recordings that are still to do are the last in the listing."""
    rows = demo_rows(scratch)
    with opened(f"{scratch}/out") as output:
        parts, done = [], range(count - count // 1000)
        for first in done[::RECORDINGS_IN_PART]:
            names = list(map(name_of, done[first:][:RECORDINGS_IN_PART]))
            columns = {"recording": names, "source_version": pa.repeat(VERSION, len(names))}
            recordings = replaced(rows["recordings"].take([0] * len(names)), columns)
            parts.append(stage(output.location, rows | {"recordings": recordings}))
        output.commit(parts)


def _drive(scratch, count):
    size, read_pack = DEMO.stat().st_size, plan.read_pack
    Listing._found = lambda *_: (("", Source(name_of(n), size, VERSION)) for n in range(int(count)))
    committer.MOST_SMALL_PARTS = 10**6  # real parts of 700 hours are not small

    def noted(*arguments):
        with open(f"{scratch}/started", "a"):
            return read_pack(*arguments)

    plan.read_pack = noted
    airsift.label(scratch, f"{scratch}/out")


def bucket(count=1_000_000):
    title = f"Listing {count:,} keys, with 100 ms a request"
    row = table(title, "keys", "wall s", "CPU s", "requests", "keys sent", "in turn, least s")
    for layout, key_of in {
        "station/day/hour": lambda n: name_of(n)[1:],
        "hashed, in one folder": lambda n: f"archive/{hashlib.sha1(b'%d' % n).hexdigest()}.mp3",
    }.items():
        with ListingServer(map(key_of, range(count)), delay_s=0.1) as server:
            os.environ.update(aws_environment(server.endpoint))
            started, cpu_s = time.perf_counter(), time.process_time()
            listed = [path[2:] for path, _ in list_objects(Location("s3://b/archive"))]
            spent = time.perf_counter() - started, time.process_time() - cpu_s
            assert listed == server.keys
            row(layout, *spent, len(server.answered), sum(server.answered), count / 10_000)


def day(parts=5000):
    title = f"One station's day from {parts:,} parts on S3, with 50 ms a request"
    row = table(title, "what", "wall s", "requests")
    with tempfile.TemporaryDirectory() as scratch, minio_server(Path(scratch)) as endpoint:
        os.environ.update(aws_environment(endpoint))
        whole = write_archive(f"{scratch}/whole", stations=10, days=parts // 20)
        local = commit_in_parts(whole, Path(scratch, "parts"), 12)
        (fs := locate("s3://bench")[0]).call_s3("create_bucket", Bucket="bench")
        for folder in ("_airsift", "recordings", "segments", "tags"):
            fs.put(f"{local}/{folder}/", f"bench/out/{folder}/", recursive=True)
        with Proxy(endpoint, delay_s=0.05) as proxy:
            os.environ["AWS_ENDPOINT_URL"] = proxy.endpoint
            for name, column in {"segments": "aired_at::DATE", "shares_by_day": "day"}.items():
                sql = f"FROM {name} WHERE station = 'jazz' AND {column} = '2020-01-04'"
                proxy.requests, started = [], time.perf_counter()
                found = airsift.query("s3://bench/out", sql)
                row(name, time.perf_counter() - started, len(proxy.requests))
                assert found.equals(airsift.query(whole, sql))
            chosen = {"station": "jazz", "since": "2020-01-04", "until": "2020-01-05"}
            for command, options in ((airsift.export, {"format": "vtt"}), (airsift.report, {})):
                proxy.requests, started = [], time.perf_counter()
                command("s3://bench/out", f"{scratch}/{command.__name__}", **chosen, **options)
                row(command.__name__, time.perf_counter() - started, len(proxy.requests))


def idle_pack(job, sources, splitting):
    files = dict.fromkeys(SCHEMAS, FileFacts(200_000, [2**31, 2**31]))
    part = Part("part-20270101T000000-0123456789ab", files, staged=True)
    return Batch(Staged(part, [source.name for source in sources]), len(sources))


def task_costs(total=100_000):
    title = "Packs of three recordings through a real scheduler, 1,000 at a time"
    row = table(title, "tasks", "driver, ms each", "MiB", "scheduler, ms each", "MiB")
    from tests.benchmarks.scale import idle_pack  # by a name that workers can import

    def graph_of(number):
        sources = [Source(name_of(3 * number + n), 57_600_000, VERSION) for n in range(3)]
        return Graph.of(idle_pack, job, sources, Splitting())

    DistributedExecutor.window = 1000
    with DaskCluster() as cluster, Cluster(scheduler=cluster.address).open() as executor:
        cluster.start_worker()
        out = Location("s3://results/airsift")
        job = LabelJob(executor.context, out, "default", "0123456789ab", Settings())
        processes = psutil.Process(), psutil.Process(cluster.scheduler.pid)
        step, results = total // 4, filter(None, executor.execute(map(graph_of, range(total))))
        for first in range(0, total, step):
            before = [sum(process.cpu_times()[:2]) for process in processes]
            assert sum(1 for _ in itertools.islice(results, step)) == step
            cells = []
            for process, earlier_s in zip(processes, before, strict=True):
                spent_s = sum(process.cpu_times()[:2]) - earlier_s
                cells += [1000 * spent_s / step, process.memory_info().rss >> 20]
            row(f"{first + step:,}", *cells)


def commits():
    title = "One commit on S3 with 50 ms a request"
    row = table(title, "parts", "driver waits, s", "driver CPU, s", "requests")
    with tempfile.TemporaryDirectory() as scratch, minio_server(Path(scratch)) as endpoint:
        rows = demo_rows(scratch)
        with Proxy(endpoint) as proxy:
            os.environ.update(aws_environment(proxy.endpoint))
            locate("s3://bench")[0].call_s3("create_bucket", Bucket="bench")
            with opened("s3://bench/out") as output:
                for count in (1, 12):
                    parts = [stage(output.location, rows) for _ in range(count)]
                    proxy.delay_s, proxy.requests = 0.05, []
                    started, cpu_s = time.perf_counter(), time.process_time()
                    output.commit(parts)
                    spent = time.perf_counter() - started, time.process_time() - cpu_s
                    proxy.delay_s = 0
                    row(count, *spent, len(proxy.requests))


if __name__ == "__main__":
    if sys.argv[1:2] == ["--driver"]:
        _drive(*sys.argv[2:])
    else:
        sections = {"listing": listing, "bucket": bucket, "tasks": task_costs}
        sections |= {"commits": commits, "day": day}
        for section in sys.argv[1:] or sections:
            sections[section]()
