from itertools import product

import numpy as np
import pytest

import sigkit
from sigkit.reference.signatures import COSMIC_KINDS, DATA, VERSIONS

SPECIES = {"GRCh37": "human", "GRCh38": "human", "mm9": "mouse", "mm10": "mouse", "mm39": "mouse"}


@pytest.mark.parametrize("version", VERSIONS)
def test_every_set_is_filed_under_its_own_build_and_territory(version):
    """A signature that has every channel changes between territories as the sites do."""
    name = "Signature_5" if version == "2" else "SBS5"
    sites = {place: np.log(sigkit.opportunities(place[0], exome=place[1])) for place in product(SPECIES, (False, True))}
    for build, exome in sites:
        shift = np.log(sigkit.cosmic(version, build=build, exome=exome)[name] / sigkit.cosmic(version)[name])
        misfits = {place: (shift - own + sites["GRCh37", False]).std() for place, own in sites.items()}
        nearest_build, nearest_exome = min(misfits, key=misfits.get)
        assert (SPECIES[nearest_build], nearest_exome) == (SPECIES[build], exome)


@pytest.mark.parametrize("kind", COSMIC_KINDS)
def test_the_stored_spectra_are_whole_before_they_are_normalised(kind):
    with np.load(DATA / f"cosmic_{kind}.npz") as stored:
        np.testing.assert_allclose(stored["spectra"].sum(axis=1), 1, atol=0.01)
        assert stored["spectra"].min() >= 0


def test_well_known_peaks():
    assert sigkit.cosmic()["SBS2"].idxmax() == "T[C>T]A"
    assert sigkit.cosmic(kind="DBS78")["DBS1"].idxmax() == "CC>TT"
    assert sigkit.cosmic(kind="ID83")["ID1"].idxmax() == "1:Ins:T:5"


def test_versions_and_builds_as_users_write_them():
    assert sigkit.cosmic("v3.0", build="hg38").equals(sigkit.cosmic(3, build="GRCh38"))
    assert [sigkit.cosmic(version).shape[1] for version in (2, 3, 3.6)] == [30, 67, 101]
    with pytest.raises(sigkit.InputError, match="no DBS78"):
        sigkit.cosmic(2, "DBS78")


def test_the_example_is_the_published_cohort(shared):
    published = sigkit.read_matrix(shared / "data/catalogues/breast21_wgs.SBS96.tsv")
    assert sigkit.example().equals(published[sigkit.example().columns])


def test_the_example_variants_give_the_labelled_catalogue(shared):
    ours = sigkit.read_mutations(sigkit.example_variants()).catalogue()
    assert ours.equals(sigkit.read_matrix(shared / "data/chr20/breast21_chr20.expected.SBS96.tsv")[ours.columns])
