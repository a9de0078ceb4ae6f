"""Copy number, rearrangements, scars and clusters: CPU time beside the peers', and clusters against planted truth.

    python benchmarks/structure.py [speed] [planted] [call_sets] [recovery]

The peers' times are those recorded with the public data (structure/RULES.md), on the same inputs.
"""

import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import run_parts, timed

import sigkit


def breast_genomes(data):
    path = data / "data/variants/breast21_hg19.mpf.txt.gz"
    return unprefixed(pd.read_csv(path, sep="\t", names=["sample", "chrom", "pos", "ref", "alt"]))


def unprefixed(table):
    return table.assign(chrom=table["chrom"].str.removeprefix("chr"))


def repeated(table, column, times):
    return pd.concat(table.assign(**{column: table[column] + f"-{copy}"}) for copy in range(times))


def count_and_write(reader, source, out):
    sigkit.write_matrix(reader(source).catalogue(), out, overwrite=True)


def speed(arguments):
    """Reading and writing included; the second figure is at ten times the size."""
    root = arguments.data / "data/structure"

    def read(name):
        return pd.read_csv(root / name, sep="\t", dtype=str)

    profiles = read("scars/segments.tsv.gz").assign(sample=lambda table: table["source"] + table["sample"])
    flipped = read("sv/pcawg50.bedpe.gz").assign(strand2=lambda table: table["strand2"].map({"+": "-", "-": "+"}))
    junctions = pd.concat([read("sv/brass_breast50.bedpe.gz"), flipped], join="inner")
    colorectal = repeated(read("cn/colorectal_multiregion.tsv.gz"), "Tumor_Sample_Barcode", 18).iloc[:181_090]
    with tempfile.TemporaryDirectory() as folder:
        file, out = Path(folder, "input.tsv"), Path(folder, "output.tsv")

        def segments():
            return partial(count_and_write, sigkit.read_segments, file, out)

        def rearrangements():
            return partial(count_and_write, sigkit.read_rearrangements, file, out)

        def scars():
            return lambda: sigkit.read_segments(file).scars().to_csv(out)

        def clusters():
            mutations = sigkit.read_mutations(file)
            return lambda: sigkit.clusters(mutations)

        for prepare, table, column, peer in (
            (segments, colorectal, "Tumor_Sample_Barcode", 2.6),
            (rearrangements, repeated(junctions, "sample", 10), "sample", 33.5),
            (scars, profiles, "sample", 10.2),
            (clusters, breast_genomes(arguments.data), "sample", 0.6),
        ):
            for times in (1, 10):
                repeated(table, column, times).to_csv(file, sep="\t", index=False)
                job = prepare()
                cpu = timed(job, 3).cpu
                tracemalloc.start()
                job()
                peak = tracemalloc.get_traced_memory()[1] / 1e6
                tracemalloc.stop()
                ratio = f", {peer / cpu:.0f} times the peer" if times == 1 else ""
                print(f"{prepare.__name__}: {times * len(table):,} rows, {cpu:.3f} s, {peak:.0f} MB{ratio}")

        for reader, table, column, peer in (
            (sigkit.read_segments, colorectal, "Tumor_Sample_Barcode", 2.6),
            (sigkit.read_rearrangements, repeated(junctions, "sample", 10), "sample", 33.5),
        ):
            files = Path(folder, reader.__name__)
            files.mkdir()
            for sample, rows in table.groupby(column):
                rows.to_csv(files / f"{sample}.tsv", sep="\t", index=False)
            cpu = timed(partial(count_and_write, reader, files, out), 5).cpu
            print(f"{reader.__name__}: {table[column].nunique():,} files, {cpu:.3f} s, {peer / cpu:.0f} times the peer")


def in_foci(table, data, peer):
    foci = unprefixed(pd.read_csv(data / f"data/structure/clustered/breast21.kataegis_{peer}.tsv", sep="\t"))
    places = table[["sample", "chrom", "pos"]].astype({"sample": str, "chrom": str})
    pairs = places.reset_index().merge(foci, on=["sample", "chrom"]).query("start <= pos <= end")
    return table.index.isin(pairs["index"])


