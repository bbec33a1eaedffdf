"""Showing text that others wrote."""

import re

# C0 and C1 controls, line separators, direction overrides, and surrogates, which cannot be encoded.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Escape whatever a terminal would act on, line breaks included. For rich, wrap the result in `Text`."""
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
