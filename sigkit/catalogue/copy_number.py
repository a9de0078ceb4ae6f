"""Allele-specific copy number, as CN48 and as scar scores."""

from dataclasses import replace
from typing import ClassVar

import numpy as np
import pandas as pd

from sigkit import channels
from sigkit.catalogue import scars
from sigkit.catalogue.large_variants import LargeVariants, joined, paths_of, sources_of
from sigkit.errors import InputError, listed
from sigkit.files.builds import HUMAN_BUILDS, build_name, human_lengths
from sigkit.files.segments import SEGMENT_TABLE, segment_columns
from sigkit.files.text.bundles import read_tables
from sigkit.files.text.discovery import Files, Source
from sigkit.files.variants.survey import COPY_NUMBER

_MOST_COPIES = (1, 2, 4, 8)  # of each class but the last
_LONGEST = (100_000, 1_000_000, 10_000_000, 40_000_000)
_FEWEST_NUMBERED = 20  # rows, each with another ID, that show it to name no sample
_MOST_OVERLAP = 0.1  # of a sample's bases; callers' own segments overlap by a little at most


class Segments(LargeVariants):
    """What `read_segments` found.

    Attributes
    ----------
    table : DataFrame
        A row for each state of a segment: sample, chrom, start and end (as written), the ``major`` and ``minor``
        copies, ``subclonal`` (the rarer of Battenberg's two states), ``build`` (empty if unknown) and CN48.
    ledger, dropped : DataFrame
        Each sample's records by what became of them; the file, line and reason of each one not counted.
    """

    KIND = "CN48"
    REASONS: ClassVar = {
        "no_copy_number": "the copies of an allele are missing",
        "reversed": "the segment ends before it starts",
        "duplicate": "the sample already has this segment",
    }

    def catalogue(self, kind: str = "CN48", *, subclones: bool = True) -> pd.DataFrame:
        """Count each sample's segments by copies, heterozygosity and length (Steele et al. 2022, Nature 606:984).

        Parameters
        ----------
        kind : {"CN48"}
        subclones : bool
            Count both states of a subclonal Battenberg segment, as SigProfiler does, or only the commoner.

        Returns
        -------
        DataFrame
            48 channels x samples, in segments.
        """
        chosen = self if subclones else replace(self, table=self.table[~self.table["subclonal"]])
        return LargeVariants.catalogue(chosen, kind)

    def scars(self, build: str | None = None) -> pd.DataFrame:
        """The scars of homologous recombination deficiency, by the rules of scarHRD (Sztupinszki et al. 2018).

        Parameters
        ----------
        build : {"GRCh37", "GRCh38"}, optional
            Where the centromeres lie. By default, the build that was given or found on reading.

        Returns
        -------
        DataFrame
            A row a sample: counts of long losses of heterozygosity (``LOH``), telomeric allelic imbalances
            (``TAI``) and large-scale transitions (``LST``), and their sum, ``HRD_score``. Samples with no segment
            on an autosome are left out.
        """
        table = self.table[~self.table["subclonal"]]
        if build:
            table = table.assign(build=build_name(build))
        unknown = table.loc[~table["build"].isin(scars.CENTROMERES), "sample"].unique()
        if len(unknown):
            raise InputError(f"Scar scores need the build of {listed(unknown)}. Give build='GRCh37' or 'GRCh38'.")
        return scars.scar_scores(table)


def read_segments(source: Files, *, build: str | None = None) -> Segments:
    """Read allele-specific copy number.

    The columns of ASCAT, ascatNgs, Battenberg, FACETS, Sequenza, PURPLE, PCAWG, CNVkit, TITAN, ABSOLUTE and the GDC
    are recognised. Each allele's copies are rounded to the nearest whole number. Neighbours are never merged.

    Parameters
    ----------
    source : path, folder, glob, list of those, or DataFrame
        A table with no sample column is one sample, named after the file.
    build : str, optional
        By default from a ``build`` column, or from segments that reach past the other build's chromosome ends.

    Returns
    -------
    Segments

    Examples
    --------
    >>> rows = {"chr": [1, 2], "start": [1, 1], "end": [249e6, 30e6], "nMajor": [2, 2], "nMinor": [1, 0]}
    >>> counts = read_segments(pd.DataFrame(rows)).catalogue("CN48")["sample"]
    >>> list(counts.index[counts > 0])
    ['2:LOH:10Mb-40Mb', '3-4:het:>40Mb']
    """
    sources, alerts = sources_of(source, COPY_NUMBER)
    return segments_in(sources, build).warn(alerts)


def segments_in(sources: list[Source], build: str | None = None) -> Segments:
    tables = list(read_tables(sources, SEGMENT_TABLE, segment_columns))
    for source, header, columns in tables:
        if "id" in map(str.lower, header) and len(set(columns["sample"])) == len(columns["sample"]) >= _FEWEST_NUMBERED:
            raise InputError(
                f"{source.name} gives each segment a sample of its own: {listed(columns['sample'], 3)}. "
                "If that column names the segments, remove it."
            )
    records = _in_order(joined(tables))
    records["reason"] = _reasons(records)
    ledger, dropped = Segments.account(records)
    counted = records[records["reason"] == ""] if len(dropped) else records
    _refuse_overlaps(counted, sources)
    builds, notes = _builds(counted, build and build_name(build))
    table = _states(counted.assign(build=builds))
    known = table["build"].unique()
    provenance = {"build": known[0]} if len(known) == 1 and known[0] else {}
    if subclonal := table["subclonal"].sum():
        notes.append(f"{subclonal:,} segments have a second, subclonal state, which counts too.")
    return Segments(table, ledger, dropped, notes, provenance, paths_of(sources))


