name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        node: [20, 24]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: ${{ matrix.node }}
          cache: npm

      - name: Run every check
        if: runner.os == 'Linux'
        # Ubuntu keeps unprivileged programs from making the user namespaces that the sandbox needs.
        run: |
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
          bash .ci/run

      # On Linux, .ci/run has run this. Here the files that need Linux are counted as skipped.
      - name: Run the tests
        if: runner.os != 'Linux'
        run: npm test
