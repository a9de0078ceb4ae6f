# From a clone: micromamba create -f environment.yml (or conda env create -f environment.yml)
name: sigkit
channels:
  - conda-forge
dependencies:
  - python>=3.11,<3.14
  - numba>=0.61
  - numpy>=2
  - pandas>=3
  - pyarrow>=17
  - scipy>=1.15
  - pip
  - pip:
      - pysam>=0.22 # not on conda-forge
      - . # sigkit, and the rest of what pyproject.toml lists
