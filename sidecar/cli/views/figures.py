"""Figures as people read them."""


def usd(value: float | None) -> str:
    if value is None:
        return "unpriced"
    if 0 < value < 0.00005:
        return "<$0.0001"
    return f"${value:,.4f}" if 0 < value < 0.1 else f"${value:,.2f}"


def exact_usd(value: float) -> str:
    """For amounts that are compared, and would look equal in cents."""
    whole, _, fraction = f"{value:,.9f}".partition(".")
    return f"${whole}.{fraction.rstrip('0'):0<2}"


def tokens(count: float) -> str:
    for suffix in ("", "k", "M"):
        if count < 999.5:
            return f"{count:.3g}{suffix}"
        count /= 1000
    return f"{count:,.1f}B"


def share(part: float, whole: float) -> str:
    return f"{part / whole:.0%}" if whole else "-"


def duration(seconds: float) -> str:
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 90:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.0f} min" if seconds < 90 * 60 else f"{seconds / 3600:.1f} h"


def plural(count: int, noun: str, nouns: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else nouns or noun + 's'}"


def words(identifier: str) -> str:
    return identifier.replace("_", " ")
