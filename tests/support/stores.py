"""The stores that tests use, reached with no airsift code."""

import os

import fsspec


def locate(location):
    """The file system and the path."""
    location = str(location)
    if "://" not in location:
        return fsspec.filesystem("file", auto_mkdir=True), os.path.abspath(location)
    if not location.startswith("s3://"):
        return fsspec.core.url_to_fs(location)
    fs = fsspec.filesystem(
        "s3",
        endpoint_url=os.environ["AWS_ENDPOINT_URL"],
        key=os.environ["AWS_ACCESS_KEY_ID"],
        secret=os.environ["AWS_SECRET_ACCESS_KEY"],
        use_listings_cache=False,
    )
    return fs, location.removeprefix("s3://").rstrip("/")
