"""The default refit on simulated and real cohorts, beside SigProfilerAssignment when --peer is given."""

import argparse
import resource
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from harness import read_table, run_parts, run_peer, timed

import sigkit

INTERNAL = ["Breast-AdenoCA", "Ovary-AdenoCA", "Prost-AdenoCA", "Kidney-RCC", "CNS-Medullo", "Panc-AdenoCA"]
FURTHER = ["Liver-HCC", "Eso-AdenoCA", "Lymph-BNHL", "Panc-Endocrine", "Stomach-AdenoCA", "CNS-GBM"]
UNSEEN = ["Biliary-AdenoCA", "Bone-Osteosarc", "Kidney-ChRCC", "Lymph-CLL", "Thy-AdenoCA", "CNS-PiloAstro"]
EXOMES = ["BRCA", "OV", "PRAD", "KIRC", "GBM", "COAD"]
SPIKES = ["SBS31", "SBS11", "SBS44", "SBS32", "SBS10a", "SBS24"]
SUN_AND_SMOKE = ["SBS4", "SBS7a", "SBS7b", "SBS7c", "SBS7d", "SBS38"]
PEER = """
import json, sys, time, pandas
from SigProfilerAssignment import Analyzer
folder, start = sys.argv[1], time.process_time()
Analyzer.cosmic_fit(f"{folder}/counts.txt", f"{folder}/out", signature_database=f"{folder}/signatures.txt",
                    make_plots=False, export_probabilities=False, cpu=1)
seconds = time.process_time() - start
path = f"{folder}/out/Assignment_Solution/Activities/Assignment_Solution_Activities.txt"
print("\\n" + json.dumps([seconds, pandas.read_csv(path, sep="\\t", index_col=0).to_dict("index")]))
"""


class Tumours(NamedTuple):
    catalogue: pd.DataFrame
    types: pd.Series
    published: pd.DataFrame  # signatures x samples, as shares
    signatures: pd.DataFrame


def tumours(data: Path, exomes: bool = False) -> Tumours:
    study, suffix = ("tcga_wes", ".gz") if exomes else ("pcawg_wgs", "")
    catalogue = sigkit.read_matrix(data / f"data/catalogues/{study}.SBS96.tsv{suffix}")
    published = read_table(data / f"data/published/{study}_exposures.SBS96.tsv{suffix}").drop(columns="accuracy")
    types = published.pop(published.columns[0])
    signatures = read_table(data / f"data/published/pcawg_signatures.SBS96{'_exome' * exomes}.tsv").loc[catalogue.index]
    return Tumours(catalogue, types, published.T / published.sum(axis=1), signatures / signatures.sum())


def peer_refit(python: Path, catalogue: pd.DataFrame, signatures: pd.DataFrame) -> tuple[pd.DataFrame, float]:
    """Exposures and CPU seconds. The peer needs its rows sorted."""
    with tempfile.TemporaryDirectory() as folder:
        catalogue.sort_index().to_csv(f"{folder}/counts.txt", sep="\t")
        signatures.sort_index().to_csv(f"{folder}/signatures.txt", sep="\t")
        seconds, exposures = run_peer(python, PEER, folder)
    return pd.DataFrame(exposures).loc[signatures.columns], seconds


def in_runs(catalogue: pd.DataFrame, signatures: pd.DataFrame, size: int) -> pd.DataFrame:
    """Exposures when the samples are refitted `size` at a time."""
    runs = np.arange(catalogue.shape[1]) // size
    return sigkit.refit(catalogue, signatures, groups=runs).exposures


def medo_error(estimate: pd.DataFrame, truth: pd.DataFrame, total: int) -> float:
    return float((estimate.where(estimate >= 10, 0) - truth).abs().sum().mean() / (2 * total))


def draw_cohort(real: Tumours, tumour: str, total: int, rng, dispersion: float = 0, novel: bool = False) -> tuple:
    """50 spectra and their true exposures, by Medo's protocol. `novel` gives 20% to two unlisted signatures."""
    chosen = rng.choice(real.types.index[real.types == tumour], 50)
    truth = real.published[chosen].reindex(real.signatures.columns, fill_value=0).set_axis(range(50), axis=1) * total
    truth = truth.where(truth >= 10, 0)
    truth *= (0.8 if novel else 1) * total / truth.sum()
    mean = real.signatures @ truth
    if novel:
        unlisted = sigkit.cosmic(3.3).drop(columns=real.signatures.columns)
        mean = mean.add(0.1 * total * unlisted.sample(2, axis=1, random_state=rng).sum(axis=1), axis=0)
    if dispersion:
        mean *= rng.gamma(1 / dispersion, dispersion, mean.shape)
    return mean.apply(rng.poisson), truth