def _in_order(records: pd.DataFrame) -> pd.DataFrame:
    places = _chromosomes(records) << 31 | records["start"].to_numpy()
    order = np.argsort(places, kind="stable")
    if (np.diff(places[order]) == 0).any():  # seldom so, and the full sort is several times slower
        order = np.lexsort([records["minor"], records["major"], records["end"], places])
    return records.take(order)


def _chromosomes(records: pd.DataFrame) -> np.ndarray:
    """A number for each chromosome of each sample."""
    chrom = records["chrom"].cat
    return records["sample"].cat.codes.to_numpy(np.int64) * len(chrom.categories) + chrom.codes.to_numpy()


def _follows_same_chromosome(records: pd.DataFrame) -> np.ndarray:
    return np.diff(_chromosomes(records), prepend=-1) == 0


def _reasons(records: pd.DataFrame) -> pd.Categorical:
    repeated = _follows_same_chromosome(records)
    for name in ("start", "end", "major", "minor"):
        values = records[name].to_numpy()
        repeated[1:] &= values[1:] == values[:-1]
    faults = [records["major"].isna(), records["end"] < records["start"], repeated]
    return pd.Categorical.from_codes(np.select(faults, [1, 2, 3], 0), ["", *Segments.REASONS])


def _refuse_overlaps(records: pd.DataFrame, sources: list[Source]) -> None:
    """Two callers' profiles of one tumour, or two tumours under one name, must not be added up."""
    starts = records["start"].to_numpy()
    ends = records["end"].to_numpy()
    samples = records["sample"].cat.codes.to_numpy()
    overlaps = (np.minimum(ends, np.roll(ends, 1)) - starts).clip(0) * _follows_same_chromosome(records)
    pooled = np.bincount(samples, overlaps) > _MOST_OVERLAP * np.bincount(samples, ends - starts)
    if pooled.any():
        row = int(np.argmax(overlaps * pooled[samples]))
        earlier = records.iloc[row - 1]
        later = records.iloc[row]
        raise sources[records["file"].cat.codes.iloc[row]].error(
            later["line"],
            f"this segment of {later['sample']!r} overlaps that in line {earlier['line']} of {earlier['file']}. "
            "Give one profile for each sample, and a column called sample in a table of several.",
        )


def _builds(records: pd.DataFrame, given: str | None) -> tuple[pd.Categorical, list[str]]:
    """Each row's build. A sample that fits both human builds takes that of the others, if they agree."""
    samples = records["sample"].cat.codes.to_numpy()
    names = records["sample"].cat.categories
    past = {}  # for each sample, whether a segment reaches past the end of its chromosome
    for build in HUMAN_BUILDS:
        lengths = pd.Series(human_lengths(build)).reindex(records["chrom"].cat.categories).to_numpy()
        beyond = records["end"].to_numpy() > lengths[records["chrom"].cat.codes] + 1
        past[build] = np.bincount(samples, beyond, len(names)) > 0
    found = np.select([past["GRCh38"] & ~past["GRCh37"], past["GRCh37"] & ~past["GRCh38"]], HUMAN_BUILDS, "")
    if given:
        others = names[(found != "") & (found != given)]
        note = f"The segments of {listed(others)} reach past the ends of {given}'s chromosomes."
        return pd.Categorical.from_codes(np.zeros(len(records), int), [given]), [note] if len(others) else []
    seen = set(found.tolist()) - {""}
    if len(seen) == 1:
        found[~past["GRCh37"] & ~past["GRCh38"]] = seen.pop()
    stated = records["build"].array.set_categories(sorted({*records["build"].cat.categories, *found.tolist()}))
    inferred = pd.Categorical(found, stated.categories).codes[samples]
    return pd.Categorical.from_codes(np.where(stated == "", inferred, stated.codes), stated.categories), []


def _states(records: pd.DataFrame) -> pd.DataFrame:
    """A row for each segment's main state, then for any subclonal one, with its channel."""
    rows = np.repeat(np.arange(len(records)), np.where(records["major2"].isna(), 1, 2))
    subclonal = np.diff(rows, prepend=-1) == 0
    table = records[["sample", "chrom", "start", "end"]].take(rows).reset_index(drop=True)
    for allele in ("major", "minor"):
        copies = np.where(subclonal, records[f"{allele}2"].to_numpy()[rows], records[allele].to_numpy()[rows])
        table[allele] = copies.astype(np.int64)
    table["subclonal"] = subclonal
    table["build"] = records["build"].array.take(rows)

    total = (table["major"] + table["minor"]).to_numpy()
    size = np.searchsorted(_LONGEST, table["end"] - table["start"])
    # Three sizes of homozygous deletion come first. Then five sizes each of five classes with LOH, and four without.
    block = np.searchsorted(_MOST_COPIES, total) + np.where(table["minor"] > 0, len(_MOST_COPIES), 0)
    codes = np.where(total == 0, np.minimum(size, 2), 3 + 5 * block + size)
    return table.assign(CN48=pd.Categorical.from_codes(codes, channels.labels("CN48")))
