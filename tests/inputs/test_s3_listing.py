"""Against MinIO, with pages of a few keys."""

import hashlib
import threading

import pytest

from airsift.storage import s3_listing
from airsift.storage.locations import Location
from airsift.storage.retry import in_parallel
from tests.support.jobs import put
from tests.support.stores import locate

LAYOUTS = {
    # MinIO answers guesses within `a` wrongly, because of `a-1`.
    "by station and date": [
        f"{station}/2020/{month:02}/{day:02}.mp3"
        for station in ("a-1", "a", "b", "rádio", "東京")
        for month in (1, 2, 5, 10)
        for day in range(1, 8)
    ],
    # Some of these are the very guesses.
    "numbered": [f"{n:03}" for n in range(140)] + ["1", "01", "04", "4", "A"],
    "hashed": [hashlib.sha1(bytes([n])).hexdigest() for n in range(140)],
}


@pytest.mark.parametrize("names", LAYOUTS.values(), ids=LAYOUTS)
def test_each_key_comes_once_and_in_order_from_requests_at_the_same_time(
    bucket, names, monkeypatch
):
    in_parallel(lambda name: put(f"{bucket}/{name}", b"x"), ["in.mp3", "in0/a", "io"])
    in_parallel(lambda name: put(f"{bucket}/in/{name}", b"abc"), names)
    request, under_way, met = s3_listing._request, set(), set()

    def meeting_another(location, **options):
        met.update(under_way)
        under_way.add(threading.get_ident())
        page = request(location, **options)
        under_way.remove(threading.get_ident())
        return page

    monkeypatch.setattr(s3_listing, "PAGE_KEYS", 3)
    monkeypatch.setattr(s3_listing, "_request", meeting_another)
    listed = list(s3_listing.list_objects(Location(f"{bucket}/in")))
    assert [path for path, _ in listed] == [f"{locate(bucket)[1]}/in/{n}" for n in sorted(names)]
    assert {details["size"] for _, details in listed} == {3}
    assert len(met) > 2


def test_a_store_that_lists_in_no_order_loses_nothing(monkeypatch):
    keys = [f"in/{n:03}" for n in reversed(range(50))]

    def backwards(_, MaxKeys, ContinuationToken=0, **options):
        assert "StartAfter" not in options
        end = ContinuationToken + MaxKeys
        contents = [{"Key": key, "Size": 1} for key in keys[ContinuationToken:end]]
        return {"Contents": contents, "IsTruncated": end < 50, "NextContinuationToken": end}

    monkeypatch.setattr(s3_listing, "PAGE_KEYS", 5)
    monkeypatch.setattr(s3_listing, "_request", backwards)
    monkeypatch.setattr(Location, "call", lambda *_: None)
    assert [path[2:] for path, _ in s3_listing.list_objects(Location("s3://b/in"))] == keys


def test_a_refused_guess_loses_nothing_and_a_refused_page_is_an_error(bucket, monkeypatch):
    in_parallel(lambda n: put(f"{bucket}/in/{n:02}", b"x"), range(20))
    request, refused = s3_listing._request, "StartAfter"

    def refusing(location, **options):
        if refused in options:
            raise PermissionError("denied")
        return request(location, **options)

    monkeypatch.setattr(s3_listing, "PAGE_KEYS", 3)
    monkeypatch.setattr(s3_listing, "_request", refusing)
    assert len(list(s3_listing.list_objects(Location(f"{bucket}/in")))) == 20
    refused = "ContinuationToken"
    with pytest.raises(PermissionError):
        list(s3_listing.list_objects(Location(f"{bucket}/in")))
