name: tests

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  linux:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # a test installs the first release from the history
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: make lint test

  windows-and-macos:
    strategy:
      fail-fast: false
      matrix:
        os: [windows-latest, macos-latest, macos-15-intel]
        python: ["3.10", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - name: Install tfenv from wheels alone
        run: 'python -m pip install --only-binary :all: --editable .'
      - run: python -m pip install --editable ".[dev]"
      - run: python -m pytest tests/unit tests/integration
      - name: Build the newest release that runs here, and train in it
        run: tfenv create --device cpu
      - name: Build TensorFlow 2.8, break it, and check the diagnosis
        if: runner.os == 'Windows'
        run: python -m pytest -m extended tests/windows
