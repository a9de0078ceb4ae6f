"""Time and peak memory of every public function and subcommand, at a small size, the usual one and ten times that.

Inputs are drawn afresh from a seed, and need no outside data. Each measurement has a process of its own.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cached_property
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
from harness import run_parts, timed

import sigkit

SIZES = (20, 200, 2000)  # samples
MUTATIONS = 2000  # in an average sample
GENOME = 20_000_000  # bases
SIGNATURES = ["SBS1", "SBS2", "SBS4", "SBS5", "SBS13", "SBS17b", "SBS18", "SBS44"]


def write_inputs(folder: Path, samples: int) -> None:
    rng = np.random.default_rng(2027)
    shares = dict(zip(SIGNATURES, rng.dirichlet(np.full(len(SIGNATURES), 5)), strict=True))
    simulated = sigkit.simulate(shares, samples, MUTATIONS, 2027, noise="zinb", pi=0.4, overdispersion=0.02)
    sigkit.write_matrix(simulated.catalogue, folder / "counts.tsv")
    groups = pd.Series(rng.choice(list("ABC"), samples), simulated.catalogue.columns, name="group")
    groups.to_csv(folder / "sheet.tsv", sep="\t", index_label="sample")
    codes, letters = rng.integers(4, size=GENOME, dtype=np.uint8), np.array(list("ACGT"))
    lines = np.column_stack(
        [np.frombuffer(b"ACGT", np.uint8)[codes].reshape(-1, 100), np.full(GENOME // 100, 10, np.uint8)]
    )
    (folder / "genome.fa").write_bytes(b">1\n" + lines.tobytes())
    starts = range(1, GENOME, 100_000)
    rows = [
        f'1\t.\ttranscript\t{at}\t{at + 40_000}\t.\t{rng.choice(["+", "-"])}\t.\tgene_id "g{at}";\n' for at in starts
    ]
    (folder / "genes.gtf").write_text("".join(rows))
    at = rng.integers(10, GENOME - 10, samples * MUTATIONS)
    calls = {"sample": groups.index.repeat(MUTATIONS), "chrom": 1, "pos": at + 1, "ref": letters[codes[at]]}
    calls["alt"] = letters[(codes[at] + rng.integers(1, 4, len(at))) % 4]
    pd.DataFrame(calls).to_csv(folder / "calls.tsv", sep="\t", index=False)
    write_structure(folder, groups.index, rng)


def write_structure(folder: Path, samples: pd.Index, rng: np.random.Generator) -> None:
    """For each sample, 220 segments and 100 junctions; and two tracks of the genome."""
    places = pd.MultiIndex.from_product([samples, range(1, 23), range(10)], names=["sample", "chrom", "step"])
    segments = places.to_frame(index=False)
    step = segments.pop("step")
    minor = rng.integers(3, size=len(segments))
    segments = segments.assign(start=step * 4_000_000 + 1, end=(step + 1) * 4_000_000, nMinor=minor)
    segments["nMajor"] = minor + rng.integers(3, size=len(segments))
    segments.to_csv(folder / "segments.tsv", sep="\t", index=False)

    junctions = pd.DataFrame({"sample": samples.repeat(100)})
    junctions["chrom1"] = junctions["chrom2"] = rng.integers(1, 23, len(junctions))
    junctions["start1"] = rng.integers(1, 40_000_000, len(junctions))
    junctions["start2"] = junctions["start1"] + (10 ** rng.uniform(3, 7, len(junctions))).astype(int)
    junctions["svclass"] = rng.choice(["DEL", "DUP", "INV"], len(junctions))
    junctions.to_csv(folder / "junctions.tsv", sep="\t", index=False)

    starts = np.arange(0, GENOME, 50_000)
    windows = pd.DataFrame({"chrom": 1, "start": starts, "end": starts + 50_000})
    tracks = {"forks": rng.choice(["left", "right"], len(starts)), "timing": rng.random(len(starts))}
    for name, values in tracks.items():
        windows.assign(value=values).to_csv(folder / f"{name}.bed", sep="\t", index=False, header=False)


class Inputs:
    """What the calls take, made on first use. The process works in the folder of `write_inputs`."""

    counts = cached_property(lambda _: sigkit.read_matrix("counts.tsv"))
    groups = cached_property(lambda _: sigkit.read_sheet("sheet.tsv").set_index("sample")["group"])
    mutations = cached_property(lambda _: sigkit.read_mutations("calls.tsv", "genome.fa", "genes.gtf"))
    segments = cached_property(lambda _: sigkit.read_segments("segments.tsv"))
    bins = cached_property(lambda self: sigkit.bin_genome(self.mutations))
    cone = cached_property(lambda self: sigkit.refit(self.counts, SIGNATURES, "cone"))
    fit = cached_property(lambda self: sigkit.refit(self.counts, SIGNATURES, draws=100))
    processes = cached_property(lambda self: sigkit.processes(self.counts))
    size = cached_property(lambda self: self.counts.shape[1])
    study = cached_property(lambda self: CALLS["evaluate"](self))

    @cached_property
    def saved(self) -> str:
        self.fit.save("fit", overwrite=True)
        return "fit"

    @cached_property
    def saved_study(self) -> str:
        self.study.save("study", overwrite=True)
        return "study"


def drawn(chart) -> dict:
    return sigkit.plots.spec(chart)


CALLS = {
    "read_mutations": lambda x: sigkit.read_mutations("calls.tsv", "genome.fa", "genes.gtf").catalogue(),
    "plan_files": lambda x: sigkit.plan_files("calls.tsv"),
    "read_segments": lambda x: sigkit.read_segments("segments.tsv").catalogue(),
    "Segments.scars": lambda x: x.segments.scars("GRCh37"),
    "read_rearrangements": lambda x: sigkit.read_rearrangements("junctions.tsv").catalogue(),
    "read_matrix": lambda x: sigkit.read_matrix("counts.tsv"),
    "read_sheet": lambda x: sigkit.read_sheet("sheet.tsv"),
    "read_cohort": lambda x: sigkit.read_cohort("counts.tsv", sheet="sheet.tsv", select="group=A"),
    "write_matrix": lambda x: sigkit.write_matrix(x.counts, "written.tsv", overwrite=True),
    "opportunities": lambda x: sigkit.opportunities("genome.fa"),
    "bin_genome": lambda x: sigkit.bin_genome(x.mutations).catalogue(),
    "apobec_enrichment": lambda x: sigkit.apobec_enrichment(x.mutations),
    "strand_bias": lambda x: sigkit.strand_bias(x.mutations.catalogue("SBS192"), x.groups),
    "replication_bias": lambda x: sigkit.replication_bias(x.mutations, "forks.bed"),
    "track_enrichment": lambda x: sigkit.track_enrichment(x.mutations, "timing.bed"),
    "clusters": lambda x: sigkit.clusters(x.mutations),
    "mark_clusters": lambda x: sigkit.mark_clusters(x.mutations),
    "cluster_catalogues": lambda x: sigkit.cluster_catalogues(x.mutations),
    "local_exposures": lambda x: sigkit.local_exposures(x.bins, x.cone, x.counts.sum().idxmax()),
    "attribute": lambda x: sigkit.attribute(x.mutations, x.cone),
    "simulate": lambda x: sigkit.simulate("breast", x.size, MUTATIONS),
    "learn_profile": lambda x: sigkit.learn_profile(x.counts),
    "lookalikes": lambda x: sigkit.lookalikes(x.counts, "breast"),
    "extract": lambda x: sigkit.extract(x.counts),
    "extract(reference=)": lambda x: sigkit.extract(x.counts, reference=sigkit.cosmic()),
    "split_hypermutators": lambda x: sigkit.split_hypermutators(x.counts),
    "refine_exposures": lambda x: sigkit.refine_exposures(x.cone),
    "refit": lambda x: sigkit.refit(x.counts),
    "Fit.table": lambda x: x.fit.table,
    "verdicts": lambda x: sigkit.verdicts(x.fit),
    "compare": lambda x: sigkit.compare(x.counts, ["nmf", "emu"], rank=len(SIGNATURES)),
    "differential_exposure": lambda x: sigkit.differential_exposure(x.fit, x.groups),
    "pairwise_exposure": lambda x: sigkit.pairwise_exposure(x.fit, x.groups),
    "associate": lambda x: sigkit.associate(x.fit, x.groups),
    "treatment_signature": lambda x: sigkit.treatment_signature(x.counts, x.groups, *x.groups.unique()[:2]),
    "classify": lambda x: sigkit.classify(x.fit, x.groups.iloc[::2]),
    "processes": lambda x: sigkit.processes(x.counts),
    "remove_formalin": lambda x: sigkit.remove_formalin(x.counts),
    "reconstruction_error": lambda x: sigkit.reconstruction_error(x.fit),
    "score_exposures": lambda x: sigkit.score_exposures(x.cone.exposures, x.fit.exposures),
    "evaluate": lambda x: sigkit.evaluate(["nmf"], ["lung"], [x.size], [MUTATIONS], replicates=2, workers=1),
    "plan": lambda x: sigkit.plan(
        "lung", "Signature_2", samples=[x.size], mutations=[300], by="refit", replicates=2, workers=1
    ),
    "Fit.save": lambda x: x.fit.save("fit", overwrite=True),
    "load": lambda x: sigkit.load(x.saved),
    "plots.burden": lambda x: drawn(sigkit.plots.burden(x.counts, x.groups)),
    "plots.exposures": lambda x: drawn(sigkit.plots.exposures(x.fit.exposures, order="cluster")),
    "plots.quality": lambda x: drawn(sigkit.plots.quality(x.fit.quality)),
    "plots.processes": lambda x: drawn(sigkit.plots.processes(x.processes)),
}
# Their work does not depend on the number of samples.
FIXED_CALLS = {
    "cosmic": lambda x: sigkit.cosmic(),
    "reference_for": lambda x: sigkit.reference_for(x.counts),
    "aetiology": lambda x: sigkit.aetiology(),
    "tissues": lambda x: sigkit.tissues(),
    "example": lambda x: sigkit.example(),
    "example_variants": lambda x: sigkit.example_variants(),
    "profile": lambda x: sigkit.profile("lung"),
    "match": lambda x: sigkit.match(x.cone.signatures),
    "identify": lambda x: sigkit.identify(x.cone.signatures),
    "to_genome": lambda x: sigkit.to_genome(x.cone),
    "similarity": lambda x: sigkit.similarity(x.cone.signatures),
    "decompose": lambda x: sigkit.decompose(sigkit.cosmic(2)),
    "bootstrap_similarity": lambda x: sigkit.bootstrap_similarity(x.cone.signatures),
    "signature_features": lambda x: sigkit.signature_features(x.cone.signatures),
    "score_signatures": lambda x: sigkit.score_signatures(x.cone.signatures, SIGNATURES, sigkit.cosmic()),
    "study_cost": lambda x: sigkit.study_cost(preset="paper"),
    "shipped_study": lambda x: sigkit.shipped_study().summary,
    "load_study": lambda x: sigkit.load_study(x.saved_study),
    "plots.spectrum": lambda x: drawn(sigkit.plots.spectrum(x.cone.signatures)),
    "plots.matches": lambda x: drawn(sigkit.plots.matches(x.cone.signatures)),
    "plots.save": lambda x: sigkit.plots.save(sigkit.plots.spectrum(x.cone.signatures), "figure.pdf"),
}
COMMANDS = {
    "catalogue": "catalogue calls.tsv --genome genome.fa --genes genes.gtf",
    "simulate": "simulate --samples {samples}",
    "extract": "extract counts.tsv",
    "refit": "refit counts.tsv",
    "evaluate": "evaluate --parts recovery --methods nmf --profiles lung --samples {samples} --replicates 2",
    "plan": "plan --profile lung --signature 2 --samples {samples} --mutations 300 --by refit --replicates 2",
    "run": "run counts.tsv",
}


def measure_call(name: str, folder: Path) -> str:
    """A first call loads modules and inputs, and a second is timed, unless the first was long."""
    os.chdir(folder)
    inputs, call = Inputs(), (CALLS | FIXED_CALLS)[name]
    first = timed(lambda: call(inputs)).wall
    seconds = first if first > 15 else timed(lambda: call(inputs)).wall
    return f"{seconds:.3g} s, {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:,.0f} MB"


def measure_command(words: list[str], folder: Path, **environment: str) -> str:
    """Wall time, and the memory of the command's largest process."""
    start = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([sys.executable, *words], cwd=folder, env=os.environ | environment, **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(words)} failed.")
    return f"{time.perf_counter() - start:.3g} s, {usage.ru_maxrss / 1024:,.0f} MB"


