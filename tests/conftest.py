import os
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")

SHARED = Path(__file__).resolve().parents[2] / "shared"


def pytest_collection_modifyitems(items):
    for item in items:
        if "shared" in getattr(item, "fixturenames", ()):
            item.add_marker(pytest.mark.shared)


@pytest.fixture(scope="session")
def unavailable():
    """Call with a reason when something a test needs is missing: a skip on a laptop, a failure in CI."""
    return pytest.fail if os.environ.get("CI") else pytest.skip


@pytest.fixture(scope="session")
def shared(unavailable):
    """The folder of public data beside the checkout."""
    if not (SHARED / "data").is_dir():
        unavailable("the public test data in ../shared is not here")
    return SHARED


@pytest.fixture(scope="session")
def lung(shared):
    """TCGA's lung adenocarcinoma exomes."""
    folder = shared / "data/catalogues"
    samples = pd.read_csv(folder / "tcga_wes.samples.tsv", sep="\t").query("tcga_project == 'LUAD'")["sample"]
    return pd.read_csv(folder / "tcga_wes.SBS96.tsv.gz", sep="\t", index_col=0)[samples]
