"""What workers do for an export of clips: decode a recording once, and encode its clips."""

import contextlib
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import av
import numpy as np
from numpy.typing import NDArray

from airsift.analysis.steps import Analysis, Heartbeat
from airsift.audio.shards import Shard, ShardReader
from airsift.audio.track import Track
from airsift.engine.decoders import DecoderProcess
from airsift.engine.tasks import Job
from airsift.errors import AirsiftError, RecordingError
from airsift.grid import BLOCK_S, SAMPLE_RATE
from airsift.inputs.sources import Source
from airsift.storage import disk
from airsift.storage.locations import Location
from airsift.storage.read_ahead import ReadAhead
from airsift.storage.retry import cause_of, in_parallel

UNFINISHED = ".unfinished"
"""The folder, within an export on a disk, in which clips are written."""

_SAMPLES_PER_MS = SAMPLE_RATE // 1000
_ROUNDING_SAMPLES = SAMPLE_RATE // 10
_CODECS = {"wav": ("pcm_s16le", {"rf64": "auto"}), "flac": ("flac", {})}


class Clips(NamedTuple):
    """Of one recording."""

    prefix: str
    """What their paths in the export start with."""
    track: int | None
    spans: NDArray[np.int64]
    """(clips, 2): start and end in milliseconds, in order of start. They may overlap."""
    mixes: bool = False
    """Whether a mono track was labelled together with the others of its master."""

    def path(self, start: int, end: int, format: str) -> str:
        return f"{self.prefix}{start:08}-{end:08}.{format}"


class Cut(NamedTuple):
    """Of a shard, or of a whole recording."""

    duration_s: float
    """How far it was read."""
    finished: int
    """How many clips."""
    next_shard: Shard | None = None


@dataclass(frozen=True)
class Cutting(Analysis):
    """Each clip belongs to the shard in which it starts, which reads on to the clip's end."""

    clips: Clips
    format: str
    folder: str

    @property
    def track(self) -> int | None:
        return self.clips.track

    @property
    def mixes(self) -> bool:
        return self.clips.mixes

    def extract(self, track: Track, shard: Shard, heartbeat: Heartbeat) -> Cut:
        reader, starts_s = ShardReader(track, shard, heartbeat), self.clips.spans[:, 0] / 1000
        first, last = starts_s.searchsorted([shard.start_s, shard.stop_s or np.inf])
        has_more, count = last < len(starts_s), 0
        if first < last:
            blocks = _pcm_blocks(reader.samples(), shard.first_s * SAMPLE_RATE)
            count = self._write(self.clips.spans[first:last].tolist(), blocks)
            while has_more and not reader.next_shard and next(blocks, None):
                pass
        elif has_more:
            reader.index()
        return Cut(reader.end_s, count, reader.next_shard if has_more else None)

    def reduce(self, shards: Iterable[Cut]) -> Cut:
        lengths_s, counts, _ = zip(*shards, strict=True)
        return Cut(max(lengths_s), sum(counts))

    def _write(
        self, spans: list[list[int]], blocks: Iterator[tuple[int, NDArray[np.int16]]]
    ) -> int:
        """Takes no more blocks than the clips need. A clip that the audio ends in is left out."""
        waiting, writing = spans[::-1], list[_ClipFile]()
        try:
            for at, pcm in blocks:
                while waiting and waiting[-1][0] * _SAMPLES_PER_MS < at + len(pcm):
                    writing.append(_ClipFile(self.folder, self.format, *waiting.pop()))
                writing = [clip for clip in writing if not clip.take(at, pcm)]
                if not (waiting or writing):
                    break
        finally:
            for clip in writing:
                clip.close()
        return len(spans) - len(waiting) - len(writing)


