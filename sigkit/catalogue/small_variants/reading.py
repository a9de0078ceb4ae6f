"""From variant files to classified mutations."""

import warnings
from collections.abc import Collection
from dataclasses import asdict
from typing import Any, TypeAlias

import pandas as pd

from sigkit.catalogue.small_variants import ledger, tabulation
from sigkit.catalogue.small_variants.mutations import Mutations
from sigkit.catalogue.small_variants.placing import Counting, Placer
from sigkit.catalogue.small_variants.provenance import describe
from sigkit.errors import InputError, as_list, choose, listed, whole_number, yes_or_no
from sigkit.files.fasta import Genome
from sigkit.files.intervals import Genes, TableSource, read_genes, read_regions
from sigkit.files.text.discovery import Files
from sigkit.files.variants.mfvf import NO_CONTIG
from sigkit.files.variants.plan import Choice, FilePlan, make_plan
from sigkit.files.variants.reading import read_calls
from sigkit.files.variants.records import Rules
from sigkit.reference.selection import TERRITORIES
from sigkit.storage import PathLike

Names: TypeAlias = str | Collection[str] | None


def read_mutations(
    source: Files | FilePlan,
    genome: PathLike | None = None,
    genes: TableSource | None = None,
    regions: TableSource | None = None,
    *,
    tumour: Names = None,
    normal: Names = None,
    name_by_file: bool = False,
    caller: Names = None,
    min_callers: int = 0,
    pass_only: bool = True,
    filters: Names = None,
    ignore_genotypes: bool = False,
    keep_columns: Names = None,
    doublets_in_sbs: bool = True,
    skip_other_builds: bool = False,
    territory: str | None = None,
) -> Mutations:
    """Read somatic variants, classify each, and account for every record.

    Classes follow SigProfilerMatrixGenerator (Bergstrom et al. 2019, BMC Genomics 20:685), so that catalogues
    suit COSMIC. Alleles are first split, trimmed and left-aligned, so a change counts the same however written.

    Parameters
    ----------
    source : path, glob, folder, a list of those, or DataFrame
        VCF, BCF, MAF, ICGC, MPF, MFVF, or a table with columns such as sample, chrom, pos, ref and alt.
        A folder may be a pipeline's whole output: `plan_files` shows what is read. Or a sheet of sample and path.
    genome : path, optional
        The FASTA that the variants were called on. Without it there are SBS6 and DBS78, and the SBS kinds that a
        MAF's context column allows.
    genes : path or DataFrame, optional
        GTF, GFF3, BED or a table of transcripts, for the stranded kinds.
    regions : path or DataFrame, optional
        BED of the bases sequenced. Only mutations inside count, and reference signatures are rescaled to them.
    tumour, normal : str or list of str, optional
        VCF columns to count, or to leave out, where the files do not say. ``tumour="all"`` counts every column.
    name_by_file : bool
        Name the one tumour of each file after the file, whatever the file calls it.
    caller : str or list of str, optional
        Read only these callers' files, where a tumour was called by several.
    min_callers : int
        Or read them all, and count the changes that at least this many of a tumour's callers pass.
    pass_only : bool
        Count only records whose FILTER passes.
    filters : str or list of str, optional
        The FILTER values that pass besides ``PASS`` and ``.``. By default, those in the table of callers.
    ignore_genotypes : bool
        Give every record of a file to each of its tumours, whatever their genotypes and reads.
    keep_columns : str or list of str, optional
        Columns of a table, or INFO entries of a VCF, to keep in `Mutations.table`.
    doublets_in_sbs : bool
        Count both bases of a doublet in the SBS kinds too, as COSMIC does. If false, it counts only in DBS78.
    skip_other_builds : bool
        Leave out samples whose REF alleles do not fit the genome, instead of raising.
    territory : {"genome", "exome", "panel"}, optional
        What was sequenced. By default it is told from the regions, or from where the mutations lie.

    Returns
    -------
    Mutations

    Examples
    --------
    >>> calls = pd.DataFrame({"sample": "P1", "chrom": "1", "pos": [100, 200], "ref": "C", "alt": ["T", "A"]})
    >>> read_mutations(calls).catalogue("SBS6")["P1"].tolist()
    [1, 0, 1, 0, 0, 0]
    """
    rules = Rules(
        yes_or_no("pass_only", pass_only),
        frozenset(_names(filters)),
        yes_or_no("ignore_genotypes", ignore_genotypes),
        _names(keep_columns),
    )
    skip_other_builds = yes_or_no("skip_other_builds", skip_other_builds)
    fasta = None if genome is None else Genome(genome)
    transcripts = None if genes is None else read_genes(genes)
    targets = None if regions is None else read_regions(regions)
    doublets_in_sbs = yes_or_no("doublets_in_sbs", doublets_in_sbs)
    territory = territory and choose("territory", territory, TERRITORIES)

    plan = plan_for(source, tumour, normal, name_by_file, caller, min_callers, rules.keep_columns)
    calls = read_calls(plan, rules, with_contexts=fasta is None)
    if NO_CONTIG in calls.contigs and (len(calls.contigs) > 1 or any(x is not None for x in (genome, genes, regions))):
        raise InputError("MFVF has no positions. Read it with no other format, and no genome, genes or regions.")
    columns = calls.take_columns()
    samples = pd.Index(list(calls.samples), dtype="str")
    placer = Placer(calls, columns, Counting(transcripts, targets, doublets_in_sbs, plan.choice.min_callers))
    placed = placer.place_all(fasta)

    alerts = list(plan.alerts)
    wrong = ledger.on_another_build(placer.checked, placer.mismatched)
    if fasta and wrong.any():
        evidence = ledger.build_evidence(calls, placer, samples, wrong, fasta)
        if not skip_other_builds or wrong.all():
            raise InputError(f"{evidence} Give the right genome, or pass skip_other_builds=True to leave them out.")
        alerts.append(f"{evidence} They were left out.")
    fates = ledger.record_fates(columns, placer.fates, wrong)
    accounts = ledger.tally(columns, fates, calls, samples)
    dropped = tabulation.dropped_records(columns, fates, calls, samples)
    values = tabulation.call_values(columns, calls, rules.keep_columns)
    has_strands = transcripts is not None or ("strand" in columns and columns["strand"].min() >= 0)
    columns.clear()
    table = tabulation.mutation_table(placed, placer.changes, values, samples, wrong, fasta is not None, has_strands)

    provenance, notes = describe(table, calls, fasta, targets, transcripts, territory)
    (alerts if fasta is None else notes).extend(ledger.without_context(table))
    jointly_called = {column.sample for file in plan.used_files if file.is_joint for column in file.columns}
    alerts += ledger.alerts(accounts, dropped, jointly_called) + _unmatched_genes(table, transcripts)
    for alert in alerts:
        warnings.warn(alert, stacklevel=2)
    parameters: dict[str, Any] = {"inputs": plan.paths, "genome": fasta and str(fasta.path)}
    for name, value in (asdict(plan.choice) | asdict(rules)).items():
        parameters[name] = sorted(value) if isinstance(value, Collection) else value
    parameters |= {"doublets_in_sbs": doublets_in_sbs, "skip_other_builds": skip_other_builds}
    notes = alerts + plan.notes + calls.notes + notes
    return Mutations(
        table, accounts, dropped, notes, provenance, parameters, transcripts, targets, plan.table(), alerts
    )


