"""Time catalogues against a bare pysam loop that counts SBS96 and checks nothing.

    python benchmarks/catalogue.py snvs maf joint indels small_files fasta_forms matrix
    python benchmarks/catalogue.py sigprofiler --peer PYTHON    the same SNVs beside SigProfilerMatrixGenerator
    python benchmarks/catalogue.py scale                        50 million SNVs on 3 Gb; needs 6 GB of disk

Inputs are synthetic, and are written to a temporary folder. Kernels are compiled before the clock starts.
"""

import gzip
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pysam
from harness import Timing, run_parts, run_peer, timed

import sigkit

SCRATCH = tempfile.TemporaryDirectory(prefix="sigkit-benchmark-")
ROOT = Path(SCRATCH.name)
COMPLEMENT = str.maketrans("ACGT", "TGCA")
LETTERS = np.frombuffer(b"ACGT", np.uint8)
HEADER = '##fileformat=VCFv4.2\n##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">\n'
COLUMNS = "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t"


@cache
def case(data):
    """One million SNVs in 100 VCFs on a 60 Mb genome."""
    options = "--seed 3 --size 60000000 --samples 100 --mutations 10000 --snv-only"
    subprocess.run([sys.executable, data / "tools/make_genome_case.py", ROOT / "case", *options.split()], check=True)
    return ROOT / "case/vcf", ROOT / "case/genome.fa"


@cache
def snv_table(data):
    table = sigkit.read_mutations(*case(data)).table
    return table[["sample", "chrom", "pos", "ref", "alt"]].astype({"chrom": str, "ref": str, "alt": str})


def write_vcf(path, rows, samples, genotypes):
    contigs = "".join(f"##contig=<ID={name}>\n" for name in dict.fromkeys(row[0] for row in rows))
    lines = (f"{c}\t{p}\t.\t{r}\t{a}\t.\tPASS\t.\tGT\t{g}\n" for (c, p, r, a), g in zip(rows, genotypes, strict=True))
    path.parent.mkdir(exist_ok=True)
    path.write_text(HEADER + contigs + COLUMNS + "\t".join(samples) + "\n" + "".join(lines))


def sites(table):
    return list(zip(*(table[name].tolist() for name in ("chrom", "pos", "ref", "alt")), strict=True))


def context(fasta, chrom, pos, alt):
    bases = fasta.fetch(chrom, pos - 2, pos + 1).upper()
    return (bases, alt) if bases[1] in "CT" else (bases.translate(COMPLEMENT)[::-1], alt.translate(COMPLEMENT))


def pysam_loop(folder, genome, joint=False):
    counts, fasta = Counter(), pysam.FastaFile(str(genome))
    for path in sorted(folder.iterdir()):
        with pysam.VariantFile(str(path)) as records:
            for record in records:
                key = context(fasta, record.chrom, record.pos, record.alts[0])
                if joint:
                    counts.update((name, key) for name, call in record.samples.items() if 1 in call["GT"])
                else:
                    counts[path.name, key] += 1
    return counts


def catalogues(source, genome, kinds=("SBS96", "SBS1536", "DBS78")):
    mutations = sigkit.read_mutations(source, genome)
    return [mutations.catalogue(kind) for kind in kinds]


def compare(name, ours, theirs, peer="pysam loop"):
    mine, other = timed(ours, 3), timed(theirs)
    report(name, mine, other, peer)
    return mine.result, other.result


def report(name, mine, other, peer):
    print(
        f"{name}: sigkit {mine.wall:.2f} s, {peer} {other.wall:.2f} s, ratio {other.wall / mine.wall:.1f} "
        f"(CPU {mine.cpu:.2f} s and {other.cpu:.2f} s, ratio {other.cpu / mine.cpu:.1f})",
        flush=True,
    )


def snvs(arguments):
    folder, genome = case(arguments.data)
    mine, other = compare("1M SNVs, 100 VCFs", lambda: catalogues(folder, genome), lambda: pysam_loop(folder, genome))
    assert mine[0].to_numpy().sum() == sum(n for (_, (bases, _)), n in other.items() if "N" not in bases)


SIGPROFILER = """
import hashlib, json, pathlib, sys, time
from SigProfilerMatrixGenerator.scripts import reference_genome_manager, save_tsb_192
from SigProfilerMatrixGenerator.scripts.SigProfilerMatrixGeneratorFunc import SigProfilerMatrixGeneratorFunc
root = pathlib.Path(sys.argv[1])
encoded = root / "tsb/synthetic"
save_tsb_192.save_tsb(root / "strings", root / "transcripts", encoded)
sums = {path.stem: hashlib.md5(path.read_bytes()).hexdigest() for path in encoded.iterdir()}
reference_genome_manager.CHECKSUMS["synthetic"] = sums
wall, cpu = time.perf_counter(), time.process_time()
matrices = SigProfilerMatrixGeneratorFunc("run", "synthetic", f"{root}/vcf/", volume=str(root))
print("\\n" + json.dumps([time.perf_counter() - wall, time.process_time() - cpu, matrices["DINUC"].to_dict()]))
"""


