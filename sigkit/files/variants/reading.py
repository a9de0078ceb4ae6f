"""Read the files of a plan into one set of calls."""

from collections import defaultdict

from sigkit.errors import InputError
from sigkit.files.variants import mfvf
from sigkit.files.variants.calls import Calls
from sigkit.files.variants.plan import FilePlan
from sigkit.files.variants.records import Records, Rules
from sigkit.progress import track


def read_calls(plan: FilePlan, rules: Rules, *, with_contexts: bool) -> Calls:
    if plan.problems:
        raise InputError(plan.problems[0])
    calls = Calls(with_contexts)
    call_sets: defaultdict[str, dict[str, int]] = defaultdict(dict)  # numbered within each sample
    for file in track(plan.used_files, "Reading variants"):
        numbers = []
        for column in file.columns:
            if column.used and plan.choice.min_callers > 1:
                known = call_sets[column.sample]
                numbers.append(known.setdefault(column.call_set, len(known)))
        with file.layout() as layout:
            if "chrom" in layout.roles:
                Records(layout, file, calls, rules, numbers).read()
            else:
                mfvf.read_mfvf(layout, calls)
    return calls
