"""What variant callers say of a call outside FILTER and GT: that it is germline, or that one of several ALTs failed."""

import re

import numpy as np

from sigkit.files.cells import Cells, as_array

# VarScan 2's SS (0 reference, 1 germline, 3 LOH), and VarDict's STATUS.
_DECLARES_STATUS = re.compile(rb"##source=VarScan|##INFO=<ID=(SS|STATUS),[^\n]*(?i:somatic|germline)")
_INHERITED = re.compile(rb"[\t;](SS=[013]|STATUS=(Germline|StrongLOH|LikelyLOH|AFDiff))[;\s]")
_INHERITED_CODES = np.frombuffer(b"013", np.uint8)
_STRELKA_GENOTYPE = re.compile(r"SGT=[ACGT]+->([ACGT]+)")
_MUTECT_FILTERS = re.compile(r"AS_FilterStatus=([^;]+)")


def has_status_in_info(header: bytes) -> bool:
    return bool(_DECLARES_STATUS.search(header))


def is_unfiltered(header: bytes) -> bool:
    """Whether these are Mutect2's candidates, whose FILTER is '.' until FilterMutectCalls has run."""
    return b"##filtering_status=Warning: unfiltered" in header and b"##source=FilterMutectCalls" not in header


def inherited_by_info(cells: Cells, slot: int) -> np.ndarray:
    """For each row, whether INFO says that the call is not somatic."""
    found = np.array([match.start(1) for match in _INHERITED.finditer(cells.data)], np.int64)
    return np.searchsorted(found, cells.ends[:, slot]) > np.searchsorted(found, cells.starts[:, slot])


def inherited_by_format(cells: Cells, rows: np.ndarray, slots: np.ndarray, places: np.ndarray) -> np.ndarray:
    """For each of these sample cells, whether its SS says so, as in SomaticSniper and TCGA's VCF.

    `places` is where SS lies in each one's FORMAT, or -1.
    """
    data, starts = as_array(cells.data), cells.starts[rows, slots]
    colons = np.append(np.flatnonzero(data == ord(":")), len(data))
    at = np.where(places > 0, colons.take(np.searchsorted(colons, starts) + places - 1, mode="clip") + 1, starts)
    return (places >= 0) & (at < cells.ends[rows, slots]) & np.isin(data.take(at, mode="clip"), _INHERITED_CODES)


def judges_alleles(data: bytes) -> bool:
    return b"SGT=" in data or b"AS_FilterStatus=" in data


def is_only_seen(info: str, alt: str) -> bool:
    """Strelka lists every base seen as an ALT, and gives the tumour's genotype in INFO."""
    genotype = _STRELKA_GENOTYPE.search(info)
    return genotype is not None and alt not in genotype[1]


def has_failed_alone(info: str, index: int, count: int) -> bool:
    """Mutect2 passes a record if any of its `count` ALTs passes, and gives each one's filters in INFO."""
    filters = match[1].split("|") if (match := _MUTECT_FILTERS.search(info)) else []
    return len(filters) == count and filters[index] not in ("SITE", "PASS", ".")
