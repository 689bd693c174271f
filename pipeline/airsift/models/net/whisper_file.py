"""Finds the weights of Whisper (OpenAI, MIT licence), which are not part of airsift."""

import hashlib
import os
from importlib.util import find_spec
from pathlib import Path

from airsift.errors import UsageError

REPOSITORY, FILE = "openai/whisper-base", "model.safetensors"
SHA256 = "07cadb9f25677c8d50df603e66a98fbd842cce45047139baeb16e6219a1e807b"
FOLDER_VARIABLE = "AIRSIFT_WHISPER_DIR"

_BY_HAND = f"Put {FILE} of {REPOSITORY} in a folder, and name that in {FOLDER_VARIABLE}."


def whisper_file() -> Path:
    """From the user's folder if one is named, or else from Hugging Face, once per machine."""
    folder = os.environ.get(FOLDER_VARIABLE)
    if not (find_spec("safetensors") and (folder or find_spec("huggingface_hub"))):
        raise UsageError("`large` needs an extra. In airsift's clone: pip install '.[large]'")
    path = Path(folder).expanduser() / FILE if folder else _downloaded()
    try:
        with open(path, "rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise UsageError(f"{path}: cannot be read ({error.strerror}). {_BY_HAND}") from None
    if digest != SHA256:
        raise UsageError(
            f"{path}: not the weights that `large` was trained on, whose SHA-256 is {SHA256}. "
            f"Delete it, and download {FILE} of {REPOSITORY} again."
        )
    return path


def _downloaded() -> Path:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # read on import
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(REPOSITORY, FILE), str):
        return Path(cached)
    try:
        return Path(hf_hub_download(REPOSITORY, FILE, token=False))
    except Exception as error:  # its own classes, its HTTP client's, and the file system's
        raise UsageError(
            f"`large` could not download {REPOSITORY} from huggingface.co "
            f"({type(error).__name__}). {_BY_HAND}"
        ) from error
