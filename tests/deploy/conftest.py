import pytest

from airsift.demo import DEMO_RECORDING
from tests.support.image import Image
from tests.support.installation import Installation
from tests.support.jobs import put
from tests.support.kubelet import Node
from tests.support.kubernetes import ControlPlane


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("kubernetes")) as plane:
        yield plane.start()


@pytest.fixture
def installation(plane, tmp_path):
    return Installation(plane, tmp_path)


@pytest.fixture
def image():
    return Image()


@pytest.fixture
def node(image, installation, minio, bucket, tmp_path):
    """With three recordings to label."""
    for hour in range(3):
        put(f"{bucket}/in/fm/2020/01/01/{hour:02}/archive.ogg", DEMO_RECORDING.read_bytes())
    installation.use_one_worker(bucket, minio)
    with Node(installation.plane, installation.namespace, tmp_path, image) as node:
        yield node
        print(node.logs())
