"""The image's exact versions. If these fail, run the command at the top of the lock."""

import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.installation import LOCK, locked_versions

CHECKOUT = Path(__file__).parents[2]
PROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
REQUIREMENTS = [Requirement(text) for text in PROJECT["dependencies"]]


@pytest.mark.parametrize("requirement", REQUIREMENTS, ids=str)
def test_the_lock_satisfies_the_project(requirement):
    assert locked_versions()[canonicalize_name(requirement.name)] in requirement.specifier


def test_the_lock_names_no_host_and_no_path_of_one_machine():
    assert [word for word in LOCK.split() if "://" in word or word.startswith(("/", "~"))] == []