def synthetic(arguments: argparse.Namespace) -> None:
    """Medo's error on his other four types, with signatures outside the reference, and in small or mixed runs."""
    real, rng, folder = tumours(arguments.data), np.random.default_rng(2027), arguments.data / "benchmarks/refit/medo"
    signatures = read_table(folder / "signatures_COSMIC_v3_GRCh38.tsv")
    errors: dict[int, dict[str, float]] = {}
    for total in (100, 2000, 50000):
        row = errors[total] = {}
        for name, novel in (("other four types", False), ("20% from unlisted signatures", True)):
            types = ["CNS-GBM", "Stomach-AdenoCA", "Liver-HCC", "Lymph-BNHL"]
            drawn = [draw_cohort(real, tumour, total, rng, novel=novel) for tumour in types]
            fits = [(sigkit.refit(catalogue, real.signatures).exposures, truth) for catalogue, truth in drawn]
            row[name] = np.mean([medo_error(*pair, total) for pair in fits])
        catalogue, truth = (read_table(folder / f"cohort/{name}_{total}.tsv") for name in ("spectra", "truth"))
        for name, size in (("four types in one run", 200), ("five at a time", 5), ("one at a time", 1)):
            row[name] = medo_error(in_runs(catalogue, signatures, size), truth, total)
    print(pd.DataFrame(errors).round(4))


def calibration(arguments: argparse.Namespace) -> None:
    """Coverage of 90% intervals and of detection limits, and how often a signature is present at each probability."""
    real, rng, rows, everything = tumours(arguments.data), np.random.default_rng(2028), {}, []
    for dispersion in (0, 0.05):
        for total in (200, 2000, 50000):
            parts = []
            for tumour in ("Ovary-AdenoCA", "Eso-AdenoCA", "Lung-SCC", "Uterus-AdenoCA", "Kidney-RCC", "Head-SCC"):
                catalogue, truth = draw_cohort(real, tumour, total, rng, dispersion)
                fit = sigkit.refit(catalogue, real.signatures)
                tables = {"truth": truth * catalogue.sum() / total, "estimate": fit.exposures}
                tables |= {key: fit.diagnostics[key] for key in ("lower", "upper", "presence", "detection_limit")}
                parts.append(pd.DataFrame({key: np.ravel(table) for key, table in tables.items()}))
            cells = pd.concat(parts)
            covered = cells.truth.between(cells.lower - 1e-6, cells.upper + 1e-6)
            missed = cells[(cells.truth > 0) & (cells.estimate == 0)]
            rows[dispersion, total] = {
                "of present": covered[cells.truth > 0].mean(),
                "of called": covered[cells.estimate > 0].mean(),
                "missed under their limit": (missed.truth <= missed.detection_limit).mean(),
            }
            everything.append(cells)
    cells = pd.concat(everything)
    bands = pd.cut(cells.presence, [0, 0.1, 0.5, 0.9, 1], include_lowest=True)
    print(pd.DataFrame(rows).T.round(3))
    print(cells.assign(present=cells.truth > 0).groupby(bands)[["presence", "present"]].mean().round(3))


def spiked(real: Tumours, types: list[str], each: int) -> tuple[pd.DataFrame, dict[str, str]]:
    """Up to `each` samples a type, four of which get 15% more mutations from a foreign signature."""
    rng, chosen = np.random.default_rng(2029), real.types[real.types.isin(types)].sort_values(kind="stable")
    chosen = chosen.groupby(chosen).head(each)
    catalogue, planted = real.catalogue[chosen.index].copy(), {}
    for tumour, spike in zip(types, SPIKES, strict=True):
        for sample in rng.choice(chosen.index[chosen == tumour], 4, replace=False):
            catalogue[sample] += rng.multinomial(round(0.15 * catalogue[sample].sum()), real.signatures[spike])
            planted[sample] = spike
    return catalogue, planted


