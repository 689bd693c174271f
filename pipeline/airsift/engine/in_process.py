"""Opening a recording in this very process, with no decoder process around it."""

import contextlib
from collections.abc import Iterator

from airsift.analysis.steps import Media
from airsift.errors import TransientError
from airsift.inputs.sources import Source
from airsift.storage.files import Watched
from airsift.storage.retry import cause_of


@contextlib.contextmanager
def open_source(source: Source) -> Iterator[Media]:
    source.known_size()
    try:
        with Watched(source.location.open()) as file:
            yield Media(file, source.suffix)
    except OSError as error:
        raise TransientError.unreadable(cause_of(error)) from None
