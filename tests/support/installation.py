"""deploy/, edited and applied as a user would."""

import os
import shutil
from pathlib import Path

from packaging.utils import canonicalize_name

from tests.support.servers import aws_environment

DEPLOY = Path(__file__).parents[2] / "deploy"
LOCK = (DEPLOY / "requirements.lock").read_text()
DRIVER, SCHEDULER, WORKER = range(3)


def locked_versions():
    """Fails on a line that is anything but `name==version`."""
    pins = (line.split("==") for line in LOCK.splitlines() if not line.startswith("#"))
    return {canonicalize_name(name, validate=True): version for name, version in pins}


class Installation:
    """A copy of deploy/ and a namespace under the `restricted` Pod Security level."""

    def __init__(self, plane, folder):
        self.plane, self.namespace = plane, f"test-{os.urandom(4).hex()}"
        self.folder = shutil.copytree(DEPLOY, folder / "deploy")
        self.must("create", "namespace", self.namespace)
        levels = (f"pod-security.kubernetes.io/{mode}=restricted" for mode in ("enforce", "warn"))
        self.must("label", "namespace", self.namespace, *levels)

    def must(self, *words):
        done = self.plane.kubectl("--namespace", self.namespace, *words)
        assert done.returncode == 0, done.stderr

    def edit(self, name, old, new):
        text = (self.folder / name).read_text()
        assert old in text
        (self.folder / name).write_text(text.replace(old, new))

    def use_tls(self):
        self.edit("kustomization.yaml", "# components:", "components:")

    def use_one_worker(self, bucket, minio):
        """From `in` to `out` in the bucket, with its keys in the Secret."""
        self.edit("job.toml", "s3://my-archive/radio", f"{bucket}/in")
        self.edit("job.toml", "s3://my-results/labels", f"{bucket}/out")
        self.edit("job.toml", ".mp3", ".*")
        self.edit("kustomization.yaml", "10, completions: 10", "3, completions: 3")
        literals = (
            f"--from-literal={name}={value}" for name, value in aws_environment(minio).items()
        )
        self.must("create", "secret", "generic", "airsift-store", *literals)

    def ending(self):
        job = self.plane.get(f"/apis/batch/v1/namespaces/{self.namespace}/jobs/airsift")
        reasons = {one["type"]: one["reason"] for one in job["status"].get("conditions", ())}
        return reasons.get("Complete") or reasons.get("Failed")
