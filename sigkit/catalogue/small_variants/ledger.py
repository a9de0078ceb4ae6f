"""Account for every record, and notice samples that were called on another genome."""

import numpy as np
import pandas as pd

from sigkit.catalogue.small_variants.placing import Placer
from sigkit.catalogue.tallies import cross_count, drops_in, ledger_of
from sigkit.errors import listed
from sigkit.files.fasta import Genome
from sigkit.files.variants.calls import Calls, Columns, Fate

REASONS = {
    "other_build": "the sample does not match the genome",
    "failed_filter": "FILTER is not PASS, or another value that passes",
    "not_somatic": "the caller marks it germline, LOH, wild type or invalid, or the normal carries it",
    "duplicate": "the sample already has this change",
    "too_few_callers": "fewer callers make it than min_callers=",
    "outside_regions": "outside the regions",
    "unknown_contig": "the genome has no such contig",
    "ref_mismatch": "REF differs from the genome, or lies past the contig's end",
    "complex": "replaces bases with a different number of others",
    "needs_genome": "an indel, which cannot be classified without genome=",
    "no_base_change": "ALT is symbolic, missing, ambiguous or the same as REF",
    "unplaced": "it has no position, or an allele that is not a sequence of bases",
    "not_carried": "the sample's genotype or reads have no ALT allele",
    "no_genotype": "the sample's genotype is missing",
}
_REMEDIES = {
    "failed_filter": " To keep some, name their values with filters=.",
    "not_carried": " To count sites whatever their genotype, pass ignore_genotypes=True.",
    "no_genotype": " To count sites whatever their genotype, pass ignore_genotypes=True.",
}
# On the wrong build about three REFs in four differ; on the right one almost none does.
MISMATCH_SHARE = 0.2
FEWEST_MISMATCHES = 3
NOTABLE_SHARE = 0.01


def record_fates(columns: Columns, fates: np.ndarray, wrong: np.ndarray) -> np.ndarray:
    """The fates of calls, with that of each whole record on its first allele. `wrong` is by sample."""
    fates = np.where(wrong[columns["sample"]], np.int8(Fate.OTHER_BUILD), fates)
    later = np.flatnonzero(~columns["first"])
    opens = np.diff(later, prepend=-2) > 1
    firsts = (later[opens] - 1)[np.cumsum(opens) - 1]
    np.minimum.at(fates, firsts, fates[later])
    return fates


def tally(columns: Columns, fates: np.ndarray, calls: Calls, names: pd.Index) -> pd.DataFrame:
    """The ledger, from the calls' fates and the records that have no call."""
    counts = cross_count(columns["sample"][columns["first"]], len(names), fates[columns["first"]], len(Fate))
    for (sample, fate), count in calls.absent.items():
        counts[sample, fate] += count
    return ledger_of(counts, names, [fate.name.lower() for fate in Fate if fate != Fate.COUNTED])


def on_another_build(checked: np.ndarray, mismatched: np.ndarray) -> np.ndarray:
    """Which samples do not fit the genome. Those too small to tell alone are judged together."""

    def is_wrong(total: np.ndarray, bad: np.ndarray) -> np.ndarray:
        return (bad >= FEWEST_MISMATCHES) & (bad > MISMATCH_SHARE * total)

    wrong = is_wrong(checked, mismatched)
    if is_wrong(checked[~wrong].sum(), mismatched[~wrong].sum()):
        wrong |= mismatched > MISMATCH_SHARE * checked
    return wrong


def build_evidence(calls: Calls, placer: Placer, samples: pd.Index, wrong: np.ndarray, genome: Genome) -> str:
    """Name the samples that do not fit the genome, with their counts and the build that their files claim."""
    shown = []
    for index in np.flatnonzero(wrong)[np.argsort(-placer.mismatched[wrong], kind="stable")][:5]:
        claimed = calls.builds[index] - {genome.build}
        claim = f", and its file says {' or '.join(sorted(claimed))}" if claimed else ""
        counts = f"{placer.mismatched[index]:,} of {placer.checked[index]:,} REF alleles differ"
        shown.append(f"{samples[index]!r} ({counts}{claim})")
    name = f"{genome.path.name} ({genome.build})" if genome.build else genome.path.name
    more = ", ..." if wrong.sum() > len(shown) else ""
    return f"{wrong.sum():,} of {len(wrong):,} samples look like another build than {name}: {', '.join(shown)}{more}."


def alerts(ledger: pd.DataFrame, dropped: pd.DataFrame, joint: set[str]) -> list[str]:
    """Sentences on the losses that the user is unlikely to have meant."""
    totals = ledger.sum()
    found = []
    if not totals["counted"]:
        found.append(explain_empty(ledger))
    found += _heavy_losses(ledger, joint)
    if totals["unknown_contig"] > NOTABLE_SHARE * totals["counted"]:
        contigs = dropped["chrom"][dropped["reason"] == "unknown_contig"].unique()
        found.append(f"{totals['unknown_contig']:,} records lie on contigs that the genome lacks: {listed(contigs)}.")
    if totals["ref_mismatch"] > NOTABLE_SHARE * totals["counted"]:
        found.append(f"{totals['ref_mismatch']:,} records were dropped because their REF differs from the genome.")
    return found


def _heavy_losses(ledger: pd.DataFrame, joint: set[str]) -> list[str]:
    """A sentence for each reason that cost samples most of their records.

    A repeat is no loss, and nor is another tumour's call in a `joint` file, unless there is nothing else.
    """
    losses = ledger[list(REASONS)].drop(columns=["duplicate", "other_build"])
    losses.loc[ledger.index.isin(joint) & (ledger["counted"] > 0), ["not_carried", "no_genotype"]] = 0
    losers = losses[losses.sum(axis=1) > ledger["counted"]]
    found = []
    for reason, group in ledger.loc[losers.index].groupby(losers.idxmax(axis=1)):
        worst = group.loc[(group["counted"] / group["records"]).nsmallest(5).index]
        shown = [f"{name!r} ({row['counted']:,} of {row['records']:,} counted)" for name, row in worst.iterrows()]
        more = f" and {len(group) - len(worst):,} more" if len(group) > len(worst) else ""
        found.append(
            f"Most records of {', '.join(shown)}{more} were dropped, mainly as {reason}: {REASONS[str(reason)]}."
            + _REMEDIES.get(str(reason), "")
        )
    return found


def without_context(table: pd.DataFrame) -> list[str]:
    """A sentence on substitutions that the ledger counts, and SBS96 cannot."""
    lacking = (table["SBS6"].notna() & table["SBS96"].isna()).sum() if "SBS96" in table else 0
    return [f"{lacking:,} substitutions count in SBS6 only, as a base beside them is unknown."] if lacking else []


def explain_empty(ledger: pd.DataFrame) -> str:
    reasons = f"dropped {describe_drops(ledger)}" if ledger["records"].any() else "the files hold no records"
    return f"No mutation was counted; {reasons}."


def describe_drops(ledger: pd.DataFrame) -> str:
    """The cohort's dropped records by reason, as part of a sentence."""
    return drops_in(ledger, REASONS)
