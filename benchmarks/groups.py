"""Whether the tests of groups hold their error rates.

shuffled   false positives of `associate` on real cohorts with random labels
planted    its power and the coverage of its intervals, with a signature added to half of each real cohort
untreated  how often `treatment_signature` gives p <= 0.05 and 0.01 for clones that differ only among themselves
treatment  `treatment_signature` beside subtraction and extraction, on simulated clones
"""

from itertools import product

import numpy as np
import pandas as pd
from harness import read_table, run_parts

import sigkit
from sigkit.analyses.treatment import same_spectrum

SHUFFLES = 100
SAMPLES = 120
PLANTED = [("SBS13", 0.05), ("SBS18", 0.05), ("SBS4", 0.15), ("SBS3", 0.15)]  # peaked to flat
AGENTS = ["SBS3", "SBS4", "SBS7a", "SBS11", "SBS17b", "SBS22a", "SBS24", "SBS31", "SBS35", "SBS88"]


def real_cohorts(data):
    folder = data / "data/catalogues"
    projects = pd.read_csv(folder / "tcga_wes.samples.tsv", sep="\t").set_index("sample")["tcga_project"]
    exomes = read_table(folder / "tcga_wes.SBS96.tsv.gz")
    exomes.attrs = {"territory": "exome"}
    cohorts = {"breast genomes": read_table(folder / "breast_icgc_wgs.SBS96.tsv")}
    cohorts["colon exomes"] = exomes[projects.index[projects == "COAD"]]
    return {name: each.sample(SAMPLES, axis=1, random_state=0) for name, each in cohorts.items()}


