"""Opening a recording in this very process, with no decoder process around it."""

import contextlib
import io
from collections.abc import Iterator

from airsift.analysis.steps import Media
from airsift.engine.remote_file import RemoteFile
from airsift.errors import TransientError
from airsift.inputs.sources import Source
from airsift.storage.files import RandomAccess, Watched
from airsift.storage.locations import is_url
from airsift.storage.retry import cause_of


@contextlib.contextmanager
def open_source(source: Source) -> Iterator[Media]:
    size = source.known_size()
    with contextlib.ExitStack() as stack:
        try:
            if is_url(source.location):
                remote = stack.enter_context(contextlib.closing(RemoteFile(source)))
                raw: io.RawIOBase = RandomAccess(remote.read, size)
            else:
                raw = io.FileIO(source.location)
            with Watched(io.BufferedReader(raw)) as file:
                yield Media(file, source.suffix)
        except OSError as error:
            raise TransientError.unreadable(cause_of(error)) from None
