"""Read pmsignature's MFVF, whose rows give a mutation's context and no position."""

import numpy as np

from sigkit.channels import SUBSTITUTIONS
from sigkit.files.text.header import Layout, Rows, UnknownFormat
from sigkit.files.text.tokeniser import Cells
from sigkit.files.variants.calls import Calls, intern

NO_CONTIG = ""
_BASES = np.frombuffer(b"ACGT", np.uint8)
_MAX_INDEXED_FLANKS = 5


def roles(cells: list[str], separator: str) -> dict[str, int] | None:
    """The columns of a line that is a sample and then features, or a sample and one index."""
    features = cells[1:]
    is_index = len(features) == 1 and features[0].isdecimal() and separator == "\t"
    is_listed = len(features) >= 3 and features[0] in set("123456") and set(features[1:]) <= set("1234")
    if not (is_index or is_listed):
        return None
    return {"sample": 0} | {f"feature {column}": column for column in range(1, len(cells))}


def check_form(layout: Layout, is_optional: bool) -> None:
    """Any table of small numbers has the form of MFVF, so one found in a folder must be named as such."""
    has_title = any(line.strip() and line[:1] != b"#" for line in layout.preamble.splitlines())
    if has_title or (is_optional and "mfvf" not in layout.source.name.lower()):
        raise UnknownFormat(f"{layout.source.name} is a table of numbers, not of variants.")


def read_mfvf(layout: Layout, calls: Calls) -> None:
    """Add each row as a substitution with its context, and its strand if it has one."""
    layout.header = list(layout.roles)
    rows = Rows(layout)
    samples, parts = [], []
    for cells in rows:
        codes, names = rows.texts(cells, "sample")
        samples.append(calls.sample_codes(names)[codes])
        parts.append(_features(rows, cells))
    features = np.concatenate(parts, axis=1)
    if len(features) == 1:
        features = _unpack(features[0])
        calls.notes.append(
            f"{layout.source.name} does not state its alphabet: from its largest index it was "
            f"read as {(len(features) - 1) // 2} flanking bases a side, "
            f"{'without' if len(features) % 2 else 'with'} strand."
        )
    _add(calls, np.concatenate(samples), features)


def _features(rows: Rows, cells: Cells) -> np.ndarray:
    """Features x rows, counted from 0."""
    count = len(rows.slots) - 1
    flanks, strands = divmod(count - 1, 2)
    sizes = [6] + [4] * 2 * flanks + [2] * strands if count > 1 else [_index_size(_MAX_INDEXED_FLANKS)]
    features = np.array([cells.integers(slot) for slot in range(1, count + 1)]) - 1
    for slot, size in enumerate(sizes, 1):
        faulty = (features[slot - 1] < 0) | (features[slot - 1] >= size)
        if faulty.any():
            row = int(np.argmax(faulty))
            problem = f"feature {slot} is {cells.text(row, slot)[:40]!r}, not 1 to {size}."
            raise rows.error(cells, row, problem)
    return features


def _index_size(flanks: int) -> int:
    return 2 * len(SUBSTITUTIONS) * 16**flanks


def _unpack(index: np.ndarray) -> np.ndarray:
    """An index runs through strand, substitution, then flanks from the inside out, left first."""
    flanks = next(n for n in range(1, _MAX_INDEXED_FLANKS + 1) if index.max() < _index_size(n))
    strand, substitution, *sides = np.unravel_index(index, (2, 6) + (4,) * 2 * flanks)
    features = [substitution, *sides[-2::-2], *sides[1::2]]
    return np.array([*features, strand] if strand.any() else features)


def _add(calls: Calls, samples: np.ndarray, features: np.ndarray) -> None:
    flanks = (len(features) - 1) // 2
    count = len(samples)
    text = np.full((count, 2 * flanks + 2), ord("N"), np.uint8)
    text[:, :flanks] = _BASES[features[1 : flanks + 1].T]
    text[:, flanks] = np.where(features[0] < 3, ord("C"), ord("T"))
    text[:, flanks + 1 : -1] = _BASES[features[flanks + 1 : 2 * flanks + 1].T]
    alleles = calls.allele_spans([tuple(change.encode().split(b">")) for change in SUBSTITUTIONS], 0)[0]
    calls.add(
        sample=samples,
        contig=intern(calls.contigs, [NO_CONTIG]).repeat(count),
        pos=np.zeros(count),
        allele=alleles[features[0]],
        fate=np.zeros(count),
        first=np.ones(count),
        site=len(calls.contexts) + flanks + text.shape[1] * np.arange(count),
        strand=np.empty(0) if len(features) % 2 else 1 - features[-1],
    )
    calls.contexts += text.tobytes()