def _pcm_blocks(samples: Iterator[Any], at: int) -> Iterator[tuple[int, NDArray[np.int16]]]:
    """Each with the number of its first sample. A rounded time may lie just past the last."""
    for block in samples:
        pcm = np.rint(block * 32768).clip(-32768, 32767).astype(np.int16)
        # Few clips are open at once, since few start within one short block.
        for start in range(0, len(pcm), BLOCK_S * SAMPLE_RATE):
            yield at + start, pcm[start : start + BLOCK_S * SAMPLE_RATE]
        at += len(pcm)
    yield at, np.zeros(_ROUNDING_SAMPLES, np.int16)


class _ClipFile:
    """It has a hidden name until it is whole."""

    def __init__(self, folder: str, format: str, start: int, end: int) -> None:
        self._first, self._last = start * _SAMPLES_PER_MS, end * _SAMPLES_PER_MS
        self._paths = [os.path.join(folder, f"{dot}{start}-{end}") for dot in (".", "")]
        codec, options = _CODECS[format]
        self._file = av.open(self._paths[0], "w", format, options | {"fflags": "+bitexact"})
        self._stream: Any = self._file.add_stream(codec, SAMPLE_RATE, layout="mono", format="s16")

    def take(self, at: int, pcm: NDArray[np.int16]) -> bool:
        """Writes its share of a block, and says whether that finished it."""
        own = pcm[max(self._first - at, 0) : self._last - at]
        frame = av.AudioFrame.from_ndarray(own[None], "s16", "mono")
        frame.sample_rate, frame.pts = SAMPLE_RATE, max(at - self._first, 0)
        try:
            self._file.mux(self._stream.encode(frame))
            if is_whole := at + len(pcm) >= self._last:
                self._file.mux(self._stream.encode())
                self._file.close()
                os.rename(*self._paths)
        except OSError as error:  # no fault of the recording
            folder = os.path.dirname(self._paths[0])
            raise AirsiftError(f"{folder}: cannot be written: {cause_of(error)}.") from None
        return is_whole

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._file.close()


@dataclass(frozen=True)
class ClipJob(Job):
    output: Location
    format: str
    clips: Mapping[str, Clips]
    """Those still to cut, by recording."""

    pack_s = 10.0

    def for_sources(self, sources: Sequence[Source]) -> ClipJob:
        return replace(self, clips={source.name: self.clips[source.name] for source in sources})

    def analysis(self) -> Cutting:
        return Cutting(Clips("", None, np.empty((0, 2), np.int64)), self.format, "")

    def read(
        self,
        decoder: DecoderProcess,
        step: Callable[..., Any],
        source: Source,
        remote: ReadAhead | None,
        *arguments: Any,
    ) -> Any:
        """A decoder has no keys to any store, so it writes to a folder, and this task moves on."""
        clips, output = self.clips[source.name], self.output
        beside = (output / UNFINISHED).path if output.is_local else None
        if beside and not os.path.isdir(beside):
            raise AirsiftError(
                f"{output}: a worker does not see the same folder as the driver. On a cluster, it "
                "must be on S3 or on a file system that all machines share."
            )

        def publish(name: str) -> None:
            start, end = map(int, name.split("-"))
            file, target = os.path.join(folder, name), output / clips.path(start, end, self.format)
            if output.is_local:
                disk.move(file, target.path)
            else:
                target.call(lambda fs, path: fs.put_file(file, path))

        with (
            output.reported("cannot be written"),
            tempfile.TemporaryDirectory(prefix="airsift-", dir=beside) as folder,
        ):
            result = decoder.read(
                step, Cutting(clips, self.format, folder), source, remote, *arguments
            )
            whole = [name for name in os.listdir(folder) if not name.startswith(".")]
            list(map(publish, whole)) if output.is_local else in_parallel(publish, whole)
        return result

    def finish(self, outcomes: Sequence[tuple[Source, Any]]) -> dict[str, str]:
        """Why each that failed did."""
        failed = {}
        for source, outcome in outcomes:
            if isinstance(outcome, RecordingError):
                failed[source.name] = str(outcome)
            elif outcome.finished < len(self.clips[source.name].spans):
                failed[source.name] = (
                    f"its audio ends at {outcome.duration_s:.1f} s, before its labels do"
                )
        return failed
