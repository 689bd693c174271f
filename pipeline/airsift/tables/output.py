"""Writing to OUT: one job at a time, one model and settings, and commits that happen whole."""

import contextlib
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from airsift.errors import AirsiftError, UsageError
from airsift.storage.locations import (
    Location,
    in_parallel,
    is_local,
    list_files,
    locate,
    remove_file,
    write_bytes,
)
from airsift.storage.redaction import without_secrets
from airsift.storage.retry import FIRST_TIMEOUT_S, cause_of, is_store_error, reported, retry
from airsift.tables import layout
from airsift.tables.layout import Commit, list_parts, part_path, unfinished_commit
from airsift.tables.lease import Lease
from airsift.tables.parts import Part, discard
from airsift.tables.schemas import FORMAT_VERSION, SCHEMAS


class Output:
    """Only the driver holds one. Workers just stage parts."""

    def __init__(self, out: Location) -> None:
        self.fs, self.root = locate(out)
        self.name = without_secrets(os.fspath(out))
        self.lease = Lease(self.fs, self.root, name=self.name)
        self.parts: dict[str, Part] = {}
        self._in_commit = False

    def commit(self, add: Sequence[Part], remove: Sequence[Part] = ()) -> None:
        """`add` is staged parts. Once the journal is written, a rerun finishes what is left."""
        if not add and not remove:
            return
        commit = Commit([part.name for part in add], [part.name for part in remove])
        if self._in_commit:  # its journal must not be overwritten
            raise AirsiftError(f"{self.name}: a commit was cut short. Run the job again.")
        self._in_commit = True
        self.lease.check()
        write_bytes(self.fs, f"{self.root}/{layout.JOURNAL}", json.dumps(asdict(commit)).encode())
        self._carry_out(commit)
        self._in_commit = False
        for part in remove:
            del self.parts[part.name]
        self.parts |= {part.name: part._replace(staged=False) for part in add}

    def sweep(self, folder: str) -> None:
        if leftovers := list(list_files(self.fs, f"{self.root}/{folder}")):
            self.lease.check()
            self._remove(leftovers)

    def _carry_out(self, commit: Commit) -> None:
        # Old rows go before new ones come, and no `recordings` row is ever without its others.
        for table in reversed(SCHEMAS):
            self._remove([part_path(self.root, table, name) for name in commit.remove])
        for table in SCHEMAS:
            in_parallel(lambda name, t=table: self._publish(t, name), commit.add)  # type: ignore[misc]
        remove_file(self.fs, f"{self.root}/{layout.JOURNAL}")
        discard(self.fs, self.root, commit.add)

    def _publish(self, table: str, name: str) -> None:
        staged, final = (part_path(self.root, table, name, staged=s) for s in (True, False))
        try:
            if is_local(self.fs):
                os.makedirs(os.path.dirname(final), exist_ok=True)
                os.replace(staged, final)
            else:
                retry(lambda: self.fs.cp_file(staged, final))
        except FileNotFoundError:
            if not retry(lambda: self.fs.exists(final)):
                raise

    def _remove(self, paths: Sequence[str]) -> None:
        in_parallel(lambda path: remove_file(self.fs, path), paths)

    def _recover(self) -> None:
        if commit := unfinished_commit(self.fs, self.root):
            self._carry_out(commit)
        self.sweep(layout.STAGING)
        found = self._listed()
        sizes = found["features"]
        self.parts = {name: Part(name, sizes.get(name, 0)) for name in found["recordings"]}
        for name in (found["features"].keys() | found["segments"].keys()) - self.parts.keys():
            marker = part_path(self.root, "recordings", name)
            if retry(lambda: self.fs.exists(marker)):  # noqa: B023
                raise AirsiftError(
                    f"{self.name}: the store's listing left out {marker}. Try again."
                )
            self._remove([part_path(self.root, table, name) for table in SCHEMAS])

    def _listed(self) -> dict[str, dict[str, int]]:
        listings = in_parallel(lambda table: list_parts(self.fs, self.root, table), SCHEMAS)
        return dict(zip(SCHEMAS, listings, strict=True))

    def _stored_settings(self) -> dict[str, Any] | None:
        path = f"{self.root}/{layout.SETTINGS}"
        try:
            read = retry(lambda: self.fs.cat_file(path), timeout_s=FIRST_TIMEOUT_S)
        except FileNotFoundError:
            if any(self._listed().values()):
                raise UsageError(
                    f"{self.name}: holds tables, but no {layout.SETTINGS} to say how they were "
                    "made. Choose another OUT."
                ) from None
            return None
        return json.loads(read)

    def _has_rows(self) -> bool:
        fs, root = self.fs, self.root
        return bool(list_parts(fs, root, "recordings") or unfinished_commit(fs, root))

    def _check_settings(self, wanted: Mapping[str, Any]) -> None:
        stored = self._stored_settings()
        if stored is None:
            return
        if stored["format_version"] > FORMAT_VERSION:
            raise UsageError(f"{self.name}: written by a newer airsift. Upgrade airsift.")
        keys = sorted((stored.keys() | wanted.keys()) - {"model"})
        differing = [key for key in keys if stored.get(key) != wanted.get(key)]
        if differing and self._has_rows():
            changes = "; ".join(_change(key, stored, wanted) for key in differing)
            raise UsageError(
                f"{self.name}: was labelled with {changes}. One OUT holds one model and one set of "
                "settings. Choose a new OUT, or repeat the earlier settings (the earlier model is "
                f"kept: --model {self.name}/{layout.MODEL})."
            )


def _change(key: str, stored: Mapping[str, Any], wanted: Mapping[str, Any]) -> str:
    if key == "model_digest":
        old, new = (f"{side['model']} ({side[key]})" for side in (stored, wanted))
        return f"the model {old}, not {new}"
    return f"{key.replace('_', '-')} {stored.get(key)}, not {wanted.get(key)}"


@contextlib.contextmanager
def open_output(out: Location, *, settings: Mapping[str, Any], model: bytes) -> Iterator[Output]:
    """Takes OUT over, and finishes or removes what an earlier job left half done."""
    output = Output(out)
    settings = {"format_version": FORMAT_VERSION, **settings}
    with reported(out, "cannot be written"):
        output._check_settings(settings)
        output.lease.acquire()
    state = "stopped"
    try:
        with _ending_the_job(output.name):
            output._check_settings(settings)  # the last holder may have changed them since
            write_bytes(output.fs, f"{output.root}/{layout.MODEL}", model)
            document = json.dumps(settings, indent=1).encode()
            write_bytes(output.fs, f"{output.root}/{layout.SETTINGS}", document)
            output._recover()
            yield output
            output.sweep(layout.STAGING)
            output.sweep(layout.SHARDS)
        state = "finished"
    finally:
        output.lease.release(state)


@contextlib.contextmanager
def _ending_the_job(name: str) -> Iterator[None]:
    """Once under way, no store error makes the call a wrong one."""
    try:
        yield
    except Exception as error:
        if not is_store_error(error):
            raise
        raise AirsiftError(
            f"{name}: the job had to stop: {cause_of(error)}. What was committed is kept. "
            "Mend the cause and run the same command again."
        ) from None
