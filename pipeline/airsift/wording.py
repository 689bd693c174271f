"""What messages have in common."""


def counted(count: int) -> str:
    return f"{count:,} recording{'s' * (count != 1)}"


def for_terminal(name: str) -> str:
    """A file's name must not steer it."""
    return name if name.isprintable() else repr(name)
