"""Classified mutations, and the catalogues made from them."""

import itertools
import math
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sigkit import channels, storage, tables
from sigkit.catalogue.small_variants import classes, kernels
from sigkit.catalogue.small_variants.contexts import count_opportunities
from sigkit.catalogue.small_variants.ledger import REASONS, describe_drops, explain_empty
from sigkit.catalogue.tallies import cross_count, ledger_html, ledger_summary, rows_of_samples
from sigkit.errors import InputError, choose, counted, listed, number_between, whole_number
from sigkit.files.builds import contig_key
from sigkit.files.fasta import Genome, Sequence
from sigkit.files.intervals import Genes, Intervals, TableSource
from sigkit.limits import check_size

MOST_FLANKS = 12
MOST_SAVED_CELLS = 10_000_000  # larger SBS1536 and SBS24576 matrices are saved only on request


@dataclass(repr=False, eq=False)
class Mutations:
    """What `read_mutations` found.

    Attributes
    ----------
    table : DataFrame
        A row for each single-base substitution or indel: sample, chrom, pos, ref and alt (left-aligned, in VCF
        form), strand if known, and a categorical column for each kind. A doublet's DBS78 is on its first base.
        Then ``vaf`` (the allele fraction) and ``depth`` if any file gives them, and the columns that were kept.
    ledger : DataFrame
        A row for each sample: ``records`` equals ``counted`` plus the columns that follow, one for each reason.
    dropped : DataFrame
        Each record that a sample carries but that was not counted, with the reason.
    notes : list of str
        What was skipped, joined or inferred.
    provenance : dict
        The build and territory, which each catalogue carries in its ``attrs``, and ``territory_from``.
    files : DataFrame
        The plan that was followed, as `plan_files` gives it. Empty if saved by 0.1.0.
    alerts : list of str
        The notes that were also warnings, such as that a sample lost most of its records.
    """

    table: pd.DataFrame
    ledger: pd.DataFrame
    dropped: pd.DataFrame
    notes: list[str]
    provenance: dict[str, Any]
    parameters: dict[str, Any]
    genes: Genes | None
    regions: Intervals | None
    files: pd.DataFrame = field(default_factory=pd.DataFrame)
    alerts: list[str] = field(default_factory=list)

    @property
    def samples(self) -> pd.Index:
        """The samples in alphabetical order, those with no mutation included."""
        return self.table["sample"].cat.categories

    @property
    def kinds(self) -> list[str]:
        """The kinds of catalogue available."""
        return [kind for kind in channels.KINDS if kind in self.table]

    def catalogue(
        self,
        kind: str = "SBS96",
        *,
        flanks: int | None = None,
        by: str | None = None,
        cuts: float | Iterable[float] = (),
    ) -> pd.DataFrame:
        """Count the mutations of each sample in each channel.

        Parameters
        ----------
        kind : str
            One of `kinds`.
        flanks : int, optional
            Bases on each side of a substitution, in place of the kind's own: ``catalogue("SBS192", flanks=3)`` has
            labels such as ``T:ACA[C>T]GTT``. Above 3 the genome is read again, and only the channels that occur
            have a row.
        by : str, optional
            A column of `table`. Each sample is split by its values, into columns such as ``"P1: clonal"``.
        cuts : float or list of float
            Where to divide a column of numbers: ``by="vaf", cuts=0.25`` gives ``"P1: vaf<0.25"`` and
            ``"P1: vaf>=0.25"``.

        Returns
        -------
        DataFrame
            Channels x samples, in mutations, with the build and territory in ``attrs``.
        """
        matrix = self.count(kind, flanks, None if by is None else self._parts(by, cuts))
        if reason := self.why_empty(kind):
            warnings.warn(reason, stacklevel=2)
        return matrix

    def count(self, kind: str, flanks: int | None = None, parts: pd.Categorical | None = None) -> pd.DataFrame:
        """`catalogue`, for callers that ask for every kind and expect some to be empty."""
        kind = self._available(kind)
        if flanks is None:
            labels = channels.labels(kind)
            codes = self.codes(kind)
        else:
            labels, codes = self._flanked(choose("kind with flanks", kind, channels.SBS_KINDS), flanks)
        names = self.samples
        owners = self.codes("sample")
        if parts is not None:
            check_size("samples", len(names) * len(parts.categories), "The split catalogue")
            names = pd.Index([f"{name}: {part}" for name in names for part in parts.categories], dtype="str")
            owners = owners.astype(np.int32) * len(parts.categories) + parts.codes
        check_size("matrix cells", len(labels) * len(names), f"The {kind} catalogue")
        matrix = pd.DataFrame(cross_count(codes, len(labels), owners, len(names)), labels, names, copy=False)
        matrix.attrs = tables.attrs_of(self.provenance)
        if not channels.KINDS[kind].strands:
            matrix.attrs.pop("strand_contexts", None)
        return matrix

    def why_empty(self, kind: str = "SBS96") -> str:
        """Why a kind of catalogue has no mutations, or "" if it has some."""
        kind = self._available(kind)
        if self.table[kind].count():
            return ""
        if self.table.empty:
            return explain_empty(self.ledger)
        if kind == "ID83":
            cause = "none is an indel. Some callers write indels to a file of their own"
        elif not self.table["SBS6"].count():
            cause = "none is a substitution" + (" outside a doublet" if self.table["DBS78"].count() else "")
        elif kind == "DBS78":
            cause = "no two substitutions lie side by side, on one haplotype and apart from others"
        elif channels.KINDS[kind].strands and self.table["SBS96"].count():
            cause = "none lies on one strand of a gene"
        else:
            cause = "their contexts are unknown"
        dropped = describe_drops(self.ledger)
        return f"{kind} is empty: of {len(self.table):,} mutations, {cause}." + (dropped and f" Dropped: {dropped}.")

    def _parts(self, by: str, cuts: float | Iterable[float]) -> pd.Categorical:
        """The part of its sample that each mutation belongs to. Those with no value are a part, and so not lost."""
        by = choose("column of the table (keep_columns= adds others)", by, self.table.columns)
        values = self.table[by]
        edges = sorted({number_between("cuts", cut, -math.inf) for cut in np.ravel(np.asarray(cuts, object))})
        if edges and values.dtype.kind not in "iuf":
            raise InputError(
                f"cuts= needs a column of numbers, but {by} has text such as {listed(values.dropna(), 1)}."
            )
        if edges:
            between = [f"{low:g}<={by}<{high:g}" for low, high in itertools.pairwise(edges)]
            names = [f"{by}<{edges[0]:g}", *between, f"{by}>={edges[-1]:g}"]
            bounds = np.array(edges, np.float32 if values.dtype == np.float32 else float)  # so that 0.1 equals 0.1
            codes = np.where(values.isna(), -1, np.searchsorted(bounds, values, "right"))
            parts = pd.Categorical.from_codes(codes, pd.Index(names))
        elif values.dtype.kind == "f" and (values % 1).any():
            raise InputError(f"{by} is a measurement. Say where to divide it, as in cuts=[0.25].")
        else:
            parts = pd.Categorical(values).remove_unused_categories()
        return parts.add_categories(f"no {by}").fillna(f"no {by}") if parts.isna().any() else parts

    def opportunities(self, kind: str = "SBS96", *, copy_number: TableSource | None = None) -> pd.Series | pd.DataFrame:
        """`sigkit.opportunities` for the genome, regions and genes that these mutations were read with."""
        kind = choose("kind with opportunities", kind, channels.CONTEXT_KINDS)
        return count_opportunities(self.genome("Counting opportunities"), kind, self.regions, self.genes, copy_number)

    def of_samples(self, samples: pd.Index) -> "Mutations":
        """The mutations and the ledger of those of `samples` that are here."""
        samples = self.samples[self.samples.isin(samples)]
        table = rows_of_samples(self.table, samples)
        dropped = self.dropped[self.dropped["sample"].isin(samples)]
        return replace(self, table=table, dropped=dropped, ledger=self.ledger.loc[samples])

    def codes(self, column: str) -> np.ndarray:
        """The integer codes of a categorical column of the table; -1 where it has no value."""
        return self.table[column].cat.codes.to_numpy()

    def genome(self, purpose: str) -> Genome:
        if not self.parameters["genome"]:
            raise InputError(f"{purpose} needs the reference sequence. Give genome= (a FASTA) when reading.")
        return Genome(self.parameters["genome"])

    def by_contig(
        self, genome: Genome, chosen: np.ndarray, margin: int
    ) -> Iterator[tuple[np.ndarray, np.ndarray, Sequence]]:
        """For each contig: the chosen rows on it, their positions from 0, and its bases within `margin` of them."""
        rows = np.flatnonzero(chosen)
        positions = self.table["pos"].to_numpy()
        groups = self.table["chrom"].iloc[rows].to_frame().groupby("chrom").indices
        pending = {contig_key(str(name)): rows[group] for name, group in groups.items()}

        def near(name: str) -> tuple[np.ndarray, np.ndarray]:
            own = positions[pending[contig_key(name)]]
            return own - margin - 1, own + margin

        for name, contig in genome.contigs(lambda name: contig_key(name) in pending, near):
            found = pending.pop(contig_key(name))
            yield found, positions[found].astype(np.int64) - 1, contig
        if pending:
            raise InputError(f"{genome.path} has changed since it was read: it lacks contig {next(iter(pending))}.")

    def _available(self, kind: str) -> str:
        kind = choose("catalogue kind", kind, channels.KINDS)
        source = channels.KINDS[kind].counted_from
        if source != "mutations":
            raise InputError(f"{kind} is counted from {source}, not from small variants. Use read_{source}.")
        if kind not in self.table:
            stranded = channels.KINDS[kind].strands and "strand" not in self.table
            need = "genes= (a GTF, GFF3 or table)" if stranded else "genome= (the FASTA the variants were called on)"
            raise InputError(f"{kind} needs {need}. Without it there are {', '.join(self.kinds)}.")
        return kind

    def _flanked(self, kind: str, flanks: int) -> tuple[pd.Index, np.ndarray]:
        flanks = whole_number("flanks", flanks, least=0)
        letters = channels.KINDS[kind].strands
        if flanks > MOST_FLANKS:
            raise InputError(f"flanks must be at most {MOST_FLANKS}, not {flanks}.")
        is_stored = flanks <= classes.STORED_FLANKS
        codes = self.codes(self._available(classes.FLANKED_KINDS[flanks])) if is_stored else self._reread(flanks)
        if letters:
            codes = classes.stranded(codes, 6 * 16**flanks, letters, self.codes("strand"), self.codes("sample"))
        if is_stored:
            return pd.Index(channels.substitution_labels(flanks, letters), name="MutationType"), codes
        seen = np.unique(codes[codes >= 0])
        labels = pd.Index(classes.substitution_labels(seen, flanks, letters), name="MutationType")
        return labels, np.searchsorted(seen, codes, "right") - 1

    def _reread(self, flanks: int) -> np.ndarray:
        types = self.codes("SBS6").astype(np.int64)
        codes = np.full(len(types), -1)
        for rows, sites, contig in self.by_contig(self.genome(f"flanks={flanks}"), types >= 0, flanks):
            sides, reach = kernels.read_flanks(contig, sites, flanks)
            codes[rows] = np.where(reach == flanks, types[rows] * 16**flanks + sides, -1)
        return codes

    def save(self, folder: storage.PathLike, *, kinds: Iterable[str] | None = None, overwrite: bool = False) -> None:
        """Write ``<kind>.tsv`` for each kind, ``ledger.tsv``, ``files.tsv``, the tables as parquet, and a manifest.

        By default SBS1536 and SBS24576 are left out when they would pass ten million cells; `Mutations.load`
        gives back every kind.
        """
        if kinds is None:
            sizes = {kind: len(classes.dtype(kind).categories) for kind in self.kinds}
            kinds = [k for k, size in sizes.items() if size < 1536 or size * len(self.samples) <= MOST_SAVED_CELLS]
        layers = {"regions": self.regions} | (vars(self.genes) if self.genes else {})
        with storage.whole_folder(folder, overwrite) as scratch:
            for kind in map(self._available, kinds):
                storage.write_tsv(self.count(kind), scratch / f"{kind}.tsv")
            storage.write_tsv(self.ledger, scratch / "ledger.tsv")
            storage.write_tsv(self.files.set_index("file") if len(self.files) else self.files, scratch / "files.tsv")
            self.table.to_parquet(scratch / "mutations.parquet")
            self.dropped.to_parquet(scratch / "dropped.parquet")
            (scratch / "exact").mkdir()
            self.ledger.to_parquet(scratch / "exact/ledger.parquet")
            self.files.to_parquet(scratch / "exact/files.parquet")
            for name, layer in layers.items():
                if layer is not None:
                    layer.to_frame().to_parquet(scratch / f"exact/{name}.parquet")
            storage.write_manifest(
                scratch,
                result="mutations",
                provenance=self.provenance,
                parameters=self.parameters,
                notes=self.notes,
                alerts=self.alerts,
                inputs=storage.file_hashes(path for path in self.parameters["inputs"] if Path(path).is_file()),
            )

    @classmethod
    def load(cls, folder: storage.PathLike) -> "Mutations":
        """Open a folder written by `save`."""
        manifest = storage.read_manifest(folder)
        root = Path(folder).expanduser()
        if manifest.get("result") != "mutations":
            raise InputError(f"{folder} does not hold mutations. In a run from variants, open its catalogue folder.")
        with storage.reading(folder):
            table, dropped, ledger = (
                pd.read_parquet(root / f"{name}.parquet") for name in ("mutations", "dropped", "exact/ledger")
            )
            has_plan = "exact/files.parquet" in manifest["files"]
            files = pd.read_parquet(root / "exact/files.parquet") if has_plan else pd.DataFrame()
            layers = {
                name: Intervals.merge(pd.read_parquet(root / f"exact/{name}.parquet"))
                for name in ("regions", "plus", "minus")
                if f"exact/{name}.parquet" in manifest["files"]
            }
        # Parquet keeps a column's categories only if it has values, and their order is the channels' order.
        categories = {kind: channels.labels(kind) for kind in channels.KINDS} | {"strand": list(classes.STRANDS)}
        categories |= {"sample": ledger.index[ledger["other_build"] == 0].rename(None)}
        for name in table.columns.intersection(list(categories)):
            table[name] = table[name].astype("category").cat.set_categories(categories[name])
        genes = Genes(layers["plus"], layers["minus"]) if "plus" in layers else None
        notes, provenance, parameters = (manifest[key] for key in ("notes", "provenance", "parameters"))
        alerts = manifest.get("alerts", [])
        return cls(table, ledger, dropped, notes, provenance, parameters, genes, layers.get("regions"), files, alerts)

    def __repr__(self) -> str:
        where = " ".join(self.provenance[key] for key in ("build", "territory") if key in self.provenance)
        return (
            f"Mutations: {len(self.table):,} in {counted(len(self.samples), 'sample')} ({where}); "
            f"{', '.join(self.kinds)}\n{ledger_summary(self.ledger, REASONS)}"
        )

    def _repr_html_(self) -> str:
        return ledger_html(repr(self), self.ledger, self.notes, self.alerts)
