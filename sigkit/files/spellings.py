"""Recognise channel labels as other tools spell them."""

import re
from collections.abc import Callable, Sequence
from functools import partial

from sigkit import channels

# The letters of a label in the order written: l and r flanks, f(rom), t(o), s(trand).
SUBSTITUTION_ORDERS = (
    "ft",
    "lftr",  # A[C>A]A, A.C.A.A
    "lfrt",  # ACA>A, ICAMS's ACAA
    "ftlr",  # SignatureAnalyzer's CAAA, SomaticSignatures's "CA A.A"
    "ftlfr",  # PCAWG's columns C>A and ACA
    "lfrft",
    "lfrltr",  # ACA>AAA
    "LlftrR",
    "LlfrRt",
    "ftLlfrR",
    "LlfrRLltrR",
)
_TRIED_FIRST = 12  # labels, to rule a spelling out
_STRAND_WORDS = re.compile(r"(UN)?TRANSCRIBED")
_NOT_LETTERS = re.compile(r"[^A-Z]")
_SIGPROFILER_INDEL = re.compile(r"X?(\d)\W(DEL|INS)\W([CTRM])\W(\d)")
_PCAWG_INDEL = re.compile(r"(DEL|INS)\W(C|T|REPEATS|MH)\W(\d)\W+(\d)\W?")
_PATTERNS_INDEL = re.compile(r"(?:([CT])|X?(\d)\W?BP)\W(DEL|INS)[A-Z]+(\WWITH\WMICROHOMOLOGY)?\W(\d)\W?")


def known_labels() -> frozenset[str]:
    return frozenset().union(*(kind.label_set for kind in channels.KINDS.values()))


def standard_labels(written: Sequence[str]) -> list[str | None]:
    """COSMIC's label for each one written, or None, under the spelling that fits the most."""
    known = known_labels()
    best = [label if label in known else None for label in written]
    if None not in best:
        return best
    texts = [label.upper().replace("_", ":") for label in written]
    for spelling in _spellings():
        if known.isdisjoint(map(spelling, texts[:: len(texts) // _TRIED_FIRST + 1])):
            continue
        found = [label if label in known else None for label in map(spelling, texts)]
        if len(set(found) - {None}) > len(set(best) - {None}):
            best = found
    return best


def _spellings() -> list[Callable[[str], str | None]]:
    stranded = [o for order in SUBSTITUTION_ORDERS for o in (order, f"s{order}", f"{order}s")]
    return [*(partial(_substitution, order) for order in stranded), _doublet, _indel]


def _letters(text: str) -> str:
    return _NOT_LETTERS.sub("", _STRAND_WORDS.sub(lambda word: "U" if word[1] else "T", text))


def _substitution(order: str, text: str) -> str | None:
    letters = _letters(text)
    if len(letters) != len(order):
        return None
    parts = dict.fromkeys("sLlrR", "") | dict(zip(order, letters, strict=True))
    if "".join(parts[role] for role in order) != letters:
        return None
    if "l" not in order:
        return "{s}{f}>{t}".format_map(parts)
    return "{s}:{L}{l}[{f}>{t}]{r}{R}".format_map(parts).removeprefix(":")


def _doublet(text: str) -> str | None:
    letters = _letters(text)
    return f"{letters[:2]}>{letters[2:]}"


def _indel(text: str) -> str | None:
    if match := _SIGPROFILER_INDEL.fullmatch(text):
        size, event, unit, count = match.groups()
    elif match := _PCAWG_INDEL.fullmatch(text):
        event, unit, size, count = match.groups()
    elif match := _PATTERNS_INDEL.fullmatch(text):
        base, size, event, homology, count = match.groups()
        size = size or "1"
        unit = base or ("M" if homology else "R")
        if event == "DEL" and not homology:  # MutationalPatterns counts the deleted copy
            count = str(int(count) - 1)
    else:
        return None
    return f"{size}:{event.title()}:{unit[0]}:{count}"
