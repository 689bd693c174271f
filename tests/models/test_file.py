import functools
import io
import json
import math
import struct
import tracemalloc
import zipfile

import numpy as np
import pytest

import airsift
from airsift.errors import UsageError
from airsift.features.frames import frames_of
from airsift.features.names import PIECE_FEATURES
from airsift.models import file
from airsift.models.base import DecisionOptions, PieceModel
from airsift.models.c45 import C45Rows
from airsift.models.file import SHIPPED_NAMES, model_from_bytes, model_to_bytes
from airsift.models.kinds import KINDS
from airsift.models.net.adapted import Adapted
from airsift.models.net.extension import Linear
from airsift.models.net.layers import EMBEDDING_SIZE
from airsift.models.store import load_model, read_model_bytes, save_model
from airsift.models.tagger.model import Calibration, Classifier, Tagger

MIB = 1 << 20
OF_EACH_KIND = ("default", "knn-bn", "c45", "c45-rows", "tagger")
WRONG_VALUES = (None, "x", "\ud800", -1, 1e300, 10**400, math.nan, [], [[1]], {}, {"x": 1})


@functools.cache
def bytes_of(name):
    if name == "tagger":  # on an adapted net, so that both are tried
        weights = np.random.default_rng(0).normal(size=(EMBEDDING_SIZE + 1, 2)).astype(np.float32)
        adapted = Adapted(load_model("default").model, Linear(weights))
        classifier = Classifier(Linear(weights), np.array([[False, True]]), *np.ones((2, 1)))
        return model_to_bytes(Tagger(adapted, ("a",), classifier, Calibration()), trained_on={})
    if name != "c45-rows":
        return read_model_bytes(name)
    model = load_model("c45").model
    return model_to_bytes(C45Rows(model.tree, model.labels), trained_on={"recordings": 1})


def members_of(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(members, method=zipfile.ZIP_STORED):
    """With checksums that are right for whatever the members hold."""
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def with_header(name, **fields):
    members = members_of(bytes_of(name))
    return zipped(members | {"model.json": json.dumps(json.loads(members["model.json"]) | fields)})


def npy(array):
    np.save(buffer := io.BytesIO(), array, allow_pickle=True)
    return buffer.getvalue()


def with_stated_size(data, size):
    """Of the last member, in the zip's directory."""
    changed = bytearray(data)
    struct.pack_into("<I", changed, data.rindex(b"PK\x01\x02") + 24, size)
    return bytes(changed)


def flipped(data, rng, *, among):
    changed = bytearray(data)
    changed[rng.choice(among)] ^= 1 << rng.integers(8)
    return bytes(changed)


def peak_while_refused(path, message):
    tracemalloc.start()
    try:
        with pytest.raises(UsageError, match=f"{path.name}: .*{message}"):
            load_model(path)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def is_refused(data, path):
    """If not, the model must work."""
    path.write_bytes(data)
    try:
        model = load_model(path).model
    except UsageError as error:
        assert str(error).startswith(f"{path}: ")
        return True
    airsift.describe(path).encode()
    rng, options = np.random.default_rng(0), DecisionOptions(speech_bias=2)
    if isinstance(model, PieceModel):
        prediction = model.classify({name: rng.random(50) for name in PIECE_FEATURES}, options)
    else:
        scores = model.score(frames_of(rng.normal(size=16_000)))
        prediction = model.decide(scores, options)
        assert all(np.isfinite(tag).all() for tag in model.tags(scores, prediction.labels).values())
    assert ((prediction.confidence >= 0) & (prediction.confidence <= 1)).all()
    return False


@pytest.mark.parametrize("name", SHIPPED_NAMES)
def test_a_model_comes_back_whole(name):
    stored = model_from_bytes(read_model_bytes(name), name=name)
    again = model_from_bytes(model_to_bytes(stored.model, trained_on=stored.trained_on), name=name)
    assert again.trained_on == stored.trained_on != {}
    np.testing.assert_equal(again.model.to_data(), stored.model.to_data())


@pytest.mark.parametrize("name", KINDS)
def test_the_registry_names_each_kind_as_its_files_do(name):
    assert KINDS[name].model_class().kind == name


@pytest.mark.parametrize(
    "fields", [{"format_version": 99}, {"features": {"version": 99}}, {"kind": "oracle"}], ids=str
)
def test_a_newer_model_asks_for_an_upgrade(fields):
    with pytest.raises(UsageError, match="m: made by a newer airsift"):
        model_from_bytes(with_header("c45", **fields), name="m")


@pytest.mark.parametrize("name", OF_EACH_KIND)
def test_a_model_still_works_once_features_are_added(name, monkeypatch, tmp_path):
    data = bytes_of(name)
    monkeypatch.setattr(file, "FEATURE_SETTINGS", {"version": 99, "chroma_bins": 12})
    assert not is_refused(data, tmp_path / "m")


def test_arrays_of_python_objects_are_not_loaded():
    data = zipped(members_of(bytes_of("c45")) | {"left.npy": npy(np.array([{}]))})
    with pytest.raises(UsageError, match=r"left\.npy does not hold plain numbers"):
        model_from_bytes(data, name="m")


def test_a_truncated_file():
    with pytest.raises(UsageError, match="m: not an airsift model file, or a damaged one"):
        model_from_bytes(bytes_of("c45")[:-99], name="m")


@pytest.mark.parametrize("member", ["model.json", "left.npy"])
@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_a_member_that_understates_its_size_is_not_unpacked(tmp_path, method, member):
    members = members_of(bytes_of("c45"))
    swollen = members.pop(member) + b" " * (16 * MIB)
    (tmp_path / "m").write_bytes(with_stated_size(zipped(members | {member: swollen}, method), 99))
    assert peak_while_refused(tmp_path / "m", "damaged") < 4 * MIB


@pytest.mark.parametrize("shape", [(1 << 28,), (1 << 62, 1 << 62), (-1,)], ids=str)
def test_an_array_that_overstates_its_shape_is_not_allocated(tmp_path, shape):
    header = {"descr": "<i8", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(claim := io.BytesIO(), header)
    (tmp_path / "m").write_bytes(zipped(members_of(bytes_of("c45")) | {"a.npy": claim.getvalue()}))
    assert peak_while_refused(tmp_path / "m", "not the size of its shape") < 4 * MIB


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: with_stated_size(bytes_of("c45"), 1 << 30), "larger than the limit"),
        (lambda: zipped(dict.fromkeys(map(str, range(20_000)), "")), "over 10,000 members"),
        (lambda: zipped({"model.json": f"[{'[],' * 6 * MIB}0]"}, zipfile.ZIP_DEFLATED), "16 MiB"),
    ],
    ids=["unpacked", "members", "header"],
)
def test_what_would_be_too_large_in_memory_is_refused(tmp_path, make, message):
    (tmp_path / "m").write_bytes(make())
    assert peak_while_refused(tmp_path / "m", message) < 6 * MIB


