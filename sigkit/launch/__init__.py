"""The command line, notebook runs, reports and dashboards."""

import gc
import sys


def tune_interpreter() -> None:
    """Spare a process that sigkit owns two costs of loading large libraries."""
    # jsonschema takes over a second to build this optional IRI parser, which sigkit never uses.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    # At Python's threshold of 700 new objects, the collector walks every loaded module again and again.
    gc.set_threshold(20_000)