def print_table(names, measure, sizes=SIZES) -> None:
    print("| | " + " | ".join(f"{size:,} samples" for size in sizes) + " |\n|" + "---|" * (len(sizes) + 1))
    with tempfile.TemporaryDirectory() as scratch:
        folders = {size: Path(scratch, str(size)) for size in sizes}
        for size, folder in folders.items():
            folder.mkdir()
            in_own_process(write_inputs, folder, size)
        for name in names:
            print(f"| `{name}` | " + " | ".join(measure(name, *item) for item in folders.items()) + " |", flush=True)


def in_own_process(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def functions(_: argparse.Namespace) -> None:
    if missing := [name for name in sigkit.__all__ if name.islower() and name not in {"plots", *CALLS, *FIXED_CALLS}]:
        raise SystemExit(f"No benchmark covers {', '.join(missing)}.")
    for calls, sizes in ((CALLS, SIZES), (FIXED_CALLS, SIZES[:1])):
        print_table(calls, lambda name, _, folder: in_own_process(measure_call, name, folder), sizes)


def commands(_: argparse.Namespace) -> None:
    def measure(name: str, samples: int, folder: Path) -> str:
        words = ["-m", "sigkit.launch", *COMMANDS[name].format(samples=samples).split(), "--out", name]
        return f"{measure_command(words, folder)}; report {(folder / name / 'report.html').stat().st_size / 1e6:.1f} MB"

    print_table(COMMANDS, measure)


def startup(_: argparse.Namespace) -> None:
    demo = ["-m", "sigkit.launch", "run", "--example", "--overwrite"]
    with tempfile.TemporaryDirectory() as scratch:
        caches = {"NUMBA_CACHE_DIR": f"{scratch}/numba", "XDG_CACHE_HOME": f"{scratch}/cache"}
        for label, words in {
            "import sigkit": ["-c", "import sigkit"],
            "the same, with `refit` and `extract` loaded": ["-c", "from sigkit import extract, refit"],
            "sigkit --help": ["-m", "sigkit.launch", "--help"],
            "sigkit run --example, compiling": demo,
            "sigkit run --example, again": demo,
        }.items():
            print(f"| {label} | {measure_command(words, Path(scratch), **caches)} |", flush=True)


if __name__ == "__main__":
    run_parts(__doc__, startup, functions, commands)
