# The tests on real Windows and macOS. .ci/run is the full check, on Linux.
name: Windows and macOS

on: [push, pull_request]

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        system: [windows-latest, macos-latest]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - name: Test, and skip what needs a program that the runner lacks
        shell: bash
        run: env -u CI python dev.py test
