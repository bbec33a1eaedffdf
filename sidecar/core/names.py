"""Names that clients choose, made fit to keep."""

from hashlib import blake2b

MAX_NAME = 200


def bounded_name(name: str) -> str:
    """Valid Unicode of bounded length. Names that differ stay different."""
    if len(name) <= MAX_NAME and name.isascii():
        return name
    encoded = name.encode(errors="backslashreplace")
    text = encoded.decode()
    if len(text) <= MAX_NAME:
        return text
    return f"{text[: MAX_NAME - 17]}~{blake2b(encoded, digest_size=8).hexdigest()}"
