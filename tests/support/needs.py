"""Outside programs that some tests need."""

import os
import shutil

import pytest


def require(program):
    """The program's path. Without it the test is skipped, except in CI, where it fails."""
    path = shutil.which(program)
    if path is None:
        missing(program)
    return path


def missing(what):
    if os.environ.get("CI"):
        pytest.fail(f"{what} is not installed, and CI skips nothing")
    pytest.skip(f"needs {what} (.ci/run installs it)")
