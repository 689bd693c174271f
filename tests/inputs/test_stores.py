"""Every store and archive gives the rows that a disk does."""

import json
import os
import shutil
import tarfile
from datetime import UTC, datetime

import botocore.session
import numpy as np
import openpyxl
import pytest

import airsift
from tests.support import file_servers
from tests.support.jobs import by_name, put, put_clips, rows
from tests.support.media import demo, wav
from tests.support.proxy import Proxy
from tests.support.servers import KEY, SECRET
from tests.support.stores import locate

PATTERN = "{station}/%Y%m%d*.wav"
AT_HOME = ("recording", "source_version", "labelled_at")


def labels(out):
    tables = (rows(out, table) for table in ("recordings", "segments"))
    return [[row | dict.fromkeys(AT_HOME) for row in table] for table in tables]


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """A folder with `radio` in it, and the labels of that."""
    top = tmp_path_factory.mktemp("archive")
    put(top / "served/radio/am/20240301 news.wav", wav(demo(0, 3)))
    put(top / "served/radio/fm/20240302.wav", wav(np.tile(demo(), 5)))  # several blocks
    put(top / "served/radio/fm/notes.txt", b"-")
    airsift.label(top / "served/radio", top / "out", path_pattern=PATTERN)
    return top / "served", labels(top / "out")


@pytest.mark.parametrize("kind", ["ftp", "sftp", "web", "plain_web"])
def test_a_folder_on_a_server(archive, tmp_path, kind, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    with getattr(file_servers, f"{kind}_server")(archive[0]) as url:
        airsift.label(f"{url}/radio/", tmp_path / "out", path_pattern=PATTERN)
        assert airsift.label(f"{url}/radio/", tmp_path / "out").already_done == 2
        with pytest.raises(airsift.UsageError, match="no such file"):
            airsift.label(f"{url}/absent.wav", tmp_path / "out")
        with pytest.raises(airsift.UsageError, match="OUT cannot be on"):
            airsift.label(archive[0], f"{url}/out")
    assert labels(tmp_path / "out") == archive[1]
    stored = [path.read_bytes() for path in (tmp_path / "out").rglob("*.json")]
    assert file_servers.PASSWORD not in str([stored, rows(tmp_path / "out", "recordings")])


@pytest.mark.parametrize("kind", ["tar", "gztar", "zip"])
def test_the_members_of_an_archive(archive, tmp_path, place, kind):
    packed = shutil.make_archive(tmp_path / "feb", kind, archive[0])
    with open(packed, "rb") as file:
        name, out = put(f"{place}/{os.path.basename(packed)}", file.read()), tmp_path / "out"
    airsift.label(place, out, path_pattern=PATTERN)
    assert labels(out) == archive[1]
    assert rows(out, "recordings")[1]["recording"] == f"{name}/radio/fm/20240302.wav"
    assert airsift.label(name, out).already_done == 2
    assert airsift.label(f"{name}/radio/fm/20240302.wav", out).already_done == 1
    assert airsift.forget(out, gone=True, dry_run=True).recordings == []


def test_packing_a_folder_is_a_move_and_a_broken_archive_is_named(tmp_path):
    put_clips(tmp_path / "in/feb", 2)
    airsift.label(tmp_path / "in", tmp_path / "out")
    with tarfile.open(tmp_path / "in/feb.tar", "w") as tar:
        tar.add(tmp_path / "in/feb", "feb")
    shutil.rmtree(tmp_path / "in/feb")
    broken = put(tmp_path / "in/mar.zip", b"PK cut short")
    summary = airsift.label(tmp_path / "in", tmp_path / "out")
    assert (summary.moved, summary.hours_now, list(summary.failures)) == (2, 0, [broken])
    assert airsift.label(f"tar://feb::{tmp_path}/in/feb.tar", tmp_path / "chained").ok == 2


def test_a_store_that_is_not_supported_is_refused(tmp_path):
    with pytest.raises(airsift.UsageError, match="INPUT cannot be on smb://"):
        airsift.label("smb://127.0.0.1/share", tmp_path)


def test_keys_for_one_prefix_read_into_a_bucket_of_other_keys(bucket, minio, monkeypatch):
    put_clips(f"{bucket}/archive/radio", 2)
    name = f"arn:aws:s3:::{bucket.removeprefix('s3://')}"
    only_radio = {"StringLike": {"s3:prefix": ["archive/radio/*"]}}
    statements = [
        {"Action": ["s3:ListBucket"], "Resource": [name], "Condition": only_radio},
        {"Action": ["s3:GetObject"], "Resource": [f"{name}/archive/radio/*"]},
    ]
    policy = {"Version": "2012-10-17", "Statement": [s | {"Effect": "Allow"} for s in statements]}
    sts = botocore.session.get_session().create_client(
        "sts", "us-east-1", endpoint_url=minio, aws_access_key_id=KEY, aws_secret_access_key=SECRET
    )
    role = {"RoleArn": "arn:aws:iam::000000000000:role/any", "RoleSessionName": "reader"}
    keys = sts.assume_role(**role, Policy=json.dumps(policy))["Credentials"]
    monkeypatch.setenv("AIRSIFT_INPUT_AWS_ACCESS_KEY_ID", keys["AccessKeyId"])
    monkeypatch.setenv("AIRSIFT_INPUT_AWS_SECRET_ACCESS_KEY", keys["SecretAccessKey"])
    monkeypatch.setenv("AIRSIFT_INPUT_AWS_SESSION_TOKEN", keys["SessionToken"])
    assert airsift.label(f"{bucket}/archive/radio", f"{bucket}/out").ok == 2
    with pytest.raises(airsift.UsageError, match="cannot be read"):
        airsift.label(f"{bucket}/archive", f"{bucket}/out")


def test_a_public_bucket_on_another_endpoint(bucket, minio, tmp_path, monkeypatch):
    put_clips(f"{bucket}/public", 1)
    fs, name = locate(bucket)
    allowed = {"Effect": "Allow", "Principal": "*", "Action": ["s3:GetObject", "s3:ListBucket"]}
    allowed["Resource"] = [f"arn:aws:s3:::{name}", f"arn:aws:s3:::{name}/public/*"]
    policy = json.dumps({"Version": "2012-10-17", "Statement": [allowed]})
    fs.call_s3("put_bucket_policy", Bucket=name, Policy=policy)
    with Proxy(minio) as proxy:
        monkeypatch.setenv("AIRSIFT_INPUT_AWS_ENDPOINT_URL", proxy.endpoint)
        monkeypatch.setenv("AIRSIFT_INPUT_ANONYMOUS", "true")
        assert airsift.label(f"{bucket}/public", f"{bucket}/out").ok == 1
    assert {method for method, *_ in proxy.requests} - {"HEAD"} == {"GET"}
    assert not [path for _, path, _ in proxy.requests if "/out" in path]


@pytest.fixture
def proxy(bucket, minio, monkeypatch):
    put_clips(bucket, 3)
    with Proxy(minio) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.endpoint)
        yield proxy


