# The book's environment from conda-forge. requirements.lock has the exact versions for pip.
name: bulktail
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - make
  - pip
  # The library, in the lock file's release series, because committed outputs are compared exactly
  - joblib>=1.4
  - matplotlib-base=3.11
  - numpy=2.4
  - openpyxl>=3.1
  - pandas=3
  - pytorch=2.13
  - safetensors>=0.4
  - scipy=1.17
  - sympy=1.14
  - tqdm>=4.66
  # The book
  - beautifulsoup4
  - ipykernel
  - jupyter-book>=1.0.4,<2
  - jupytext
  - nbformat
  - nbval
  - papermill
  - pooch
  # Tests
  - distributed
  - editables
  - hatchling>=1.27
  - hypothesis
  - mypy
  - pytest
  - pytest-xdist
  - ruff
  - pip:
      # conda-forge lacks these, or has only old releases for this Python.
      - arch==9.0.0
      - playwright==1.66.1
      - pypdf==7.4.2
      - pyvinecopulib==1.0.1
      - sphinx-mathjax-offline==0.0.2
      - --editable=.
