"""The three dashboards, and the server that shows them."""

import sys

# How the server tells its kernels what visitors may open.
FOLDER_VARIABLE = "SIGKIT_DASHBOARD_FOLDER"
GENOME_VARIABLE = "SIGKIT_DASHBOARD_GENOME"


def skip_slow_import() -> None:
    """Keep jsonschema from building its optional IRI parser, which takes over a second and no page uses."""
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