def test_a_huge_file_is_not_read(tmp_path):
    with (tmp_path / "m").open("wb") as sparse:
        sparse.truncate((1 << 30) + 1)
    assert peak_while_refused(tmp_path / "m", "larger than the limit") < MIB


def test_a_file_with_no_end_is_read_only_up_to_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(file, "LARGEST_MODEL_BYTES", 8 * MIB)
    (tmp_path / "m").symlink_to("/dev/zero")
    assert peak_while_refused(tmp_path / "m", "larger than the limit") < 10 * MIB


@pytest.mark.parametrize("name", ["knn-bn", "c45"])
def test_a_flipped_bit_is_refused_or_changes_nothing(name):
    data, rng, refused = bytes_of(name), np.random.default_rng(0), 0
    whole = model_from_bytes(data, name="m")
    # Mostly in the zip's own records, which no checksum covers.
    records = [*range(60), *range(data.index(b"PK\x01\x02"), len(data))]
    for among in [records] * 500 + [len(data)] * 100:
        try:
            stored = model_from_bytes(flipped(data, rng, among=among), name="m")
        except UsageError:
            refused += 1
        else:
            assert stored.trained_on == whole.trained_on
            np.testing.assert_equal(stored.model.to_data(), whole.model.to_data())
    assert refused > 300


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", ["knn-bn", "c45", "c45-rows"])
def test_a_bit_flipped_before_packing_is_refused_or_leaves_a_model_that_works(name, tmp_path):
    members, rng, refused = members_of(bytes_of(name)), np.random.default_rng(0), 0
    for member, content in members.items():
        for _ in range(30):
            damaged = flipped(content, rng, among=min(len(content), 300))
            refused += is_refused(zipped(members | {member: damaged}), tmp_path / "m")
    assert refused > 50


def with_one_value_wrong(value):
    yield from WRONG_VALUES
    if isinstance(value, dict):
        for key, inner in value.items():
            yield {other: value[other] for other in value if other != key}
            yield from (value | {key: wrong} for wrong in with_one_value_wrong(inner))
    elif isinstance(value, list) and value:
        yield from ([wrong, *value[1:]] for wrong in with_one_value_wrong(value[0]))


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", ["default", "knn-bn", "c45-rows"])
def test_a_wrong_header_field_is_refused_or_leaves_a_model_that_works(name, tmp_path):
    members = members_of(bytes_of(name))
    header = json.loads(members["model.json"]) | {"trained_on": {"annotations": "a.csv"}}
    texts = [*map(json.dumps, with_one_value_wrong(header)), "[" * 100_000]
    refused = [is_refused(zipped(members | {"model.json": text}), tmp_path / "m") for text in texts]
    assert sum(refused) > len(texts) / 2


@pytest.mark.parametrize("name", ["knn-bn", "c45"])
def test_an_array_of_the_wrong_type_or_shape_is_refused(name, tmp_path):
    members = members_of(bytes_of(name))
    for member in members.keys() - {"model.json"}:
        array = np.load(io.BytesIO(members[member]))
        for wrong in (
            np.ones(array.shape, "u1"),
            array[:0],
            array[:-1],
            array[None],
            array.flat[0],
        ):
            assert is_refused(zipped(members | {member: npy(wrong)}), tmp_path / "m"), member


def test_a_model_is_read_from_any_store(place):
    model = load_model("c45").model
    save_model(model, f"{place}/m", trained_on={})
    np.testing.assert_equal(load_model(f"{place}/m").model.to_data(), model.to_data())
    with pytest.raises(UsageError, match="absent: cannot be read"):
        load_model(f"{place}/absent")
