"""deploy/Dockerfile, built. test_kubernetes.py also takes its pods through their faults."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
from packaging.utils import canonicalize_name

import airsift
from tests.support.installation import DRIVER, SCHEDULER, WORKER, locked_versions
from tests.support.jobs import contents, put
from tests.support.media import demo, encode
from tests.support.stores import locate

pytestmark = pytest.mark.image


@pytest.fixture
def run(image, tmp_path):
    """Like `docker run --read-only --tmpfs /tmp`. Returns what it printed."""
    tmp_path.chmod(0o777)

    def run(*words):
        command = image.command(words, writable={"/tmp": tmp_path})
        done = subprocess.run(command, env=image.environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def status_of(process):
    return dict(re.findall(r"(\w+):\s*(.*)", Path(f"/proc/{process.pid}/status").read_text()))


def handles_sigterm(process):
    return int(status_of(process)["SigCgt"], 16) & 1 << (signal.SIGTERM - 1)


def confinement(process):
    """What the kernel says of it. /dev and /proc come with every container."""
    status = status_of(process)
    mounts = map(str.split, Path(f"/proc/{process.pid}/mounts").read_text().splitlines())
    writable = {path for _, path, _, options, *_ in mounts if options.startswith("rw")}
    return {
        "users": set(process.uids()),
        "groups": set(process.gids()),
        "capabilities": int(status["CapPrm"], 16) | int(status["CapBnd"], 16),
        "can gain privileges": status["NoNewPrivs"] == "0",
        "writable": {path for path in writable if not path.startswith(("/dev", "/proc"))},
    }


def test_its_pods_write_the_same_tables_as_a_local_job(image, installation, node, bucket):
    for hour, (container, codec) in enumerate([("mp3", "mp3"), ("mp4", "aac"), ("flac", "flac")]):
        audio = encode(demo(20 * hour, 20 * hour + 20), container, codec)
        put(f"{bucket}/in/am/2020/07/01/{hour:02}/archive.{container}", audio)
    installation.edit("job.toml", "UTC", "Europe/London")
    installation.must("apply", "-k", installation.folder)
    assert node.run_to_the_end(installation) == "SuccessPolicy"
    exits = [[process.returncode for process in node.of_index(index)] for index in range(3)]
    assert exits == [[0], [143], [143]]

    installation.edit("job.toml", f"{bucket}/out", f"{bucket}/local")
    airsift.run(installation.folder / "job.toml")
    tables = contents(f"{bucket}/out")
    assert [row["status"] for row in tables["recordings"]] == ["ok"] * 6
    assert {"speech", "music"} <= {row["label"] for row in tables["segments"]}
    assert tables == contents(f"{bucket}/local")


@pytest.mark.parametrize("waits_for", [SCHEDULER, WORKER], ids=["scheduler", "worker"])
def test_a_waiting_driver_stops_on_sigterm(installation, node, bucket, waits_for):
    """Process 1 never gets a signal that it has no handler for."""
    fs, root = locate(bucket)
    node.no_room_for = {waits_for, WORKER}
    installation.must("apply", "-k", installation.folder)
    [driver] = node.run_until(lambda: node.of_index(DRIVER))
    shell = node.main_process(driver)
    node.run_until(shell.children)
    if waits_for == WORKER:
        node.run_until(lambda: fs.exists(f"{root}/out") and handles_sigterm(shell.children()[0]))
    node.terminate(driver)
    node.run_until(lambda: driver.poll() is not None)
    assert driver.returncode == 143
    assert ("Stopped. What was finished is kept" in node.logs()) == (waits_for == WORKER)


def test_pods_run_from_it_as_confined_as_the_manifest_asks(image, installation, node):
    installation.must("apply", "-k", installation.folder)
    node.run_until(lambda: len(node.processes) == 3)
    pods = installation.plane.get(f"/api/v1/namespaces/{installation.namespace}/pods")["items"]
    for pod in pods:
        main = node.main_process(node.processes[pod["metadata"]["name"]])
        node.run_until(lambda main=main: main.name() == "sh")
        assert os.path.samefile(f"/proc/{main.pid}/root", image.root)
        assert confinement(main) == {
            "users": {pod["spec"]["securityContext"]["runAsUser"]},
            "groups": {pod["spec"]["securityContext"]["runAsGroup"]},
            "capabilities": 0,
            "can gain privileges": False,
            "writable": {"/tmp"},
        }


def test_its_entry_point_labels_queries_and_reports(image, run, tmp_path):
    program = image.config["Entrypoint"]
    assert "Usage: airsift" in run(*program, *image.config["Cmd"])
    assert "speech" in run(*program, "demo")
    put(tmp_path / "in" / "clip.mp3", encode(demo(0, 10), "mp3", "mp3"))
    run(*program, "label", "in", "-o", "out")
    assert "clip.mp3" in run(*program, "query", "out", "SELECT recording FROM recordings")
    run(*program, "report", "out", "-o", "report.html")
    assert "clip.mp3" in (tmp_path / "report.html").read_text()


def test_it_holds_the_locked_versions_and_no_other_package(run):
    listed = json.loads(run("pip", "list", "--format=json", "--disable-pip-version-check"))
    installed = {canonicalize_name(one["name"]): one["version"] for one in listed}
    assert installed.keys() - locked_versions().keys() <= {"airsift", "pip", "setuptools"}
    assert locked_versions().items() <= installed.items()


def test_it_holds_nothing_of_the_machine_that_built_it(image):
    assert image.environment.keys() == {"PATH", "PYTHONUNBUFFERED"}
    places = ["etc/pip.conf", "opt/airsift/pip.conf", "etc/apt/sources.list", "etc/resolv.conf"]
    places += ["etc/hosts", "etc/hostname", "wheels/*", "source", "root/.c*", "run/secrets/*"]
    places += ["usr/local/share/ca-certificates/*", "var/lib/apt/lists/*", "var/log/*.log"]
    found = [path for place in places for path in image.root.glob(place)]
    assert [path for path in found if path.stat().st_size] == []
