"""Opening a media file, so that FFmpeg can reach nothing but that file."""

import warnings
from typing import BinaryIO, NamedTuple, cast

import av
from av.container import InputContainer

from airsift.audio.elementary import Frames, after_tags, find_frames, mp3_header
from airsift.audio.icy import IcyView, without_titles
from airsift.audio.signatures import SIGNATURES, Stated, format_at, ogg_pages, stated_in
from airsift.audio.view import View
from airsift.audio.wav import WavHeader, read_wav_header
from airsift.errors import RecordingError

HEADERLESS_FORMATS = {".al": "alaw", ".alaw": "alaw", ".ul": "mulaw", ".ulaw": "mulaw"}
HEADERLESS_FORMATS |= {".gsm": "gsm", ".g722": "g722", ".sln": "sln"}
"""Only these are known by their names. Every other format is known by its content."""

BROADCAST_STREAMS = ("mpegts", "mpeg")

_OPTIONS = {
    "protocol_whitelist": "none",  # playlists and concat lists can open nothing
    "resync_size": str(2**31 - 1),  # MPEG-TS: look past any length of damage
    "merge_pmt_versions": "1",  # MPEG-TS: follow a track to its new PID
}
_TELEPHONE = {"sample_rate": "8000"}
_LIST_STARTS = (b"#extm3u", b"ffconcat", b"[playlist]", b"v=0")
_HEAD_BYTES = 70_000
"""More than a web stream has between two title blocks."""
_MOST_JUNK_BYTES = 4 << 20


class Opened(NamedTuple):
    container: InputContainer
    view: View
    wav: WavHeader | None
    stated: Stated


def open_container(view: View, *, suffix: str) -> Opened:
    """The file that starts the view. Its demuxer stops where another of its format starts."""
    if not view.size:
        raise RecordingError("the file is empty")
    forced = HEADERLESS_FORMATS.get(suffix.lower())
    start = 0 if forced else after_tags(view, 0)
    reply, view = view.peek(0, min(start, 4096)), View(view.file, view.start + start, view.end)
    head = view.peek(0, _HEAD_BYTES)
    if head[:16].lower().startswith(_LIST_STARTS):
        raise RecordingError("it is a list of other files, not audio")
    name, wav = format_at(head), read_wav_header(view)
    if name or wav:
        stated = Stated(wav.size) if wav else stated_in(view, head)
        if name and not stated.fills(view):
            others = (at for at, starts, *_ in ogg_pages(head) if name == "ogg" and not starts)
            view.stop_at(SIGNATURES[name], after=next(others, 1))
        options = wav.demuxer_options(head) if wav else {}
        return Opened(_open(view, None, options, hides_size=name == "ogg"), view, wav, stated)
    if forced:
        return Opened(
            _open(view, forced, {} if forced == "g722" else _TELEPHONE), view, None, Stated()
        )
    return _open_unsigned(view, head, reply)


def _open_unsigned(view: View, head: bytes, reply: bytes) -> Opened:
    """Bare frames, or whatever else FFmpeg knows. Its probe gives up on frames among junk."""
    seconds, size = mp3_header(head) or (0, 0)
    if 0 < size < view.size and mp3_header(view.peek(after_tags(view, size), 64)):
        view.end, head = view.start + size, head[:size]  # another file was appended
    frames = find_frames(head[:8192], head)
    if frames and frames.end >= len(head) - 8:
        container = _open(view, frames.container)
    elif titleless := without_titles(view, reply):
        view, head = titleless, titleless.peek(0, _HEAD_BYTES)
        frames = find_frames(head, head)
        container = _open(view, frames and frames.container, hides_size=True)
    else:
        try:
            container = _open(view, None)
        except RecordingError:
            if not (frames := frames or _frames_after_junk(view)):
                raise
            container = _open(view, frames.container)
        if format_of(container) == "mp3":
            frames = frames or _frames_after_junk(view)
    is_late = frames and frames.start and not isinstance(view, IcyView)
    if frames and is_late and mp3_header(view.peek(frames.start, 64)):
        container.close()  # a header starts the file, so what came before was no part of it
        return open_container(View(view.file, view.start + frames.start, view.end), suffix="")
    return Opened(container, view, None, Stated(seconds=seconds or None))


def _frames_after_junk(view: View) -> Frames | None:
    head = view.peek(0, _MOST_JUNK_BYTES)
    return find_frames(head, head)


def format_of(container: InputContainer) -> str:
    return container.format.name.split(",")[0]


def _open(
    view: View, forced: str | None, options: dict[str, str] | None = None, hides_size: bool = False
) -> InputContainer:
    options = _OPTIONS | (options or {})
    if forced == "aac":  # its parser loses count of bytes at damage
        options["fflags"] = "+noparse"
    view.seek(0)
    view.hides_size = hides_size
    try:
        with warnings.catch_warnings():
            # The format is known only once the file is open, so every format's options are given.
            warnings.filterwarnings("ignore", "The demuxer did not use these options")
            file = cast(BinaryIO, view)
            container = av.open(file, "r", forced, container_options=options)
    except av.FFmpegError as error:
        cause = f"it is not audio or video, or its header is damaged ({error.strerror})"
        raise RecordingError(cause) from None
    view.hides_size = False
    if not forced and format_of(container) == "aac":
        container.close()
        return _open(view, "aac")
    return container
