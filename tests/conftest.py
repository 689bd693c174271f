import os
import signal
from importlib.util import find_spec

import pytest
from hypothesis import settings

from tests.support.needs import missing, require
from tests.support.servers import aws_environment, minio_server
from tests.support.stores import locate

os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
# A shell's background job ignores Ctrl-C, and the processes that tests start would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if item.get_closest_marker("train") and not find_spec("torch"):
        missing("the train extra")


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    """The endpoint of a real S3 server."""
    require("minio")
    with minio_server(tmp_path_factory.mktemp("minio")) as endpoint:
        yield endpoint


@pytest.fixture
def bucket(minio, monkeypatch):
    """The URL of a new bucket, with the AWS variables set for it."""
    for name, value in aws_environment(minio).items():
        monkeypatch.setenv(name, value)
    url = f"s3://test-{os.urandom(6).hex()}"
    fs, path = locate(url)
    fs.call_s3("create_bucket", Bucket=path)
    return url


@pytest.fixture(params=["disk", "s3"])
def place(request, tmp_path):
    """An empty location, once on disk and once on S3."""
    return str(tmp_path / "place") if request.param == "disk" else request.getfixturevalue("bucket")
