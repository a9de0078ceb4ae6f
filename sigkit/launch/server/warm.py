"""What a spare kernel does before its visitor comes."""

import sys

from sigkit.launch import tune_interpreter


def warm_up() -> None:
    """Import the pages, and load Altair's schema and the bundled tables."""
    tune_interpreter()
    from sigkit import cosmic, plots
    from sigkit.launch.widgets import cohort, cutoff, profiles, studies  # noqa: F401

    plots.spec(plots.matches(cosmic().iloc[:, :1]))
    plots.spec(plots.cutoff_scores(studies.shipped_at_every_cutoff()))
    plots.spec(plots.score_chart(studies.shipped().summary))
    sys.setswitchinterval(0.001)  # a control's handler should not queue for long behind a background fit
