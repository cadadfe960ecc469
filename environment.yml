name: sbmlimits
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.15
  - c-compiler  # for immutables, which Snakemake needs
  - pip
  - pip:  # conda-forge has neither Snakemake, nor numba for this Python
      - -e .
      - hypothesis
      - igraph
      - openpyxl
      - pytest
      - pytest-xdist
