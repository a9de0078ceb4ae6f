"""Which alleles each sample of a VCF carries."""

import numpy as np

from sigkit.solvers.jit import kernel

COLON, DOT, SLASH, BAR, ZERO, NINE = b":./|09"
NO_FIELD = -1


@kernel
def carried_alleles(
    data: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    first_slot: int,
    fields: np.ndarray,
    allele_counts: np.ndarray,
    found: np.ndarray,
    absent: np.ndarray,
) -> tuple[int, int, int]:
    """Parse the genotypes in the slots from `first_slot` on, one for each row of `absent`.

    `fields` is the place of GT in each row's FORMAT; with NO_FIELD every allele is carried.
    Fills `found` with the row, sample and ALT index of each distinct allele carried, and counts
    in `absent` each sample's reference and missing genotypes. Returns the number found, and the
    row and sample of the first malformed genotype (-1 if none).
    """
    count = 0
    for row in range(len(starts)):
        for sample in range(len(absent)):
            first = count
            if fields[row] == NO_FIELD:
                for allele in range(allele_counts[row]):
                    found[0, count], found[1, count], found[2, count] = row, sample, allele
                    count += 1
                continue
            at, end = starts[row, first_slot + sample], ends[row, first_slot + sample]
            if at == end:
                return count, row, sample
            skip = fields[row]
            while skip and at < end:
                skip -= data[at] == COLON
                at += 1
            if at < end and (data[at] == SLASH or data[at] == BAR):  # VCF 4.4's leading phase
                at += 1
            called = False
            while at < end:
                if data[at] == DOT:
                    at += 1
                else:
                    allele = 0
                    begun = at
                    while at < end and ZERO <= data[at] <= NINE and allele <= allele_counts[row]:
                        allele = 10 * allele + int(data[at]) - ZERO
                        at += 1
                    if at == begun or allele > allele_counts[row]:
                        return count, row, sample
                    called = True
                    is_new = allele > 0
                    for earlier in range(first, count):
                        is_new &= found[2, earlier] != allele - 1
                    if is_new:
                        found[0, count], found[1, count], found[2, count] = row, sample, allele - 1
                        count += 1
                if at == end or data[at] == COLON:
                    break
                if (data[at] != SLASH and data[at] != BAR) or at + 1 == end:
                    return count, row, sample
                at += 1
            if count == first:
                absent[sample, 0 if called else 1] += 1
    return count, -1, -1
