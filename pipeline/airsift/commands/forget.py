"""`airsift.forget`."""

import contextlib
import fnmatch
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from airsift.commands.setup import model_of
from airsift.engine.cluster import Cluster
from airsift.engine.committer import Change, Committer
from airsift.errors import UsageError
from airsift.inputs.presence import absences
from airsift.inputs.sources import ending_glob
from airsift.storage.locations import Location, PathOrUrl
from airsift.tables.output import Output
from airsift.tables.reading import open_tables


@dataclass
class Forgotten:
    recordings: list[str]
    in_doubt: dict[str, int]
    """How many were not found and are kept all the same, by reason."""


def forget(
    out: PathOrUrl,
    patterns: str | Iterable[str] = (),
    *,
    gone: bool = False,
    dry_run: bool = False,
) -> Forgotten:
    """Removes recordings from all tables in `out`. No audio is touched.

    `patterns` match the ends of paths. With `gone`, only files that were withdrawn are removed.
    """
    patterns = [patterns] if isinstance(patterns, str) else list(patterns)
    if not (patterns or gone):
        raise UsageError("Say what to forget: a GLOB, --gone, or both.")
    wanted = re.compile("|".join(fnmatch.translate(ending_glob(one)) for one in patterns))
    open_tables(out)  # a mistyped OUT must not be created
    output = Output(Location.of(out))
    with contextlib.ExitStack() as stack:
        if not dry_run:
            stack.enter_context(
                output.writing(output.snapshot.settings or {}, {}, model_of(output.snapshot).data)
            )
        parts = enumerate(output.snapshot.read("recordings", ["recording"]))
        part_of = {name: at for at, rows in parts for name in rows["recording"].to_pylist()}
        names = sorted(name for name in part_of if wanted.match(f"/{name}"))
        if patterns and not names:
            raise UsageError(f"{output.location}: no recording matches {', '.join(patterns)}.")
        in_doubt: Counter[str] = Counter()
        if gone:
            inputs = output.snapshot.air_time_rules().by_input.keys() - {""}
            withdrawn, doubtful = absences(list(part_of), inputs)
            in_doubt.update(doubtful[name] for name in names if name in doubtful)
            names = [name for name in names if name in withdrawn]
        if not dry_run:
            executor = stack.enter_context(Cluster().open())
            with Committer(output, executor, merge=False) as committer:
                committer.add(Change(edits=[(part_of[name], name, None) for name in names]))
    return Forgotten(names, dict(in_doubt))
