"""A real Kubernetes control plane on loopback."""

import contextlib
import json
import ssl
import subprocess
import urllib.request

from tests.support.needs import require
from tests.support.servers import free_port, running, wait_until

_TOKEN = "airsift-test-token"


class ControlPlane(contextlib.ExitStack):
    """etcd, the API server and the Job controller. With no node, its pods stay pending."""

    def __init__(self, folder):
        super().__init__()
        for program in ("etcd", "kube-apiserver", "kube-controller-manager", "kubectl", "openssl"):
            require(program)
        self._folder = folder

    def start(self):
        folder, port = self._folder, free_port()
        etcd, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        certificate, key = self_signed(folder, "-addext", "subjectAltName=IP:127.0.0.1")
        self._url, self._trust = (
            f"https://127.0.0.1:{port}",
            ssl.create_default_context(cafile=certificate),
        )
        (folder / "tokens").write_text(f"{_TOKEN},admin,1,system:masters\n")
        cluster = {"server": self._url, "certificate-authority": str(certificate)}
        config = {
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": _TOKEN}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        (folder / "config").write_text(json.dumps(config))
        self._run(
            "etcd",
            data_dir=folder / "etcd",
            listen_client_urls=etcd,
            advertise_client_urls=etcd,
            listen_peer_urls=peer,
        )
        self._run(
            "kube-apiserver",
            etcd_servers=etcd,
            bind_address="127.0.0.1",
            advertise_address="127.0.0.1",
            secure_port=port,
            endpoint_reconciler_type="none",
            tls_cert_file=certificate,
            tls_private_key_file=key,
            token_auth_file=folder / "tokens",
            service_account_issuer="test",
            service_account_key_file=key,
            service_account_signing_key_file=key,
            service_cluster_ip_range="10.0.0.0/24",
        )
        wait_until(lambda: self.request("/readyz") == b"ok", seconds=120, what="the API server")
        self._run(
            "kube-controller-manager",
            kubeconfig=folder / "config",
            controllers="job",
            leader_elect="false",
            secure_port=0,
        )
        return self

    def _run(self, program, **flags):
        words = [f"--{name.replace('_', '-')}={value}" for name, value in flags.items()]
        self.enter_context(running([program, *words]))

    def request(self, path, patch=None):
        headers = {
            "Authorization": f"Bearer {_TOKEN}",
            "Content-Type": "application/merge-patch+json",
        }
        body, method = (json.dumps(patch).encode(), "PATCH") if patch else (None, "GET")
        request = urllib.request.Request(self._url + path, body, headers, method=method)
        with urllib.request.urlopen(request, context=self._trust) as response:
            return response.read()

    def get(self, path):
        return json.loads(self.request(path))

    def kubectl(self, *words):
        own = [f"--kubeconfig={self._folder}/config", f"--cache-dir={self._folder}/cache"]
        command = ["kubectl", *own, "--warnings-as-errors", *map(str, words)]
        return subprocess.run(command, capture_output=True, text=True)


def self_signed(folder, *options):
    """A certificate and its key, made as docs/kubernetes.md says."""
    certificate, key = folder / "tls.crt", folder / "tls.key"
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=airsift"]
    command += ["-days", "365", "-out", certificate, "-keyout", key, *options]
    subprocess.run(command, check=True, capture_output=True)
    return certificate, key
