"""The kinds of store that airsift supports, and the file system for each."""

from typing import TYPE_CHECKING

import fsspec
from fsspec import AbstractFileSystem

if TYPE_CHECKING:
    from airsift.storage.locations import Location

_OBJECT_STORES = ("s3", "s3a", "gs", "gcs", "az", "abfs", "abfss", "memory")
FOR_OUT = ("file", "local", *_OBJECT_STORES)
"""A commit needs a write that fails if its file is there already."""
WITH_FOLDERS = ("http", "https", "ftp", "sftp", "ssh")
"""They are listed one folder at a time."""
PACKED = ("tar", "zip")
FOR_INPUT = (*FOR_OUT, *WITH_FOLDERS, *PACKED)


def open_store(location: "Location") -> tuple[AbstractFileSystem, str]:
    """The file system of a URL that is neither S3's nor local, and the path on it."""
    if location.scheme in PACKED:
        from airsift.storage.packed import open_packed

        return open_packed(location)
    if location.scheme.startswith("http"):
        from airsift.storage.web import WebFileSystem

        return WebFileSystem(), location.text
    if location.scheme in WITH_FOLDERS:
        from airsift.storage.sessions import open_sessions

        return open_sessions(location.scheme, location.text)
    return fsspec.core.url_to_fs(location.text, use_listings_cache=False)  # others write too
