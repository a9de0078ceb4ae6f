import sigkit
from sigkit.reference.formalin import FORMALIN
from sigkit.reference.signatures import COSMIC_KINDS, VERSIONS


def test_every_bundled_signature_has_a_cause_or_says_that_it_lacks_one():
    first = {"SBS96": "2", "CN48": "3.3", "SV32": "3.4"}
    tables = [sigkit.cosmic(v, kind) for kind in COSMIC_KINDS for v in VERSIONS if v >= first.get(kind, "3")]
    known = sigkit.aetiology()
    assert set(known.index) == {name for table in tables for name in table} | set(FORMALIN)
    unrecorded = known["cause"].str.startswith("Not recorded", na=True)
    assert known.index[unrecorded].tolist() == ["DBS21", "DBS22", "ID24", "ID25"]
    assert known.loc[["SBS4", "SBS45"], "artefact"].tolist() == [False, True]


def test_processes_group_signatures_and_are_named_only_for_known_causes():
    known = sigkit.aetiology()
    assert set(known.loc[["SBS4", "SBS92", "SBS100", "SBS109", "ID3"], "process"]) == {"tobacco"}
    assert known.loc[known["cause"].str.contains("nknown|artefact"), "process"].isna().all()
    assert known.loc[["SBS31", "SBS86", "SBS113", "SBS22c"], "treatment"].tolist() == [True, True, True, False]


def test_tissues_list_known_signatures_and_no_artefacts():
    for names in sigkit.tissues().values():
        assert {"SBS1", "SBS5"} <= set(names)
        assert not sigkit.aetiology().loc[names, "artefact"].any()
    assert [tissue for tissue, names in sigkit.tissues().items() if "SBS7c" in names] == ["skin"]