def plant(background, random):
    """Jittering by up to 100 kb undoes small real clusters, and keeps each sample's burden and its rates by region."""
    parts = [background.assign(pos=np.abs(background["pos"] + random.integers(-(10**5), 10**5, len(background))) + 1)]
    shapes = {"doublet": (30, 2, 3, 0), "multi-base": (3, 3, 6, 0), "omikli": (30, 2, 4, 100)}
    shapes |= {"kataegis": (8, 6, 30, 500)}
    for _, own in background.groupby("sample"):
        for name, (events, fewest, most, mean_gap) in shapes.items():
            for seed in own.sample(events, random_state=random).itertuples():
                size = random.integers(fewest, most)
                gaps = 2 + random.exponential(mean_gap, size).astype(int) if mean_gap else np.ones(size, int)
                start = seed.pos + random.integers(500_000)
                columns = {"sample": seed.sample, "chrom": seed.chrom, "pos": start + gaps.cumsum(), "truth": name}
                parts.append(pd.DataFrame(columns).assign(ref="C", alt="T"))
    return pd.concat(parts).drop_duplicates(["sample", "chrom", "pos"])


def planted(arguments):
    real = breast_genomes(arguments.data)
    known = in_foci(real, arguments.data, "maftools") | in_foci(real, arguments.data, "pelt")
    table = plant(real[~known], np.random.default_rng(0))
    marked = sigkit.mark_clusters(sigkit.read_mutations(table.drop(columns="truth")))
    both = table.merge(marked.astype({"sample": str, "chrom": str}), on=["sample", "chrom", "pos"])
    both["found"] = both["event"] >= 0
    true, called = both[both["truth"].notna()], both[both["found"]]
    print(f"mutations: {true['found'].mean():.1%} of {len(true):,} found, {called['truth'].isna().mean():.1%} false")
    print(f"events with no planted mutation: {called.groupby('event')['truth'].count().eq(0).mean():.1%}")
    print("found by class:", true.groupby("truth")["found"].mean().round(3).to_dict())
    print("found in the worst samples:", true.groupby("sample")["found"].mean().nsmallest(3).round(3).to_dict())
    null = sigkit.clusters(sigkit.read_mutations(table[table["truth"].isna()].drop(columns="truth")))
    print("with nothing planted:", null["class"].value_counts().to_dict())


def call_sets(arguments):
    marked = sigkit.mark_clusters(sigkit.read_mutations(breast_genomes(arguments.data)))
    print("events:", marked.groupby("class")["event"].nunique().to_dict())
    kataegis = (marked["class"] == "kataegis").to_numpy()
    long = kataegis & (marked.groupby("event")["pos"].transform("size") >= 6)
    print(f"kataegis: {kataegis.sum():,} mutations, {marked['ref'][kataegis].isin(['C', 'G']).mean():.1%} at C or G")
    for peer in ("maftools", "pelt"):
        theirs = in_foci(marked, arguments.data, peer)
        print(
            f"{peer}: {kataegis[theirs].mean():.1%} of its {theirs.sum():,} mutations are kataegis here; it has "
            f"{theirs[long].mean():.1%} of the {long.sum():,} in events of six or more, and the others are "
            f"{marked['ref'][long & ~theirs].isin(['C', 'G']).mean():.1%} at C or G"
        )


def recovery(arguments):
    """The default refit and extraction on 100 samples of 300 events, from four or five COSMIC signatures."""
    for names in (("CN1", "CN2", "CN8", "CN9", "CN17"), ("SV1", "SV2", "SV3", "SV6")):
        truth = sigkit.simulate(dict.fromkeys(names, 1), samples=100, mutations=300)
        fit = sigkit.refit(truth.catalogue)
        errors = fit.exposures.sub(truth.exposures, fill_value=0).abs().sum() / truth.exposures.sum() / 2
        false = (sigkit.verdicts(fit).drop(list(names)) == "present").sum().sum()
        found = sigkit.extract(truth.catalogue).signatures
        cosines = sigkit.similarity(truth.signatures, found).max(axis=1)
        print(
            f"{', '.join(names)}: refit misplaces {errors.mean():.1%} of events, with {false} false 'present'; "
            f"extraction finds {found.shape[1]}, the worst at cosine {cosines.min():.3f}"
        )


if __name__ == "__main__":
    run_parts(__doc__, speed, planted, call_sets, recovery)
