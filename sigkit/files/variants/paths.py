"""What a file's path says. Pipelines name a file by its sample, and add words for the tool and the stage."""

import os
import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from sigkit.files.text.discovery import file_stems, without_suffix
from sigkit.files.variants.callers import BY_WORD

# How far along its pipeline each word puts a file.
_STAGES = (
    dict.fromkeys(["raw", "unfiltered", "prefilter", "nofilter", "protected", "gvcf", "genome", "tmp"], -10)
    | dict.fromkeys(["filtered", "filt", "flagged", "pass", "passed", "hc", "final", "annot", "pave", "gripss"], 10)
    | dict.fromkeys(["somatic", "vep", "snpeff", "ann", "annotated", "ids", "normalized", "normalised", "call"], 1)
    | {"hisens": 1, "purple": 30}
)
_PARTS = r"snvs?|snps?|indels?|mnvs?|muts|subs|sbs|chr(?:\d+|[xym]|mt)|(?<=\.)(?:id|del|dup|inv|bnd|tra)(?=\.|$)"
_STRUCTURE_CALLERS = (
    "manta gridss esvee brass delly svaba tiddit ascat ascatngs facets cnvkit battenberg sequenza titan"
)
_OTHER_WORDS = r"""germline loh uncalled diploid_sv hard calls variants? calling annotation recalibrated results? output
    vcf small mutations sorted (?:hg\d\d|mm\d\d)_multianno svs? (?:somatic|diploid|tumor)sv cnvs? cna copynumber
    segments? cncf purity subclones segs? all(?=\.somatic) [a-z]*filter(?:ed)? funcotated cn rearrangements? structural
    (?:pcawg_)?consensus(?:[._]\d+)+ conf_\d+_to_\d+ (?<=copynumber_)extended"""
_ANY_WORD = "|".join([*_STAGES, *BY_WORD, _PARTS, *_STRUCTURE_CALLERS.split(), *_OTHER_WORDS.split()])
# Two letters that open a name, as in HC_1 and CN_1, are a sample's.
_WORD_START = r"(?:^(?![a-z]{2}[-_]\d)|[\W_]+)(?=[a-z]{2})"  # the look ahead spares trying every word on a number
_PIPELINE_WORD = re.compile(rf"{_WORD_START}(?:{_ANY_WORD})(?![^\W_])|\.g$", re.IGNORECASE)
_PART = re.compile(rf"(?<![^\W_])(?:{_PARTS})(?![^\W_])")
_ORIGIN = re.compile(
    r"(?<![^\W_])(?<!no.)(?<!non.)(somatic|germline(?![_-]filt)|loh|uncalled|diploid_?sv|snps\.ids)(?![^\W_])"
)
_BY_PRODUCT = re.compile(
    r"\.(amber|lilac|append|ploidy|repeats)\.|candidate_?(sv|small)|(^|/)(archived_files|work/\w\w/\w{30})/"
)
_RESOURCE = re.compile(r"(?<![a-z])(pon|panel.of.normals|gnomad|dbsnp|clinvar|known.?indels|gold.standard)(?![a-z])")


@dataclass
class Label:
    """What a path says, below the folder that all the files share."""

    stem: str  # the name less its format, with the folders that tell it from namesakes
    key: str  # the same less the pipeline's words: what the files of one sample share
    path: str = ""  # in lower case

    @cached_property
    def words(self) -> list[str]:
        return re.split(r"[\W_]+", self.path)

    @property
    def root(self) -> str:
        """The key's first word, which a patient's files often share."""
        return re.split(r"[._/]", self.key)[0]

    @property
    def parts(self) -> frozenset[str]:
        """Words such as snvs and chr7, which mark one part of a sample's calls."""
        return frozenset(_PART.findall(self.path))

    @property
    def structure_callers(self) -> set[str]:
        return set(self.words).intersection(_STRUCTURE_CALLERS.split())

    @property
    def stage(self) -> int:
        words = {*self.words, "gvcf"} if ".g.vcf" in self.path else set(self.words)
        return sum(_STAGES[word] for word in words & _STAGES.keys())

    @property
    def is_by_product(self) -> bool:
        return bool(_BY_PRODUCT.search(self.path))

    @property
    def is_resource(self) -> bool:
        return bool(_RESOURCE.search(self.path.rpartition("/")[2]))

    @property
    def not_somatic(self) -> str:
        """The word, such as germline, that says so. One in the middle of a sample's name says nothing."""
        found = ""
        for name in without_suffix(self.path).split("/"):
            for word in _ORIGIN.finditer(name):
                if name.startswith(f"{word[1]}.") or not _cleaned(name[word.start() :]):
                    found = word[1]
        return "" if found == "somatic" else found


def label_paths(paths: list[Path]) -> dict[Path, Label]:
    depth = len(os.path.commonprefix([path.parts[:-1] for path in paths]))  # noqa: RUF071 (of parts, not characters)
    stems = file_stems(paths)
    namesakes = defaultdict(list)
    for path in paths:
        name = _cleaned(stems[path].rpartition("/")[2])
        folders = [folder for folder in map(_cleaned, path.parts[depth:-1]) if not _mentions(name, folder)]
        namesakes[name].append((path, folders))
    labels = {}
    for name, group in namesakes.items():
        shared = set.intersection(*(set(folders) for _, folders in group)) if name else set()
        for path, folders in group:
            own = [folder for folder in folders if folder not in shared]
            key = "/".join(filter(None, [*own, name]))
            if not key:  # the nearest folder that is named by more than a pipeline's words
                key = next(filter(None, map(_cleaned, reversed(path.parts[1:-1]))), stems[path])
            labels[path] = Label(stems[path], key, "/".join(path.parts[depth:]).lower())
    return labels


def _mentions(name: str, folder: str) -> bool:
    """P1T.vcf says all that its folder P1 does, but hg38.vcf does not say 3 or 8."""
    return name.startswith(folder) or bool(re.search(rf"[\W_]{re.escape(folder)}(?!\d)", name))


def _cleaned(name: str) -> str:
    return _PIPELINE_WORD.sub("", name).strip("._- ")
