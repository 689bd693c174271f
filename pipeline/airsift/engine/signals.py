"""Ctrl-C and SIGTERM as requests to stop, acted on between two steps of a job."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator

from airsift.errors import Interrupted

_GRACE_S = 10


@contextlib.contextmanager
def stop_requests() -> Iterator[Callable[[], bool]]:
    """Raises `Interrupted` on leaving if asked to stop, or at once if asked twice or ignored."""
    received: list[int] = []
    main_thread = threading.main_thread()

    def handle(number: int, _: object) -> None:
        received.append(number)
        if len(received) > 1:
            raise Interrupted(received[0])
        insist.start()

    insist = threading.Timer(_GRACE_S, lambda: signal.raise_signal(received[0]))
    insist.daemon = True
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is main_thread else ()
    earlier = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield lambda: bool(received)
    finally:
        insist.cancel()
        for number, handler in earlier.items():
            signal.signal(number, handler)
    if received:
        raise Interrupted(received[0])
