"""The image that .ci/build-image unpacked, run as a container by bubblewrap."""

import json
import os
from pathlib import Path

from tests.support.needs import missing, require

_SHARED_MEMORY_BYTES = 64 << 20  # what Docker and Kubernetes give


class Image:
    """The one in the folder AIRSIFT_IMAGE."""

    def __init__(self):
        if "AIRSIFT_IMAGE" not in os.environ:
            missing("the image in AIRSIFT_IMAGE")
        if os.geteuid() != 0:
            missing("root, to become the image's user")
        self._bwrap = require("bwrap")
        folder = Path(os.environ["AIRSIFT_IMAGE"]).resolve()
        self.root = folder / "rootfs"
        self.config = json.loads((folder / "config.json").read_text())["config"]
        self.environment = dict(line.split("=", 1) for line in self.config["Env"])

    def command(self, words, *, writable, read_only=None, hostname="airsift"):
        """Runs `words` as process 1 and the image's user, with no privilege and a read-only root.

        The mounts map a path in the container to one outside. The network is the machine's.
        """
        user, group = self.config["User"].split(":")
        command = [self._bwrap, "--unshare-pid", "--as-pid-1", "--unshare-ipc", "--unshare-uts"]
        command += ["--hostname", hostname, "--die-with-parent", "--bind", self.root, "/"]
        command += ["--proc", "/proc", "--dev", "/dev", "--ro-bind", "/sys", "/sys"]
        command += ["--perms", "1777", "--size", _SHARED_MEMORY_BYTES, "--tmpfs", "/dev/shm"]
        for option, mounts in (("--bind", writable), ("--ro-bind", read_only or {})):
            for inside, outside in mounts.items():
                # Left to itself, bubblewrap would make the folders above for root alone.
                command += ["--dir", os.path.dirname(inside), option, outside, inside]
        command += ["--remount-ro", "/", "--chdir", self.config["WorkingDir"]]
        # bubblewrap's own --uid only renames the caller, who would still own every file.
        command += ["setpriv", "--reuid", user, "--regid", group, "--clear-groups"]
        command += ["--bounding-set=-all", "--inh-caps=-all", "--no-new-privs", "--pdeathsig=KILL"]
        return list(map(str, [*command, *words]))