def plan_files(
    source: Files,
    *,
    tumour: Names = None,
    normal: Names = None,
    name_by_file: bool = False,
    caller: Names = None,
    min_callers: int = 0,
) -> pd.DataFrame:
    """Say what `read_mutations` would do with each file, without counting anything. The arguments are its own.

    Whatever would stop the reading is given as a warning, and in ``attrs["problems"]``.

    Returns
    -------
    DataFrame
        A row for each file and column: file, column, caller, role, sample, used and why.
    """
    plan = plan_for(source, tumour, normal, name_by_file, caller, min_callers)
    for problem in plan.problems[:10]:
        warnings.warn(problem, stacklevel=2)
    table = plan.table()
    table.attrs["problems"] = plan.problems
    return table


def plan_for(
    source: Files | FilePlan,
    tumour: Names = None,
    normal: Names = None,
    name_by_file: bool = False,
    caller: Names = None,
    min_callers: int = 0,
    keep_columns: Names = None,
    **other_options: Any,
) -> FilePlan:
    """The plan under these options of `read_mutations`. A cohort makes it once, for all of its readers."""
    if isinstance(source, FilePlan):
        return source
    choice = Choice(
        frozenset(_names(tumour)),
        frozenset(_names(normal)),
        yes_or_no("name_by_file", name_by_file),
        frozenset(_names(caller)),
        whole_number("min_callers", min_callers, least=0),
    )
    return make_plan(source, choice, _names(keep_columns))


def _names(names: Names) -> tuple[str, ...]:
    """Each name once, from one or several."""
    return tuple(dict.fromkeys(filter(None, map(str, as_list(names)))))


def _unmatched_genes(table: pd.DataFrame, genes: Genes | None) -> list[str]:
    contigs = table["chrom"].cat.categories
    if genes is None or table.empty or any(len(side.on(c)[0]) for c in contigs for side in (genes.plus, genes.minus)):
        return []
    return [f"No gene lies on a contig with mutations, such as {listed(contigs, 2)}: every strand is N."]
