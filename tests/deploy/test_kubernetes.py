"""The manifests on a real API server and Job controller, their pods as processes and containers."""

import signal

import pytest
from distributed import Client, Security

import airsift
from tests.support.image import Image
from tests.support.installation import DRIVER, SCHEDULER, WORKER
from tests.support.kubernetes import self_signed
from tests.support.servers import wait_until
from tests.support.stores import locate


@pytest.fixture(params=["processes", pytest.param("containers", marks=pytest.mark.image)])
def image(request):
    return Image() if request.param == "containers" else None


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
    node.run_until(lambda: fs.exists(f"{root}/out"))
    node.kill(node.of_index(DRIVER)[0])
    # A worker that exits cleanly must come back too.
    node.main_process(node.of_index(WORKER)[0]).children()[0].send_signal(signal.SIGINT)
    assert node.run_to_the_end(installation) == "SuccessPolicy"
    exits = [[process.returncode for process in node.of_index(index)] for index in range(3)]
    assert exits == [[-signal.SIGKILL, 0], [143], [143]]
    rows = airsift.query(f"{bucket}/out", "SELECT station, status FROM recordings").to_pylist()
    assert rows == [{"station": "fm", "status": "ok"}] * 3


def test_an_evicted_scheduler_is_replaced_and_the_worker_rejoins(installation, node, bucket):
    fs, root = locate(bucket)
    installation.must("apply", "-k", installation.folder)
    node.run_until(lambda: fs.exists(f"{root}/out"))
    node.terminate(node.of_index(SCHEDULER)[0])
    assert node.run_to_the_end(installation) == "SuccessPolicy"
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
    node.run_until(lambda: fs.exists(f"{root}/out"))
    (tmp_path / "other").mkdir()
    files = map(str, (certificate, *self_signed(tmp_path / "other")))
    stranger = Security(
        **dict(zip(("tls_ca_file", "tls_client_cert", "tls_client_key"), files, strict=True))
    )
    with pytest.raises(OSError, match=r"TLS|Timed out"):
        Client(f"tls://127.0.0.1:{node.port}", security=stranger, timeout=2)

    assert node.run_to_the_end(installation) == "PodFailurePolicy"
    assert [process.returncode for process in node.of_index(DRIVER)] == [3]
    statuses = airsift.query(f"{bucket}/out", "SELECT status FROM recordings ORDER BY recording")
    assert statuses["status"].to_pylist() == ["ok", "ok", "ok", "failed"]


@pytest.mark.parametrize(
    ("old", "new", "reason", "status"),
    [
        ("airsift run", "airsift run --no-such-option", "PodFailurePolicy", 2),
        ("import distributed", "raise OSError", "MaxFailedIndexesExceeded", 1),
    ],
)
def test_a_driver_that_cannot_succeed_frees_the_cluster(
    installation, node, old, new, reason, status
):
    installation.edit("base/job.yaml", old, new)
    installation.edit("base/job.yaml", "backoffLimitPerIndex: 20", "backoffLimitPerIndex: 0")
    installation.must("apply", "-k", installation.folder)
    assert node.run_to_the_end(installation) == reason
    assert [process.returncode for process in node.of_index(DRIVER)] == [status]
