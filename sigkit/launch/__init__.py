"""The command line, notebook runs, reports and dashboards."""

import sys


def skip_slow_import() -> None:
    """Keep jsonschema from building its optional IRI parser, which takes over a second and which sigkit never uses."""
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
