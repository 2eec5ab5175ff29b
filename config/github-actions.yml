# Copy to .github/workflows/splitter.yml. Set SPLITTER_SOURCE below to what pip should install: a wheel, or a git+
# URL of splitter with a tag. It stands in this file because pull requests from forks may get no repository
# variables. The package called `splitter` on PyPI is another project.
name: splitter
on:
  pull_request:
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # --since looks for the commit where the branch began
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install "$SPLITTER_SOURCE"
        env:
          SPLITTER_SOURCE: git+URL-OF-SPLITTER@A-TAG
      - run: splitter check --since "origin/$GITHUB_BASE_REF" --allow-empty --frozen --format github
