"""Peak memory of each kind of pod in deploy/, run as local processes on MP3s in MinIO.

python -m tests.benchmarks.pod_memory
"""

import contextlib
import os
import subprocess
import tempfile
import time
from pathlib import Path

import psutil

from airsift.demo import DEMO_RECORDING
from tests.support.installation import Installation
from tests.support.kubelet import Node
from tests.support.kubernetes import ControlPlane
from tests.support.servers import aws_environment, minio_server
from tests.support.stores import locate

HOURS = (1, 1, 1, 1, 1, 1, 1, 1, 8)
ROLES = ("driver", "scheduler", "worker")


def fill(bucket):
    encode = ["-ar", "44100", "-ac", "2", "-b:a", "128k", "-id3v2_version", "0", "-f", "mp3", "-"]
    minute = subprocess.check_output(["ffmpeg", "-v", "error", "-i", DEMO_RECORDING, *encode])
    fs, root = locate(bucket)
    fs.call_s3("create_bucket", Bucket=root)
    for number, hours in enumerate(HOURS):
        fs.pipe_file(f"{root}/in/fm/2020/01/01/{number:02}/archive.mp3", minute * 60 * hours)


def resident_mib(pod):
    """Of a process and its descendants. Pages that they share are counted for each."""
    with contextlib.suppress(psutil.NoSuchProcess):
        parent = psutil.Process(pod.pid)
        return sum(one.memory_info().rss for one in [parent, *parent.children(True)]) >> 20
    return 0


def main():
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        minio = stack.enter_context(minio_server(folder))
        os.environ |= aws_environment(minio)
        fill("s3://benchmark")
        plane = stack.enter_context(ControlPlane(folder)).start()
        installation = Installation(plane, folder)
        installation.use_one_worker("s3://benchmark", minio)
        installation.must("apply", "-k", installation.folder)
        node = stack.enter_context(Node(plane, installation.namespace, folder))
        peaks = dict.fromkeys(ROLES, 0)
        while not installation.ending():
            node.sync()
            for index, role in enumerate(ROLES):
                peaks[role] = max(peaks[role], sum(map(resident_mib, node.of_index(index))))
            time.sleep(0.2)
        assert installation.ending() == "SuccessPolicy", node.logs()
    print(*(f"{role}: {peak} MiB" for role, peak in peaks.items()), sep="\n")


if __name__ == "__main__":
    main()
