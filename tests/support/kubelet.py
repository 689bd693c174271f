"""A stand-in for a Kubernetes node, where no container can run."""

import base64
import contextlib
import json
import os
import re
import sys
import urllib.error

from tests.support.servers import free_port, running


class Node(contextlib.ExitStack):
    """Runs each pod's own command and environment as a local process, and reports its exit.

    Only what a container would have to itself is changed: mounts become folders, and the
    scheduler's Service becomes a port on loopback.
    """

    def __init__(self, plane, namespace, folder):
        super().__init__()
        self._plane, self._folder = plane, folder
        self._api = f"/api/v1/namespaces/{namespace}"
        self.port = free_port()
        self.processes, self._stopped = {}, set()

    def sync(self):
        """One round of a kubelet's work."""
        pods = {
            pod["metadata"]["name"]: pod for pod in self._plane.get(f"{self._api}/pods")["items"]
        }
        for name, pod in pods.items():
            if name not in self.processes:
                self.processes[name] = self._start(name, pod["spec"], pod["metadata"])
                self._report(name, "Running", {"running": {}})
            elif pod["status"]["phase"] == "Running" and self.processes[name].poll() is not None:
                status = self.processes[name].returncode
                ending = {"terminated": {"exitCode": 128 - status if status < 0 else status}}
                self._report(name, "Failed" if status else "Succeeded", ending)
        for name, process in self.processes.items():
            if name not in pods or "deletionTimestamp" in pods[name]["metadata"]:
                if name not in self._stopped:
                    process.terminate()
                self._stopped.add(name)

    def of_index(self, index):
        """Every attempt, in order."""
        return [p for name, p in self.processes.items() if name.split("-")[1] == str(index)]

    def logs(self):
        return "".join(f"\n== {log.stem}\n{log.read_text()}" for log in self._folder.glob("*.log"))

    def _report(self, name, phase, state):
        container = {"name": "airsift", "state": state}
        status = {"status": {"phase": phase, "containerStatuses": [container]}}
        with contextlib.suppress(urllib.error.HTTPError):  # it was deleted meanwhile
            self._plane.request(f"{self._api}/pods/{name}/status", status)

    def _start(self, name, spec, metadata):
        [container] = spec["containers"]
        mounts = {
            mount["mountPath"]: self._mount(self._folder / name / volume["name"], volume)
            for mount in container["volumeMounts"]
            for volume in spec["volumes"]
            if volume["name"] == mount["name"]
        }

        def local(text):
            return re.sub("|".join(mounts), lambda found: str(mounts[found[0]]), text)

        environment = {"PATH": f"{os.path.dirname(sys.executable)}:{os.defpath}"}
        for source in container["envFrom"]:
            environment |= self._secret(source["secretRef"]["name"])
        index = metadata["annotations"]["batch.kubernetes.io/job-completion-index"]
        for variable in container["env"]:
            source = json.dumps(variable.get("valueFrom"))
            known = {
                "status.podIP": "127.0.0.1",
                "limits.cpu": container["resources"]["limits"]["cpu"],
                "job-completion-index": index,
            }
            value = next((known[field] for field in known if field in source), None)
            environment[variable["name"]] = value or local(variable["value"])
        environment |= {"SCHEDULER_HOST": "127.0.0.1", "SCHEDULER_PORT": str(self.port)}
        environment["TMPDIR"] = str(mounts["/tmp"])
        command = map(local, container["command"] + container["args"])
        log = self.enter_context((self._folder / f"{name}.log").open("w"))
        return self.enter_context(
            running(command, env=environment, cwd=mounts["/tmp"], stdout=log, stderr=log)
        )

    def _mount(self, folder, volume):
        files = {}
        if "configMap" in volume:
            files = self._plane.get(f"{self._api}/configmaps/{volume['configMap']['name']}")["data"]
        elif "secret" in volume:
            files = self._secret(volume["secret"]["secretName"])
        folder.mkdir(parents=True)
        for name, text in files.items():
            (folder / name).write_text(text)
        return folder

    def _secret(self, name):
        data = self._plane.get(f"{self._api}/secrets/{name}")["data"]
        return {key: base64.b64decode(value).decode() for key, value in data.items()}
