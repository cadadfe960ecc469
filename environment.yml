name: sbmlimits
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.14
  - matplotlib-base>=3.10.7
  - networkx>=3.3
  - numba>=0.61
  - numpy>=2.0.1
  - pandas>=2.2.2
  - pyarrow>=17
  - scipy>=1.15
  - hypothesis
  - pytest
  - pytest-xdist
  - threadpoolctl
  - pip
  - pip:
      - -e .  # brings Snakemake, which conda-forge does not have
