import io
import json
import zipfile

import numpy as np
import pytest

from airsift.errors import UsageError
from airsift.models.file import SHIPPED_NAMES, model_from_bytes, model_to_bytes
from airsift.models.store import read_model_bytes


def altered(data, change):
    buffer = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(buffer, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))
    return buffer.getvalue()


@pytest.mark.parametrize("name", SHIPPED_NAMES)
def test_a_model_comes_back_whole(name):
    stored = model_from_bytes(read_model_bytes(name), name=name)
    again = model_from_bytes(model_to_bytes(stored.model, trained_on=stored.trained_on), name=name)
    assert again.trained_on == stored.trained_on != {}
    np.testing.assert_equal(again.model.to_data(), stored.model.to_data())


def test_arrays_of_python_objects_are_not_loaded():
    np.save(objects := io.BytesIO(), np.array([{}]), allow_pickle=True)
    data = altered(read_model_bytes("c45"), lambda n, d: objects.getvalue() if ".npy" in n else d)
    with pytest.raises(UsageError, match="allow_pickle=False"):
        model_from_bytes(data, name="m")


def test_a_newer_format_asks_for_an_upgrade():
    def newer(name, data):
        return json.dumps(json.loads(data) | {"format_version": 2}) if ".json" in name else data

    with pytest.raises(UsageError, match="m: made by a newer airsift"):
        model_from_bytes(altered(read_model_bytes("c45"), newer), name="m")


def test_a_truncated_file():
    with pytest.raises(UsageError, match="m: not an airsift model file, or a damaged one"):
        model_from_bytes(read_model_bytes("c45")[:-99], name="m")
