"""What messages have in common."""


def counted(count: int, noun: str = "recording") -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def for_terminal(name: str) -> str:
    """A file's name must not steer it."""
    return name if name.isprintable() else repr(name)
