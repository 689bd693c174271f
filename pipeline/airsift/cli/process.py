"""What the `airsift` program may do to its process, and a call from Python may not."""

import os
import signal
import sys
from importlib.abc import MetaPathFinder
from typing import Any

from typer.core import TyperGroup

from airsift.errors import Interrupted


class Program(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt as interrupt:
            if isinstance(interrupt, Interrupted):
                print(
                    "Stopped. What was finished is kept: run the same command to go on.",
                    file=sys.stderr,
                )
            sys.stderr.flush()
            # Threads may be waiting on a store that is away.
            os._exit(128 + getattr(interrupt, "signal_number", signal.SIGINT))


def stop_on_sigterm() -> None:
    """As on Ctrl-C. A container's first process would otherwise ignore it."""

    def stop(number: int, _: object) -> None:
        raise Interrupted(number)

    signal.signal(signal.SIGTERM, stop)


class WithoutPandas(MetaPathFinder):
    """pyarrow imports pandas if it can, which is a quarter of the time that a short clip takes."""

    def find_spec(self, fullname: str, *_: object, **__: object) -> None:
        if fullname == "pandas":
            raise ModuleNotFoundError(name=fullname)