def sigprofiler(arguments):
    """SigProfilerMatrixGenerator with its defaults. Its clock starts after it has encoded the genome."""
    if arguments.peer is None:
        print("Skipped: give --peer.")
        return
    (folder, genome), root = case(arguments.data), ROOT / "peer"
    shutil.copytree(folder, root / "vcf")
    for name in ("strings", "transcripts", "tsb/synthetic"):
        (root / name).mkdir(parents=True)
    fasta = pysam.FastaFile(str(genome))
    for name in fasta.references:
        (root / f"strings/{name[3:]}.txt").write_text(fasta.fetch(name).upper())
        (root / f"transcripts/{name[3:]}_transcripts.txt").write_text(f"g\tt\t{name[3:]}\t1\t1000\t9000\n")
    mine = timed(lambda: catalogues(folder, genome), 3)
    wall, cpu, doublets = run_peer(arguments.peer, SIGPROFILER, root)
    report("1M SNVs, 100 VCFs", mine, Timing(wall, cpu, None), "SigProfilerMatrixGenerator")
    print(f"DBS78 cells that differ: {(pd.DataFrame(doublets) - mine.result[2]).ne(0).sum().sum()}")


def maf(arguments):
    """200,000 SNVs, each in a copy of a real 140-column GDC row."""
    genome, path = case(arguments.data)[1], ROOT / "wide.maf"
    real = pd.read_csv(arguments.data / "data/variants/gdc_2022_lusc_aliquot.maf.gz", sep="\t", skiprows=7, dtype=str)
    rows = snv_table(arguments.data).sample(200_000, random_state=0)
    wide = real.iloc[np.arange(len(rows)) % len(real)].reset_index(drop=True)
    names = ["Tumor_Sample_Barcode", "Chromosome", "Start_Position", "Reference_Allele", "Tumor_Seq_Allele2"]
    for name, column in zip([*names, "Tumor_Seq_Allele1"], [*rows, "ref"], strict=True):
        wide[name] = rows[column].to_numpy()
    options = pyarrow.csv.WriteOptions(delimiter="\t", quoting_style="none")
    pyarrow.csv.write_csv(pa.Table.from_pandas(wide), path, options)

    def loop():
        fasta, table = pysam.FastaFile(str(genome)), pd.read_csv(path, sep="\t", usecols=names)[names]
        return Counter((row[0], context(fasta, row[1], row[2], row[4])) for row in table.itertuples(index=False))

    size = f"{path.stat().st_size / 1e6:.0f} MB"
    compare(f"GDC MAF, 200,000 rows, {size}", lambda: catalogues(path, genome), loop, "pandas and pysam loop")


def joint(arguments):
    genome, rng = case(arguments.data)[1], np.random.default_rng(0)
    rows = sites(snv_table(arguments.data).iloc[::200])
    genotypes = ("\t".join(np.where(rng.random(1000) < 0.02, "0/1", "0/0").tolist()) for _ in rows)
    write_vcf(ROOT / "joint/all.vcf", rows, [f"S{n}" for n in range(1000)], genotypes)
    name = f"Joint VCF, 1,000 samples x {len(rows):,} sites"
    compare(name, lambda: catalogues(ROOT / "joint", genome), lambda: pysam_loop(ROOT / "joint", genome, joint=True))


def indels(arguments):
    """Half insertions and half deletions, of geometric length, at random places and so not left-aligned."""
    genome, rng = case(arguments.data)[1], np.random.default_rng(0)
    fasta = pysam.FastaFile(str(genome))
    for sample, table in snv_table(arguments.data).iloc[::2].groupby("sample"):
        words = zip(sites(table), rng.geometric(0.35, len(table)).tolist(), strict=True)
        long = [(c, p, r, fasta.fetch(c, p - 1, p + size).upper()) for (c, p, r, _), size in words]
        rows = [(c, p, word, r) if p % 2 else (c, p, r, r + word[:0:-1]) for c, p, r, word in long]
        write_vcf(ROOT / f"indels/{sample}.vcf", rows, [sample], ["0/1"] * len(rows))
    folder = ROOT / "indels"
    compare("500,000 indels", lambda: catalogues(folder, genome, ["ID83"]), lambda: pysam_loop(folder, genome))


