# Only the interpreter. postBuild installs the course, at the versions pinned in pyproject.toml.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pip
