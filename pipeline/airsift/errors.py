"""The exceptions that airsift raises on purpose. Each message says what, where and what to do."""

from airsift.storage.redaction import without_secrets


class AirsiftError(Exception):
    """Root of all airsift errors. Raised as itself, it means the job could not finish."""

    def __init__(self, message: str = "") -> None:
        super().__init__(without_secrets(message))


class UsageError(AirsiftError):
    """The call was wrong: an option, a location, or the content of a table or model file."""


class RecordingError(AirsiftError):
    """One recording cannot be labelled, and will fail the same way until the file changes."""


class TransientError(RecordingError):
    """One recording could not be read this time; the next run tries it again."""

    @classmethod
    def unreadable(cls, cause: object) -> TransientError:
        return cls(f"it cannot be read: {cause}")


class InternalError(TransientError):
    """airsift itself failed on one recording."""


class StoppedError(AirsiftError):
    """The job was told to stop."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C or SIGTERM stopped the job. What it had finished is kept."""

    def __init__(self, signal_number: int) -> None:
        super().__init__(signal_number)
        self.signal_number = signal_number