def test_an_expired_token_stops_the_job_and_fails_no_file(bucket, proxy, tmp_path):
    proxy.refuses, proxy.refusal = lambda _, path: path.endswith(".wav"), (400, "ExpiredToken")
    with pytest.raises(airsift.AirsiftError, match="expired") as caught:
        airsift.label(bucket, tmp_path)
    assert not isinstance(caught.value, airsift.UsageError)
    assert rows(tmp_path, "recordings") == []


def test_a_file_in_cold_storage_is_tried_again(bucket, proxy, tmp_path):
    proxy.refuses = lambda method, path: method == "GET" and path.endswith("1.wav")
    proxy.refusal = 403, "InvalidObjectState"
    [advice] = airsift.label(bucket, tmp_path).failures.values()
    assert "cold storage. Restore it" in advice
    proxy.refuses = lambda *_: False
    assert airsift.label(bucket, tmp_path).ok == 3


def test_names_that_are_not_utf8_or_very_long(tmp_path):
    put(tmp_path / os.fsdecode(b"in/r\xe1dio/20240301.wav"), wav(demo(0, 1)))
    put(tmp_path / f"in/fm/20240301{'x' * 242}.wav", wav(demo(1, 2)))
    assert airsift.label(tmp_path / "in", tmp_path / "out", path_pattern=PATTERN).ok == 2
    assert {row["station"] for row in rows(tmp_path / "out", "recordings")} == {"fm", r"r\xe1dio"}
    assert len(airsift.export(tmp_path / "out", tmp_path / "labels", format="textgrid")) == 2
    found = airsift.forget(tmp_path / "out", gone=True)
    assert (found.recordings, found.in_doubt) == ([], {})


def test_a_manifest_as_a_workbook_or_as_text(tmp_path):
    put_clips(tmp_path, 2)
    book = openpyxl.Workbook()
    for row in (["Tapes"], [], ["File", "Aired at"], ["0000.wav", datetime(1999, 3, 14, 15)]):
        book.active.append(row)
    book.save(tmp_path / "list.xlsx")
    put(tmp_path / "list.txt", b"file\taired_at\r\n0001.wav\t14/03/75\r\n")
    wide = put(tmp_path / "wide.txt", "file\r\n0001.wav\r\n".encode("utf-16"))
    with pytest.raises(airsift.UsageError, match=r"wide\.txt: not UTF-8"):
        airsift.label(wide, tmp_path / "out")
    airsift.label([tmp_path / "list.xlsx", tmp_path / "list.txt"], tmp_path / "out")
    assert {name: row["aired_at"] for name, row in by_name(tmp_path / "out").items()} == {
        "0000.wav": datetime(1999, 3, 14, 15, tzinfo=UTC),
        "0001.wav": datetime(1975, 3, 14, tzinfo=UTC),
    }
    future = put(tmp_path / "future.csv", b"file,aired_at\n0000.wav,9999-12-31\n")
    with pytest.raises(airsift.UsageError, match=r"future\.csv.*row 2"):
        airsift.label(future, tmp_path / "out")
