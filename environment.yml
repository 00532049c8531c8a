# conda env create -f environment.yml
# The versions are pinned in pyproject.toml. pip installs them: conda-forge lags behind on JAX.
name: warmcache
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pip
  - pip:
      - --editable .[exact]
