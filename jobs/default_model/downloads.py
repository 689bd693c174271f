"""Files out of Debian packages, which are never installed, and out of public git repositories."""

import re
import shutil
import subprocess
from pathlib import Path


def files_of(origin: str, pattern: str, cache: Path) -> list[Path]:
    """The files whose paths match `pattern`. `origin` is a package, or OWNER/NAME@COMMIT on GitHub.

    It is fetched if `cache` lacks it.
    """
    folder = cache / origin.partition("@")[0].replace("/", "+")
    if not folder.exists():
        unfinished = folder.with_name(f"{folder.name}.part")
        unfinished.mkdir(parents=True, exist_ok=True)
        (_check_out if "@" in origin else _unpack)(origin, unfinished)
        unfinished.rename(folder)
    return [
        path
        for path in sorted(folder.rglob("*"))
        if re.search(pattern, f"/{path.relative_to(folder)}")
        and path.is_file()
        and not path.is_symlink()
        and ("@" not in origin or path.stat().st_size < 4 << 20)
    ]


def _unpack(package: str, folder: Path) -> None:
    subprocess.run(["apt-get", "download", "-qq", package], cwd=folder, check=True)
    (archive,) = folder.glob("*.deb")
    subprocess.run(["dpkg-deb", "-x", archive, folder], check=True)
    archive.unlink()
    for pack in [*folder.rglob("*.pk3"), *folder.rglob("public.zip")]:
        shutil.unpack_archive(pack, pack.with_suffix(""), "zip")


def _check_out(origin: str, folder: Path) -> None:
    repository, _, commit = origin.partition("@")
    fetch = ["fetch", "-q", "--depth=1", f"https://github.com/{repository}", commit]
    for arguments in (["init", "-q"], fetch, ["checkout", "-q", commit]):
        subprocess.run(["git", *arguments], cwd=folder, check=True)
