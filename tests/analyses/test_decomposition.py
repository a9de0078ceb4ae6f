import numpy as np
import pandas as pd
import pytest

import sigkit


@pytest.mark.parametrize(
    "mix",
    [
        {"SBS4": 1},
        {"SBS2": 0.55, "SBS13": 0.45},
        {"SBS5": 0.7, "SBS1": 0.3},
        {"SBS18": 0.5, "SBS7a": 0.3, "SBS17b": 0.2},
    ],
)
def test_a_planted_mix_is_named_with_its_shares(mix):
    row = sigkit.decompose((sigkit.cosmic()[list(mix)] @ pd.Series(mix)).to_frame("x").iloc[::-1]).loc["x"]
    assert row["decomposition"] == " + ".join(f"{name} {share:.0%}" for name, share in mix.items())
    assert (row["parts"], row["part_1"]) == (len(mix), next(iter(mix)))
    assert row["cosine"] == pytest.approx(1)


def test_a_mix_is_not_grown_from_a_lookalike_of_the_whole():
    row = sigkit.decompose(sigkit.example()[["PD4192a"]]).iloc[0]
    assert (
        row["part_1"] == "SBS3" and row["cosine"] > 0.96
    )  # from its closest single signature, the search ends at 0.94


def test_a_signature_missing_from_the_reference_is_new():
    reference = sigkit.cosmic()
    assert sigkit.decompose(reference[["SBS17a"]], reference.drop(columns="SBS17a")).iloc[0, 0] == "new"


def test_nothing_in_common_is_new_and_parts_are_limited():
    reference = pd.DataFrame(np.eye(4)[:, :3], list("abcd"), list("PQR"))
    table = sigkit.decompose(
        pd.DataFrame({"apart": [0, 0, 0, 1], "all": [3, 2, 1, 0]}, list("abcd")), reference, most=2
    )
    assert list(table["decomposition"]) == ["new", "P 60% + Q 40%"]
    assert list(table["cosine"]) == pytest.approx([0, np.sqrt(13 / 14)])
