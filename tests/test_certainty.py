import pandas as pd
import pytest

import sigkit


@pytest.mark.parametrize(
    ("presence", "exposure", "limit", "unexplained", "verdict"),
    [
        (0.95, 100, 150, 0, "present"),
        (0.85, 100, 150, 0, "cannot tell"),
        (0.95, 70, 150, 0, "cannot tell"),  # under half the limit
        (0.95, 900, 1000, 0, "cannot tell"),  # the whole sample could go unseen
        (0.95, 100, 150, 0.04, "present"),
        (0.95, 100, 150, 0.06, "cannot tell"),  # under twice what is unexplained
        (0.05, 0, 90, 0, "absent"),
        (0.15, 0, 90, 0, "cannot tell"),
        (0.05, 0, 110, 0, "cannot tell"),  # a tenth of the sample could go unseen
        (0.05, 5, 90, 0, "cannot tell"),
    ],
)
def test_each_clause_of_the_rule_in_a_sample_of_1000_mutations(presence, exposure, limit, unexplained, verdict):
    diagnostics = {
        "presence": pd.DataFrame([presence]),
        "detection_limit": pd.DataFrame([limit]),
        "samples": pd.DataFrame({"unexplained": [unexplained], "flagged": [unexplained > 0]}),
    }
    fit = sigkit.Fit("made", pd.DataFrame([1000]), pd.DataFrame([1.0]), pd.DataFrame([exposure]), diagnostics)
    assert sigkit.verdicts(fit).at[0, 0] == verdict