def plausibility(real: Tumours, catalogue, planted, signatures, exposures) -> dict[str, float]:
    """Foreign signatures are those that the published attribution never uses in a type."""
    found = np.mean([exposures.at[spike, sample] >= 0.5 for sample, spike in planted.items()])
    exposures, catalogue = exposures.drop(columns=list(planted)), catalogue.drop(columns=list(planted))
    rebuilt = signatures @ exposures
    shares = (
        (exposures / exposures.sum()).groupby(exposures.index.str.replace(r"(22|40)[abc]", r"\1", regex=True)).sum()
    )
    native = (real.published.T > 0).groupby(real.types).any().reindex(columns=shares.index, fill_value=False)
    return {
        "foreign": shares.where(~native.loc[real.types[shares.columns]].T.to_numpy(), 0).sum().mean(),
        "UV or tobacco": (exposures.loc[SUN_AND_SMOKE] >= 0.5).any().mean(),
        "cosine": ((rebuilt * catalogue).sum() / np.sqrt((rebuilt**2).sum() * (catalogue**2).sum())).mean(),
        "spikes found": found,
    }


def real(arguments: argparse.Namespace) -> None:
    """Plausibility on real tumours, which have no known truth."""
    genomes, exomes, rows = tumours(arguments.data), tumours(arguments.data, exomes=True), {}
    cases = [
        ("internal genomes", genomes, INTERNAL, genomes.signatures, {"mixed": 240, "by five": 5, "by one": 1}),
        ("internal, v3.6", genomes, INTERNAL, sigkit.cosmic(3.6), {}),
        ("further genomes", genomes, FURTHER, genomes.signatures, {}),
        ("unseen genomes", genomes, UNSEEN, genomes.signatures, {}),
        ("exomes", exomes, EXOMES, exomes.signatures, {}),
    ]
    for name, source, types, signatures, sizes in cases:
        catalogue, planted = spiked(source, types, each=40)
        results = {"by type": sigkit.refit(catalogue, signatures, groups=source.types).exposures}
        results |= {label: in_runs(catalogue, signatures, size) for label, size in sizes.items()}
        if arguments.peer:
            results["peer"] = peer_refit(arguments.peer, catalogue, signatures)[0]
        for label, exposures in results.items():
            rows[name, label] = plausibility(source, catalogue, planted, signatures, exposures)
    print(pd.DataFrame(rows).T.round(3))


def speed(arguments: argparse.Namespace) -> None:
    """CPU a sample on cohorts of 100, with one worker."""
    for name, exomes, version in (("genomes", False, 3), ("genomes", False, 3.6), ("exomes", True, 3.6)):
        catalogue = tumours(arguments.data, exomes).catalogue.iloc[:, 1000:1100]
        signatures = sigkit.cosmic(version, exome=exomes)
        ours = timed(lambda: sigkit.refit(catalogue, signatures, workers=1), 3).cpu  # noqa: B023
        line = f"{name}, {signatures.shape[1]} signatures: {ours * 10:.1f} ms a sample"
        if arguments.peer:
            peer = peer_refit(arguments.peer, catalogue, signatures)[1]
            line += f"; peer {peer * 10:.0f} ms, {peer / ours:.0f} times as much"
        print(line, flush=True)


def _time_exomes(catalogue: pd.DataFrame) -> None:
    signatures = sigkit.cosmic(exome=True)
    sigkit.refit(catalogue.iloc[:, :2], signatures)
    timing = timed(lambda: sigkit.refit(catalogue, signatures))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"{catalogue.shape[1]:,} exomes: {timing.wall:.0f} s, {timing.cpu:.0f} s of CPU, peak {peak:.2f} GB")


def tcga(arguments: argparse.Namespace) -> None:
    """All TCGA exomes in one run, against COSMIC v3.6."""
    _time_exomes(tumours(arguments.data, exomes=True).catalogue)


def scale(arguments: argparse.Namespace) -> None:
    """100,000 exomes, redrawn from TCGA's."""
    catalogue, rng = tumours(arguments.data, exomes=True).catalogue, np.random.default_rng(0)
    counts = rng.poisson(catalogue.to_numpy()[:, rng.integers(catalogue.shape[1], size=100_000)])
    _time_exomes(pd.DataFrame(counts, catalogue.index))


if __name__ == "__main__":
    run_parts(__doc__, synthetic, calibration, real, speed, tcga, scale)
