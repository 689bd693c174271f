"""The package works away from the checkout, with its models and its demo."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.needs import require

CHECKOUT = Path(__file__).parents[1]
PIP = [sys.executable, "-m", "pip", "--quiet"]
PROGRAM = """
import airsift, sys
assert airsift.__file__.startswith(sys.argv[1]), airsift.__file__
demo = sys.argv[1] + "/airsift/demo/demo.ogg"
for model in ("default", "knn-bn", "c45"):
    assert airsift.label(demo, model, model=model).seconds["speech"] > 5
airsift.report("default", "report.html")
"""


def wheel(folder):
    subprocess.run([*PIP, "wheel", "--no-deps", "--wheel-dir", folder, CHECKOUT], check=True)
    return next(folder.glob("*.whl"))


def git_url(folder):
    """A repository of the files that this one would commit."""
    git = [require("git"), "-C", folder, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    shutil.copytree(CHECKOUT / "pipeline", folder / "pipeline")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(CHECKOUT / name, folder)
    for words in (["init"], ["add", "."], ["commit", "--message", "Copy"]):
        subprocess.run([*git, *words], check=True, capture_output=True)
    return f"git+{folder.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_copy_labels_a_file(tmp_path, source):
    site = tmp_path / "site"
    install = [*PIP, "install", "--no-deps", "--target", site, source(tmp_path / "source")]
    subprocess.run(install, check=True)
    environment = os.environ | {"PYTHONPATH": str(site)}
    subprocess.run([sys.executable, "-c", PROGRAM, site], check=True, cwd=tmp_path, env=environment)