def small_files(arguments):
    genome, rows, folder = case(arguments.data)[1], sites(snv_table(arguments.data)), ROOT / "small"
    for number in range(5000):
        part = rows[number::10_000]
        write_vcf(folder / f"P{number}.vcf", part, [f"P{number}"], ["0/1"] * len(part))
    compare("5,000 VCFs of 100 SNVs", lambda: catalogues(folder, genome), lambda: pysam_loop(folder, genome))


def fasta_forms(arguments):
    """The loop gets its best case, an indexed FASTA: bgzip for the compressed forms, plain for the plain one."""
    folder, genome = case(arguments.data)
    blocked, bare, plain_gzip = ROOT / "blocked.fa.gz", ROOT / "bare.fa", ROOT / "gzip.fa.gz"
    pysam.tabix_compress(str(genome), str(blocked))
    pysam.faidx(str(blocked))
    shutil.copy(genome, bare)
    plain_gzip.write_bytes(gzip.compress(genome.read_bytes(), 1))
    few = ROOT / "few"
    few.mkdir()
    for path in sorted(folder.iterdir())[:10]:
        shutil.copy(path, few)
    for name, ours, theirs in (("bgzip", blocked, blocked), ("gzip", plain_gzip, blocked), ("no index", bare, genome)):
        compare(f"100,000 SNVs, {name} FASTA", partial(catalogues, few, ours), partial(pysam_loop, few, theirs))


def matrix(arguments):
    path = arguments.data / "data/catalogues/tcga_wes.SBS96.tsv.gz"
    plain = partial(pd.read_csv, path, sep="\t", index_col=0)
    compare("Matrix of 96 x 9,493", lambda: sigkit.read_matrix(path), plain, "pandas.read_csv")


def write_large_case(folder, samples, per_contig):
    """Twelve random contigs of 250 Mb, with `per_contig` SNVs on each for every sample."""
    rng, length, width = np.random.default_rng(0), 250_000_000, 100
    (folder / "vcf").mkdir(parents=True)
    paths = [folder / f"vcf/S{number:04}.vcf" for number in range(samples)]
    for path in paths:
        path.write_text(f"{HEADER}{COLUMNS}{path.stem}\n")
    with (folder / "genome.fa").open("wb") as fasta, (folder / "genome.fa.fai").open("w") as index:
        for contig in (f"chr{number}" for number in range(11, 23)):
            bases = np.frombuffer(rng.bytes(length), np.uint8) & 3
            lines = np.full((length // width, width + 1), ord("\n"), np.uint8)
            lines[:, :-1] = np.frombuffer(bases.tobytes().translate(b"ACGT" * 64), np.uint8).reshape(-1, width)
            fasta.write(f">{contig}\n".encode())
            print(contig, length, fasta.tell(), width, width + 1, sep="\t", file=index)
            fasta.write(lines)
            template = np.frombuffer(f"{contig}\t000000000\t.\tR\tA\t.\tPASS\t.\tGT\t0/1\n".encode(), np.uint8)
            for path in paths:
                at, text = np.sort(rng.integers(length, size=per_contig)), np.tile(template, (per_contig, 1))
                text[:, 6:15] += ((at[:, None] + 1) // 10 ** np.arange(8, -1, -1) % 10).astype(np.uint8)
                text[:, 18], text[:, 20] = LETTERS[bases[at]], LETTERS[bases[at] ^ rng.integers(1, 4, per_contig)]
                with path.open("ab") as file:
                    file.write(text)


MEASURED = """
import json, re, sys, time, pathlib, sigkit
folder, count = pathlib.Path(sys.argv[1]), int(sys.argv[2])
wall, cpu = time.perf_counter(), time.process_time()
mutations = sigkit.read_mutations(sorted((folder / "vcf").iterdir())[:count], folder / "genome.fa")
total = [int(mutations.catalogue(kind).to_numpy().sum()) for kind in ("SBS96", "SBS1536", "DBS78")][0]
peak = int(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1]) * 1024
print(json.dumps([total, time.perf_counter() - wall, time.process_time() - cpu, peak]))
"""


def scale(arguments):
    """Each size runs in a new process, so its time includes imports. Peak memory is read as Linux reports it."""
    write_large_case(ROOT / "large", samples=1000, per_contig=4167)
    for files in (10, 100, 1000):
        total, wall, cpu, peak = run_peer(Path(sys.executable), MEASURED, ROOT / "large", files)
        print(f"{total:,} SNVs on 3 Gb: {wall:.1f} s (CPU {cpu:.1f} s), peak {peak / 1e9:.2f} GB", flush=True)


if __name__ == "__main__":
    run_parts(__doc__, snvs, sigprofiler, maf, joint, indels, small_files, fasta_forms, matrix, scale)
