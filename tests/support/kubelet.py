"""A stand-in for a Kubernetes node."""

import base64
import contextlib
import json
import math
import os
import re
import signal
import sys
import time
import urllib.error

import psutil

from tests.support.servers import free_port, running, wait_until


class Node(contextlib.ExitStack):
    """Runs each pod's own command and environment, and reports its exit.

    With an `Image` a pod is a container. With none it is a local process, and its mounts are
    folders. Either way, every address is loopback and the scheduler has a free port.
    """

    def __init__(self, plane, namespace, folder, image=None):
        super().__init__()
        self._plane, self._folder, self._image = plane, folder, image
        self._api = f"/api/v1/namespaces/{namespace}"
        self.port = free_port()
        self.processes = {}
        self.no_room_for = set()  # indices whose pods stay pending
        self._grace_s, self._kill_at = {}, {}

    def sync(self):
        """One round of a kubelet's work."""
        pods = {
            pod["metadata"]["name"]: pod for pod in self._plane.get(f"{self._api}/pods")["items"]
        }
        for name, pod in pods.items():
            if name not in self.processes:
                if _index(name) in self.no_room_for:
                    continue
                self.processes[name] = process = self._start(name, pod["spec"])
                self._grace_s[process] = pod["spec"]["terminationGracePeriodSeconds"]
                self._report(name, "Running", {"running": {}})
            elif pod["status"]["phase"] == "Running" and self.processes[name].poll() is not None:
                status = self.processes[name].returncode
                ending = {"terminated": {"exitCode": 128 - status if status < 0 else status}}
                self._report(name, "Failed" if status else "Succeeded", ending)
        for name, process in self.processes.items():
            if name not in pods or "deletionTimestamp" in pods[name]["metadata"]:
                self.terminate(process)
            if time.monotonic() > self._kill_at.get(process, math.inf):
                self.kill(process)

    def run_until(self, condition):
        def is_met():
            time.sleep(0.2)
            self.sync()
            return condition()

        return wait_until(is_met, seconds=120)

    def run_to_the_end(self, installation):
        """Until the Job and all its pods have ended. Returns the Job's reason."""
        reason = self.run_until(installation.ending)
        self.run_until(lambda: all(one.poll() is not None for one in self.processes.values()))
        return reason

    def main_process(self, process):
        """The one that runs the pod's command."""
        outer = psutil.Process(process.pid)
        if not self._image:
            return outer
        # The container may not have started yet, or may just have ended.
        return wait_until(lambda: outer.children() or (process.poll() is not None and [outer]))[0]

    def terminate(self, process):
        """SIGTERM to the main process alone. `sync` kills the pod after its grace period."""
        if process not in self._kill_at and process.poll() is None:
            self._kill_at[process] = time.monotonic() + self._grace_s[process]
            with contextlib.suppress(psutil.NoSuchProcess):
                self.main_process(process).terminate()

    def kill(self, process):
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)

    def of_index(self, index):
        """Every attempt, in order."""
        return [p for name, p in self.processes.items() if _index(name) == index]

    def logs(self):
        return "".join(f"\n== {log.stem}\n{log.read_text()}" for log in self._folder.glob("*.log"))

    def _report(self, name, phase, state):
        container = {"name": "airsift", "state": state}
        status = {"status": {"phase": phase, "containerStatuses": [container]}}
        with contextlib.suppress(urllib.error.HTTPError):  # it was deleted meanwhile
            self._plane.request(f"{self._api}/pods/{name}/status", status)

    def _start(self, name, spec):
        [container] = spec["containers"]
        volumes = {volume["name"]: volume for volume in spec["volumes"]}
        mounts = {
            mount["mountPath"]: self._mount(name, volumes[mount["name"]], spec)
            for mount in container["volumeMounts"]
        }
        environment = self._environment(container, _index(name))
        if self._image:
            options = self._as_container(name, container, environment, mounts)
        else:
            options = _as_process(container, environment, mounts)
        log = self.enter_context((self._folder / f"{name}.log").open("w"))
        return self.enter_context(running(**options, stdout=log, stderr=log))

    def _environment(self, container, index):
        environment = {}
        for source in container["envFrom"]:
            environment |= self._secret(source["secretRef"]["name"])
        known = {
            "status.podIP": "127.0.0.1",
            "limits.cpu": container["resources"]["limits"]["cpu"],
            "job-completion-index": str(index),
        }
        for variable in container["env"]:
            source = json.dumps(variable.get("valueFrom"))
            value = next((known[field] for field in known if field in source), None)
            environment[variable["name"]] = value or variable["value"]
        return environment | {"SCHEDULER_PORT": str(self.port)}

    def _as_container(self, name, container, environment, mounts):
        # This file stands in for the cluster's DNS.
        hosts = self._folder / name / "hosts"
        services = (
            one["metadata"]["name"] for one in self._plane.get(f"{self._api}/services")["items"]
        )
        hosts.write_text(f"127.0.0.1 localhost {name} {' '.join(services)}\n")
        hosts.chmod(0o644)
        read_only = {one["mountPath"] for one in container["volumeMounts"] if one.get("readOnly")}
        command = self._image.command(
            container["command"] + container["args"],
            writable={path: mounts[path] for path in mounts.keys() - read_only},
            read_only={path: mounts[path] for path in read_only} | {"/etc/hosts": hosts},
            hostname=name,
        )
        return {"command": command, "env": self._image.environment | environment}

    def _mount(self, pod, volume, spec):
        """A folder with the modes, and in a container the group, that a kubelet gives."""
        files, mode = {}, None
        if source := volume.get("configMap"):
            files = self._plane.get(f"{self._api}/configmaps/{source['name']}")["data"]
            mode = source["defaultMode"]
        elif source := volume.get("secret"):
            files, mode = self._secret(source["secretName"]), source["defaultMode"]
        folder = self._folder / pod / volume["name"]
        folder.mkdir(parents=True)
        folder.chmod(0o777)
        for name, text in files.items():
            (folder / name).write_text(text)
            (folder / name).chmod(mode)
            if self._image:
                os.chown(folder / name, 0, spec["securityContext"].get("fsGroup", 0))
        return folder

    def _secret(self, name):
        data = self._plane.get(f"{self._api}/secrets/{name}")["data"]
        return {key: base64.b64decode(value).decode() for key, value in data.items()}


def _index(pod_name):
    return int(pod_name.split("-")[1])


def _as_process(container, environment, mounts):
    def local(text):
        return re.sub("|".join(mounts), lambda found: str(mounts[found[0]]), text)

    own = {
        "PATH": f"{os.path.dirname(sys.executable)}:{os.defpath}",
        "SCHEDULER_HOST": "127.0.0.1",
        "TMPDIR": str(mounts["/tmp"]),
    }
    return {
        "command": map(local, container["command"] + container["args"]),
        "env": {name: local(value) for name, value in environment.items()} | own,
        "cwd": mounts["/tmp"],
    }