def random_designs(rng, burdens):
    """Each design's column x, with the options of `associate`, for samples that are in random order."""
    halves = np.resize(["a", "b"], SAMPLES)
    return {
        "3 against 3": ({"x": halves[:6]}, {}),
        "5 against 115": ({"x": np.arange(SAMPLES) < 5}, {}),
        "60 against 60": ({"x": halves}, {}),
        "60 against 60, in mutations": ({"x": halves}, {"shares": False}),
        "four groups": ({"x": np.repeat(list("abcd"), [5, 15, 30, 70])}, {}),
        "a skewed measurement": ({"x": rng.lognormal(size=SAMPLES)}, {}),
        "adjusted for burden": (
            {"x": rng.normal(size=SAMPLES) + np.log(burdens), "z": np.log(burdens)},
            {"adjust": "z"},
        ),
        "10 pairs": ({"x": halves[:20], "z": np.arange(20) // 2}, {"pair": "z"}),
    }


def shuffled(arguments):
    rng = np.random.default_rng(0)
    for cohort, catalogue in real_cohorts(arguments.data).items():
        fit = sigkit.refit(catalogue, workers=1)
        rows = []
        for _ in range(SHUFFLES):
            burdens = catalogue.sum().sample(frac=1, random_state=rng)
            for design, (columns, options) in random_designs(rng, burdens.to_numpy()).items():
                sheet = pd.DataFrame(columns, burdens.index[: len(columns["x"])])
                table = sigkit.associate(fit, sheet, "x", **options)
                rows.append((design, (table["p_value"] <= 0.05).mean(), table["significant"].any()))
        rates = pd.DataFrame(rows, columns=[cohort, "p <= 0.05", "any significant"]).groupby(cohort, sort=False).mean()
        print(rates.round(3).to_string())


def planted(arguments):
    rng = np.random.default_rng(0)
    for (cohort, real), (name, share) in product(real_cohorts(arguments.data).items(), PLANTED):
        signature = sigkit.reference_for(real)[0][name].loc[real.index]
        added = rng.poisson(np.outer(signature, real.sum() * share / (1 - share)))
        fit = sigkit.refit(pd.concat([real, (real + added).add_suffix("+")], axis=1), workers=1)
        truth = share * (1 - fit.shares.loc[name, real.columns].mean())  # what was there already is diluted
        rows = []
        for size, _ in product((3, 10, 30), range(SHUFFLES)):
            names = rng.permutation(real.columns)
            sheet = pd.Series(np.repeat([False, True], size), [*names[:size], *(names[-size:] + "+")])
            row = sigkit.associate(fit, sheet).reindex([name]).iloc[0]
            covered = np.nan if pd.isna(row["effect"]) else float(row["lower"] <= truth <= row["upper"])
            rows.append((size, row["q_value"] <= 0.05, row["effect"] / truth, covered, row["upper"] - row["lower"]))
        table = pd.DataFrame(rows, columns=["a group", "found", "effect over truth", "covered", "width"])
        print(f"{share:.0%} of {name} in {cohort}\n{table.groupby('a group').mean().round(2).to_string()}")


def clones(rng, agent, background, added):
    """Four controls and four treated clones, whose exposures each vary by 20%."""
    means = np.outer([0.45 * background, 0.45 * background, 0.1 * background, added], np.ones(8))
    means[3, :4] = 0
    exposures = means * rng.lognormal(0, 0.2, means.shape)
    return (sigkit.cosmic()[["SBS5", "SBS18", "SBS1", agent]] @ exposures).apply(rng.poisson), exposures[3, 4:]


def untreated(arguments):
    rng, background = np.random.default_rng(0), sigkit.cosmic()[["SBS5", "SBS18"]].to_numpy()
    for size, scatter in product((2, 3, 4), (0.2, 0.6)):
        exposures = 2500 * rng.lognormal(0, [[0.2], [scatter]], (2000, 2, 2 * size))
        p_values = np.array([same_spectrum(*np.hsplit(counts, 2)) for counts in rng.poisson(background @ exposures)])
        print(
            f"{size} a group, SBS18 varies by {scatter:.0%}:", *(f"{np.mean(p_values <= p):.3f}" for p in (0.05, 0.01))
        )


def treatment(arguments):
    rng, groups, rows = np.random.default_rng(0), ["control"] * 4 + ["treated"] * 4, []
    for (background, added), agent in product([(1000, 200), (300, 150), (5000, 1500), (1000, 0)], AGENTS * 2):
        catalogue, exposures = clones(rng, agent, background, added)
        truth = sigkit.cosmic()[agent]
        fit = sigkit.treatment_signature(catalogue, groups)
        row = {"background": background, "added": added, "p <= 0.05": fit.diagnostics["p_value"] <= 0.05}
        if added:
            controls = catalogue.iloc[:, :4].sum(axis=1).to_frame("controls") + 0.5
            found = {
                "cosine": fit.signatures["treatment"],
                "by subtraction": (catalogue @ np.repeat([-1, 1], 4)).clip(lower=0),
                "controls fixed": sigkit.extract(catalogue, rank=2, fixed=controls, workers=1).signatures.iloc[:, 1],
                "by extract": sigkit.extract(catalogue, rank=2, workers=1).signatures,
            }
            row |= {name: sigkit.similarity(each, truth).max(axis=None) for name, each in found.items()}
            limits = [fit.diagnostics[name]["treatment"] for name in ("signature_lower", "signature_upper")]
            row["peaks covered"] = truth.between(*limits)[truth > 0.01].mean()
            lower, upper = (fit.diagnostics[name].loc["treatment"].iloc[4:] for name in ("lower", "upper"))
            row["found over added"] = fit.exposures.loc["treatment"].sum() / exposures.sum()
            row["exposures covered"] = ((lower <= exposures) & (exposures <= upper)).mean()
        rows.append(row)
    table = pd.DataFrame(rows).groupby(["background", "added"], sort=False)
    print(table.mean().assign(lowest_cosine=table["cosine"].min()).round(2).to_string())


if __name__ == "__main__":
    run_parts(__doc__, shuffled, planted, untreated, treatment)
