"""What a spare kernel does before its visitor comes."""

import sys
from importlib import import_module

import sigkit
from sigkit import plots


def warm_up() -> None:
    """Import the pages, and load Altair's schema and the bundled tables."""
    for page in ("cohort", "cutoff", "profiles"):
        import_module(f"sigkit.launch.dashboards.{page}")
    plots.spec(plots.matches(sigkit.cosmic().iloc[:, :1]))
    sys.setswitchinterval(0.001)  # a control's handler should not queue for long behind a background fit
