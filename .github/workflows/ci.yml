name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - name: Run the tests and the lint checks on a minimal Debian 12
        # Not a container: the tests compare process IDs with those in the kernel's tracepoints.
        run: scripts/debian 12 .ci/run

  # The minimal system has no actionlint, so scripts/lint skips that check there.
  workflow:
    runs-on: ubuntu-latest
    timeout-minutes: 5
    steps:
      - uses: actions/checkout@v4
      - uses: docker://rhysd/actionlint:1.7.7
