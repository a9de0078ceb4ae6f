"""sigkit's errors, and the checks that most functions share."""

import math
from collections.abc import Collection, Iterable
from itertools import islice
from numbers import Integral, Real


class InputError(ValueError):
    """Input that sigkit cannot use. The message names the place and the remedy."""


class StageError(Exception):
    """A notebook that the command line ran did not finish. The message is for the user."""


def listed(values: Iterable[object], most: int = 5) -> str:
    """Quote the first few values, for a message."""
    first = list(islice(values, most + 1))
    return ", ".join(repr(str(value)) for value in first[:most]) + (", ..." if len(first) > most else "")


def counted(number: float, noun: str) -> str:
    """Such as "1 sample" and "1,200 samples"."""
    return f"{number:,.0f} {noun}{'' if round(number) == 1 else 's'}"


def and_more(name: object, count: int) -> str:
    """Such as "a.vcf and 2 more", for `count` things of which one is named."""
    return f"{name} and {count - 1:,} more" if count > 1 else str(name)


def as_list(names: str | Iterable[str] | None) -> list[str]:
    """An option that takes one name, several or none."""
    if names is None:
        return []
    return [names] if isinstance(names, str) else list(names)


def choose(what: str, value: object, allowed: Collection[str]) -> str:
    """Return the allowed name that `value` spells, in any letter case."""
    for name in allowed:
        if name.lower() == str(value).strip().lower():
            return name
    raise InputError(f"Unknown {what} {value!r}. Choose one of: {', '.join(allowed)}.")


def whole_number(what: str, value: object, least: int = 1) -> int:
    """Return `value` as an integer of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral | float) or value % 1 or int(value) < least:
        raise InputError(f"{what} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def number_between(what: str, value: object, low: float, high: float = math.inf) -> float:
    """Return `value` as a finite number from `low` to `high`, ends included."""
    if not isinstance(value, Real) or not math.isfinite(value) or not low <= float(value) <= high:
        span = f"of at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
        raise InputError(f"{what} must be a number {span}, not {value!r}.")
    return float(value)


def yes_or_no(what: str, value: object) -> bool:
    """Return `value` as a flag. Text such as "false" is refused, as Python would take it for true."""
    if isinstance(value, str) or value not in (True, False):
        raise InputError(f"{what} must be True or False, not {value!r}.")
    return bool(value)
