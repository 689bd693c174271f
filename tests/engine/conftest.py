import functools

import pytest

import airsift
from airsift.engine.cluster import local_client


@pytest.fixture(scope="module")
def client():
    with local_client(2) as local:
        yield local


@pytest.fixture(params=["threaded", "distributed"])
def either_scheduler(request, monkeypatch):
    """`airsift.label` and `airsift.relabel` run on each of Dask's schedulers in turn."""
    if request.param == "distributed":
        client = request.getfixturevalue("client")
        for name in ("label", "relabel"):
            on_dask = functools.partial(getattr(airsift, name), client=client)
            monkeypatch.setitem(vars(airsift), name, on_dask)
