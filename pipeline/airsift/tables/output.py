"""Writing to OUT: one job at a time, one model and settings, and commits that happen whole."""

import contextlib
import json
import logging
import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from airsift.errors import AirsiftError, UsageError
from airsift.storage.locations import Location
from airsift.storage.retry import cause_of, in_parallel
from airsift.storage.stores import FOR_OUT
from airsift.tables import layout
from airsift.tables.catalogue import update_catalogue
from airsift.tables.damage import find_damage, salvage
from airsift.tables.lease import Lease
from airsift.tables.parts import Part
from airsift.tables.reading import present_snapshot, stored_settings
from airsift.tables.registry import FORMAT_VERSION
from airsift.tables.snapshot import Moves, Snapshot, entry_number, moves_for

KEEP_REPLACED_S = 6 * 3600
"""How long a reader may take."""
CHECKED_BYTES = 256 << 20
"""Of parts drawn at random, when a job starts: all of them, up to about 500 hours."""

_SNAPSHOTS_KEPT = 8

log = logging.getLogger("airsift")


class Output:
    """Only the driver holds one. Workers just stage parts."""

    def __init__(self, out: Location) -> None:
        out.require(FOR_OUT, "OUT")
        self.location, self.lease = out, Lease(out)
        with out.reported("cannot be written"):
            self.snapshot = present_snapshot(out)
        self._has_moves_left = True

    @contextlib.contextmanager
    def writing(
        self, settings: Mapping[str, Any], defaults: Mapping[str, Any], model: bytes
    ) -> Iterator[None]:
        """Takes OUT over, and finishes or mends what earlier jobs left.

        A setting that is newer than OUT counts as having had its value in `defaults`.
        """
        with self.location.reported("cannot be written"):
            _check_settings(self.snapshot, settings, defaults)
            self.lease.acquire()
        state = "stopped"
        try:
            while not self._take_over(settings, defaults, model):
                pass  # the last holder got one more commit in
            self._sweep(layout.STAGING)
            self.mend(check_all=bool((self.location / layout.DAMAGE_FOUND).info()))
            yield
            in_parallel(self._sweep, (layout.STAGING, layout.SHARDS))
            self._expire()
            update_catalogue(self.snapshot)
            state = "finished"
        except Exception as error:
            if self.lease.is_lost():  # whatever failed, that is the cause
                raise self.lease.lost() from None
            if not isinstance(error, OSError):
                raise
            raise AirsiftError(
                f"{self.location}: the job had to stop: {cause_of(error)}. What was committed is "
                "kept. Mend the cause and run the same command again."
            ) from None
        finally:
            self.lease.release(state)

    def commit(
        self, add: Sequence[Part], remove: Sequence[Part] = (), remove_to: str = layout.REPLACED
    ) -> None:
        """`add` is staged parts."""
        if not add and not remove:
            return
        now, gone = time.time(), {part.name for part in remove}
        kept = [part for part in self.snapshot.parts if part.name not in gone]
        parts = kept + [part._replace(staged=False) for part in add]
        replaced = self.snapshot.replaced | dict.fromkeys(gone, now)
        moves = moves_for(add, remove, remove_to=remove_to)
        if not self._append(moves, parts=parts, replaced=replaced):
            raise self.lease.lost()
        if self.snapshot.number % _SNAPSHOTS_KEPT == 0:
            self._expire()

    def mend(self, *, check_all: bool) -> None:
        out = self.location
        damage = find_damage(self.snapshot, read_bytes=math.inf if check_all else CHECKED_BYTES)
        for part in self.snapshot.parts:
            if lost := damage.get(part.name):
                files = ", ".join(str(out / layout.part_path(table, part.name)) for table in lost)
                log.warning("%s: lost or damaged. Its recordings are to be labelled again.", files)
                self.commit([*filter(None, [salvage(out, part, lost)])], [part], layout.DAMAGED)
        if check_all:
            (out / layout.DAMAGE_FOUND).remove()
        elif damage:
            self.mend(check_all=True)

    def _take_over(
        self, settings: Mapping[str, Any], defaults: Mapping[str, Any], model: bytes
    ) -> bool:
        """A commit of no rows. It takes the number that the last holder would need for its next."""
        self.snapshot, self._has_moves_left = present_snapshot(self.location), True
        _check_settings(self.snapshot, settings, defaults)
        try:
            stored_settings(self.location)
        except AirsiftError:
            log.warning(
                "%s: empty or damaged. It is written anew.", self.location / layout.SETTINGS
            )
        document = json.dumps({"format_version": FORMAT_VERSION, **settings}, indent=1).encode()
        files = {layout.MODEL: model, layout.SETTINGS: document}
        staged = {path: f"{layout.STAGING}/{layout.new_part_name()}" for path in files}
        in_parallel(lambda path: (self.location / staged[path]).write(files[path]), files)
        return self._append([[(staged[path], path) for path in files]], settings=dict(settings))

    def _append(self, moves: Moves, **changes: Any) -> bool:
        """The change has happened once it is in the log. Any later job can make its moves."""
        self._move_files()
        snapshot = replace(self.snapshot, **changes, moves=moves, job=self.lease.id)
        since = time.time() - KEEP_REPLACED_S
        recent = {name: when for name, when in snapshot.replaced.items() if when > since}
        snapshot = replace(snapshot, number=snapshot.number + 1, replaced=recent)
        self.lease.check()
        if not snapshot.append_to_log():
            return False
        # After a very long pause, the number was free only because that entry had expired.
        # No reader heeds it then, and its moves must not be made.
        self.lease.check()
        self.snapshot, self._has_moves_left = snapshot, True
        self._move_files()
        return True

    def _move_files(self) -> None:
        out = self.location
        for moves in self.snapshot.moves if self._has_moves_left else ():
            in_parallel(lambda move: (out / move[0]).move(out / move[1]), moves)
        self._has_moves_left = False

    def _expire(self) -> None:
        oldest, replaced = self.snapshot.number - _SNAPSHOTS_KEPT, self.snapshot.replaced
        self._sweep(layout.LOG, keep=lambda name: not 0 < entry_number(name) <= oldest)
        self._sweep(layout.REPLACED, keep=lambda name: name.partition(".")[0] in replaced)

    def _sweep(self, folder: str, keep: Callable[[str], bool] = lambda _: False) -> None:
        place = self.location / folder
        if names := [name for name in place.files() if not keep(name)]:
            self.lease.check()  # after the listing, so that nothing in it can be a later job's
            in_parallel(lambda name: (place / name).remove(with_folder="/" in name), names)


def _check_settings(
    snapshot: Snapshot, wanted: Mapping[str, Any], defaults: Mapping[str, Any]
) -> None:
    out = snapshot.out
    if not snapshot.parts:
        return
    if snapshot.settings is None:
        raise UsageError(
            f"{out}: holds tables, but no {layout.SETTINGS} to say how they were made. "
            "Choose another OUT."
        )
    stored = {**defaults, **snapshot.settings}
    keys = sorted((stored.keys() | wanted.keys()) - {"model", layout.AIR_TIME_RULES})
    if differing := [key for key in keys if stored.get(key) != wanted.get(key)]:
        changes = "; ".join(_change(key, stored, wanted) for key in differing)
        raise UsageError(
            f"{out}: was labelled with {changes}. One OUT holds one model and one set of settings. "
            "Choose a new OUT, or repeat the earlier settings and leave out --model."
        )


def _change(key: str, stored: Mapping[str, Any], wanted: Mapping[str, Any]) -> str:
    if key == "model_digest":
        old, new = (f"{side.get('model')} ({side.get(key)})" for side in (stored, wanted))
        return f"the model {old}, not {new}"
    return f"{key.replace('_', '-')} {stored.get(key)}, not {wanted.get(key)}"
