"""The manifests on a real API server and Job controller, with their pods run as processes."""

import signal
import time

import psutil
import pytest
from distributed import Client, Security

import airsift
from airsift.demo import DEMO_RECORDING
from tests.support.installation import DRIVER, SCHEDULER, WORKER, Installation
from tests.support.kubelet import Node
from tests.support.kubernetes import ControlPlane, self_signed
from tests.support.servers import wait_until
from tests.support.stores import locate


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("kubernetes")) as plane:
        yield plane.start()


@pytest.fixture
def installation(plane, tmp_path):
    return Installation(plane, tmp_path)


@pytest.fixture
def node(installation, minio, bucket, tmp_path):
    """With three recordings to label."""
    fs, root = locate(bucket)
    for hour in range(3):
        fs.pipe_file(f"{root}/in/fm/2020/01/01/{hour:02}/archive.ogg", DEMO_RECORDING.read_bytes())
    installation.use_one_worker(bucket, minio)
    with Node(installation.plane, installation.namespace, tmp_path) as node:
        yield node
        print(node.logs())


def run_until(node, condition):
    def is_met():
        time.sleep(0.2)
        node.sync()
        return condition()

    return wait_until(is_met, seconds=120)


def run_to_the_end(node, installation):
    reason = run_until(node, installation.ending)
    run_until(node, lambda: all(process.poll() is not None for process in node.processes.values()))
    return reason


@pytest.mark.parametrize("tls", [False, True])
def test_the_server_accepts_the_manifests_as_shipped(installation, tls):
    if tls:
        installation.use_tls()
    installation.must("apply", "-k", installation.folder, "--dry-run=server", "--validate=strict")


def test_the_server_would_object_to_a_root_pod(installation):
    installation.edit("base/job.yaml", "runAsUser: 10001", "runAsUser: 0")
    with pytest.raises(AssertionError, match="PodSecurity"):
        installation.must("apply", "-k", installation.folder, "--dry-run=server")


def test_the_service_and_the_network_policy_select_the_right_pods(installation):
    def indices(labels):
        selector = ",".join(f"{name}={value}" for name, value in labels.items())
        pods = installation.plane.get(f"/api/v1/{space}/pods?labelSelector={selector}")["items"]
        return sorted(int(pod["metadata"]["name"].split("-")[1]) for pod in pods)

    space = f"namespaces/{installation.namespace}"
    installation.must("apply", "-k", installation.folder)
    policy = installation.plane.get(f"/apis/networking.k8s.io/v1/{space}/networkpolicies/airsift")
    wait_until(lambda: len(indices(policy["spec"]["podSelector"]["matchLabels"])) == 10)
    assert policy["spec"]["ingress"] == [{"from": [{"podSelector": policy["spec"]["podSelector"]}]}]
    service = installation.plane.get(f"/api/v1/{space}/services/airsift-scheduler")
    assert indices(service["spec"]["selector"]) == [SCHEDULER]


def test_workers_can_be_added_during_a_run(installation):
    pods = f"/api/v1/namespaces/{installation.namespace}/pods"
    installation.must("apply", "-k", installation.folder)
    installation.edit("kustomization.yaml", "10, completions: 10", "12, completions: 12")
    installation.must("apply", "-k", installation.folder)
    assert wait_until(lambda: len(installation.plane.get(pods)["items"]) == 12)


def test_a_killed_driver_resumes_on_the_same_cluster_which_is_then_freed(
    installation, node, bucket
):
    fs, root = locate(bucket)
    installation.must("apply", "-k", installation.folder)
    run_until(node, lambda: fs.exists(f"{root}/out"))
    node.of_index(DRIVER)[0].kill()
    # A worker that exits cleanly must come back too.
    psutil.Process(node.of_index(WORKER)[0].pid).children()[0].send_signal(signal.SIGINT)
    assert run_to_the_end(node, installation) == "SuccessPolicy"
    exits = [[process.returncode for process in node.of_index(index)] for index in range(3)]
    assert exits == [[-signal.SIGKILL, 0], [143], [143]]
    rows = airsift.query(f"{bucket}/out", "SELECT station, status FROM recordings").to_pylist()
    assert rows == [{"station": "fm", "status": "ok"}] * 3


def test_an_evicted_scheduler_is_replaced_and_the_worker_rejoins(installation, node, bucket):
    fs, root = locate(bucket)
    installation.must("apply", "-k", installation.folder)
    run_until(node, lambda: fs.exists(f"{root}/out"))
    node.of_index(SCHEDULER)[0].terminate()
    assert run_to_the_end(node, installation) == "SuccessPolicy"
    assert (len(node.of_index(SCHEDULER)), len(node.of_index(WORKER))) == (2, 1)
    assert len(airsift.query(f"{bucket}/out", "FROM recordings WHERE status = 'ok'")) == 3


def test_over_tls_a_failed_recording_ends_the_job_with_no_retry(
    installation, node, bucket, tmp_path
):
    fs, root = locate(bucket)
    fs.pipe_file(f"{root}/in/fm/2020/01/01/03/archive.ogg", b"not audio")
    certificate, key = self_signed(tmp_path)
    installation.must("create", "secret", "tls", "airsift-tls", "--cert", certificate, "--key", key)
    installation.use_tls()
    installation.must("apply", "-k", installation.folder)

    # The job cannot end while the node is not synced, so the scheduler is there for this.
    run_until(node, lambda: fs.exists(f"{root}/out"))
    (tmp_path / "other").mkdir()
    files = map(str, (certificate, *self_signed(tmp_path / "other")))
    stranger = Security(
        **dict(zip(("tls_ca_file", "tls_client_cert", "tls_client_key"), files, strict=True))
    )
    with pytest.raises(OSError, match=r"TLS|Timed out"):
        Client(f"tls://127.0.0.1:{node.port}", security=stranger, timeout=2)

    assert run_to_the_end(node, installation) == "PodFailurePolicy"
    assert [process.returncode for process in node.of_index(DRIVER)] == [3]
    statuses = airsift.query(f"{bucket}/out", "SELECT status FROM recordings ORDER BY recording")
    assert statuses["status"].to_pylist() == ["ok", "ok", "ok", "failed"]


@pytest.mark.parametrize(
    ("old", "new", "reason", "status"),
    [
        ("exec airsift run", "exec airsift run --no-such-option", "PodFailurePolicy", 2),
        ("import distributed", "raise OSError", "MaxFailedIndexesExceeded", 1),
    ],
)
def test_a_driver_that_cannot_succeed_frees_the_cluster(
    installation, node, old, new, reason, status
):
    installation.edit("base/job.yaml", old, new)
    installation.edit("base/job.yaml", "backoffLimitPerIndex: 20", "backoffLimitPerIndex: 0")
    installation.must("apply", "-k", installation.folder)
    assert run_to_the_end(node, installation) == reason
    assert [process.returncode for process in node.of_index(DRIVER)] == [status]
