"""Real servers on loopback: MinIO, and a Dask scheduler with workers."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import time
import urllib.request

KEY, SECRET = "airsift-test-key", "airsift-test-secret-0123"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_until(condition, *, seconds=60, what="the condition"):
    give_up_at = time.monotonic() + seconds
    while True:
        with contextlib.suppress(OSError):
            if result := condition():
                return result
        assert time.monotonic() < give_up_at, f"waited {seconds} s for {what}"
        time.sleep(0.02)


@contextlib.contextmanager
def running(command, **options):
    """A process in a group of its own, all of which is killed at the end."""
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL} | options
    with subprocess.Popen(list(map(str, command)), start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def aws_environment(endpoint):
    return {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }


@contextlib.contextmanager
def minio_server(folder):
    """Yields the endpoint."""
    address = f"127.0.0.1:{free_port()}"
    quiet = dict.fromkeys(("MINIO_UPDATE", "MINIO_CALLHOME_ENABLE", "MINIO_BROWSER"), "off")
    environment = os.environ | quiet | {"MINIO_ROOT_USER": KEY, "MINIO_ROOT_PASSWORD": SECRET}
    command = ["minio", "server", "--address", address, "--certs-dir", folder / "certs"]
    with running([*command, folder / "data"], env=environment):
        health = f"http://{address}/minio/health/cluster"
        wait_until(lambda: urllib.request.urlopen(health).status == 200, what="MinIO")
        yield f"http://{address}"


class DaskCluster(contextlib.ExitStack):
    """Separate processes, as on a real cluster. They are given no AWS settings but the guard."""

    def __init__(self, log=subprocess.DEVNULL):
        super().__init__()
        self._port = free_port()
        self.address = f"tcp://127.0.0.1:{self._port}"
        self._log = log
        self.start_scheduler()

    def start_scheduler(self):
        self.scheduler = self._start("scheduler", "--port", self._port)
        wait_until(lambda: not socket.create_connection(("127.0.0.1", self._port)).close())

    def start_worker(self, threads=1):
        return self._start("worker", self.address, "--nthreads", threads, "--no-nanny")

    def _start(self, *words):
        environment = {k: v for k, v in os.environ.items() if not k.startswith("AWS_")}
        environment["AWS_EC2_METADATA_DISABLED"] = "true"
        loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", "dask", *words, *loopback]
        return self.enter_context(running(command, env=environment, stderr=self._log))
