"""Recognise a genome build, and match the names that contigs go by."""

import re
from collections.abc import Iterable

from sigkit.errors import choose

_CHROMOSOME_LENGTHS = {
    "GRCh37": """249250621 243199373 198022430 191154276 180915260 171115067 159138663 146364022
        141213431 135534747 135006516 133851895 115169878 107349540 102531392 90354753 81195210
        78077248 59128983 63025520 48129895 51304566 155270560 59373566""",
    "GRCh38": """248956422 242193529 198295559 190214555 181538259 170805979 159345973 145138636
        138394717 133797422 135086622 133275309 114364328 107043718 101991189 90338345 83257441
        80373285 58617616 64444167 46709983 50818468 156040895 57227415""",
    "mm9": "197195432",
    "mm10": """195471971 182113224 160039680 156508116 151834684 149736546 145441459 129401213
        124595110 130694993 122082543 120129022 120421639 124902244 104043685 98207768 94987271
        90702639 61431566 171031299 91744698""",
    "mm39": """195154279 181755017 159745316 156860686 151758149 149588044 144995196 130127694
        124359700 130530862 121973369 120092757 120883175 125139656 104073951 98008968 95294699
        90720763 61420004 169476592""",
}
_BUILD_OF_LENGTH = {int(length): build for build, text in _CHROMOSOME_LENGTHS.items() for length in text.split()}
_NAMES = {
    "GRCh37": r"grch37|hg19|hs37|b37|v37|assembly19|^37$",
    "GRCh38": r"grch38|hg38|hs38|assembly38|^38$",
    "mm9": r"mm9|ncbim37",
    "mm10": r"mm10|grcm38",
    "mm39": r"mm39|grcm39",
}
BUILDS = tuple(_NAMES)
HUMAN_BUILDS = ("GRCh37", "GRCh38")
SEX_CHROMOSOMES = {"23": "X", "24": "Y"}  # as some tools number the human ones
_ANY_NAME = re.compile("|".join(f"(?P<{b}>{names})" for b, names in _NAMES.items()), re.IGNORECASE)
_REFSEQ_HUMAN = re.compile(r"NC_0000(\d\d)\.\d+")
_VCF_LENGTH = re.compile(rb"\n##contig=<[^\n]*?length=(\d{8,9})\b")
_VCF_REFERENCE = re.compile(rb"\n##reference=([^\r\n]*)")


def build_of_lengths(lengths: Iterable[int]) -> str | None:
    """The build whose chromosomes have these lengths, if only one does."""
    builds = {_BUILD_OF_LENGTH[length] for length in lengths if length in _BUILD_OF_LENGTH}
    return builds.pop() if len(builds) == 1 else None


def human_lengths(build: str) -> dict[str, int]:
    """The lengths of the chromosomes of GRCh37 or GRCh38, by contig key."""
    keys = [*map(str, range(1, 23)), "X", "Y"]
    return dict(zip(keys, map(int, _CHROMOSOME_LENGTHS[build].split()), strict=True))


def builds_named(text: str) -> set[str]:
    return {match.lastgroup or "" for match in _ANY_NAME.finditer(text)}


def build_name(build: str) -> str:
    """The bundled tables' name for a genome build: ``"GRCh37"`` for ``"hg19"``."""
    named = builds_named(str(build).strip())
    return named.pop() if len(named) == 1 else choose("genome build", build, BUILDS)


def builds_in_vcf_header(header: bytes) -> set[str]:
    """Every build that a header points to. Converted files may contradict themselves."""
    builds = set()
    if (match := _VCF_LENGTH.search(header)) and int(match[1]) in _BUILD_OF_LENGTH:
        builds.add(_BUILD_OF_LENGTH[int(match[1])])
    if match := _VCF_REFERENCE.search(header):
        builds |= builds_named(match[1].decode(errors="replace").rpartition("/")[2])
    return builds


def contig_key(name: str) -> str:
    """One key for ``1``, ``chr1`` and ``NC_000001.11``, and one for ``MT`` and ``chrM``."""
    key = name.upper().removeprefix("CHR").removesuffix(".0")
    if (match := _REFSEQ_HUMAN.fullmatch(key)) and 1 <= int(match[1]) <= 24:
        return SEX_CHROMOSOMES.get(match[1], match[1].lstrip("0"))
    return "MT" if key in ("M", "NC_012920.1") else key


def contig_order(key: str) -> tuple[bool, int, str]:
    """Sorts contig keys: the numbered by number, then the others."""
    return not key.isdecimal(), len(key), key
