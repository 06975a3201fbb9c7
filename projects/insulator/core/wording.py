"""Counts in words, and short names for values."""

import hashlib
from collections import Counter
from collections.abc import Iterable


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def tally(causes: Iterable[str], noun: str, what: str) -> str:
    """As in "2 strings not examined: discs too small"."""
    return "; ".join(f"{count(n, noun)} {what}: {cause}" for cause, n in sorted(Counter(causes).items()))


def short_hash(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]
