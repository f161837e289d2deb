"""Text for a terminal."""


def printable(text: str) -> str:
    """A user's text for a terminal, which would obey control characters."""
    return "".join(x if x.isprintable() else ascii(x)[1:-1] for x in text)
