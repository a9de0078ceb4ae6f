import numpy as np
import pandas as pd
import pytest

import sigkit


def with_cell(value):
    catalogue = sigkit.example().astype(object if isinstance(value, str) else float)
    catalogue.loc["A[C>T]G", "PD3904a"] = value
    return catalogue


@pytest.mark.parametrize("function", [sigkit.refit, sigkit.extract])
@pytest.mark.parametrize(
    ("catalogue", "message"),
    [
        (lambda: with_cell(-1), r"-1.0 for sample 'PD3904a', channel 'A\[C>T\]G'"),
        (lambda: with_cell(np.nan), "nan for sample 'PD3904a'"),
        (lambda: with_cell(np.inf), "inf for sample 'PD3904a'"),
        (lambda: with_cell("many"), "many for sample 'PD3904a'"),
        (lambda: sigkit.example().T, "Transpose"),
        (lambda: sigkit.example().iloc[:, [0, 0]], "repeats sample"),
        (lambda: sigkit.example() / sigkit.example().sum(), "proportions"),
        (lambda: sigkit.example().to_numpy(), "must be a DataFrame"),
        (lambda: pd.DataFrame(np.ones((1, 200_001))), "the limit is 200,000"),
    ],
)
def test_a_bad_catalogue_is_explained(function, catalogue, message):
    with pytest.raises(sigkit.InputError, match=message):
        function(catalogue())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "best"}, "Choose one of: cohort, cone"),
        ({"method": "cone", "restarts": 3}, "no option 'restarts'"),
        ({"signatures": sigkit.cosmic().iloc[1:]}, r"only the catalogue has 'A\[C>A\]A'"),
        ({"signatures": sigkit.cosmic().assign(SBS1=0)}, "'SBS1' is all zeros"),
        ({"signatures": ["SBS1", "SBS999"]}, "SBS999"),
        ({"seed": -1}, "seed must be"),
    ],
)
def test_bad_options_are_explained(options, message):
    with pytest.raises(sigkit.InputError, match=message):
        sigkit.refit(sigkit.example(), **options)
