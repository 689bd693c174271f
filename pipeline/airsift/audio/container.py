"""Opening a media file, so that FFmpeg can reach nothing but that file."""

import warnings
from typing import Any, BinaryIO

import av
from av.container import InputContainer

from airsift.audio.wav import WavHeader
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
# Tags may be in any encoding. PyAV 19 allows for that itself, and Python 3.11 only has PyAV 18.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__ < "19" else {}
_TELEPHONE = {"sample_rate": "8000"}
_LIST_STARTS = (b"#extm3u", b"ffconcat", b"[playlist]", b"v=0")


def open_container(
    file: BinaryIO, *, suffix: str, wav: WavHeader | None, skip_bytes: int = 0
) -> InputContainer:
    file.seek(0)
    head = file.read(16)
    if not head:
        raise RecordingError("the file is empty")
    if head.lower().startswith(_LIST_STARTS):
        raise RecordingError("it is a list of other files, not audio")
    options = _OPTIONS | {"skip_initial_bytes": str(skip_bytes)}
    if wav and wav.audio_goes_on:
        options["ignore_length"] = "1"
    forced = None if wav else HEADERLESS_FORMATS.get(suffix.lower())
    if forced and forced != "g722":
        options |= _TELEPHONE
    container = _open(file, forced, options)
    if format_of(container) == "aac":  # its parser loses count of bytes at damage
        container.close()
        container = _open(file, forced, options | {"fflags": "+noparse"})
    return container


def format_of(container: InputContainer) -> str:
    return container.format.name.split(",")[0]


def _open(file: BinaryIO, forced: str | None, options: dict[str, str]) -> InputContainer:
    file.seek(0)
    try:
        with warnings.catch_warnings():
            # The format is known only once the file is open, so every format's options are given.
            warnings.filterwarnings("ignore", "The demuxer did not use these options")
            return av.open(file, "r", forced, container_options=options, **_ANY_TAGS)
    except av.FFmpegError as error:
        cause = f"it is not audio or video, or its header is damaged ({error.strerror})"
        raise RecordingError(cause) from None
