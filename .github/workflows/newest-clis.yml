# People run the agent CLIs that they have, which are newer than the pinned ones. This finds out first.
name: Newest CLIs

on:
  schedule:
    - cron: "17 5 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  conformance:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: ./.github/actions/prepare
        with:
          python: "3.11"
      - name: Install the pinned environment
        run: tests/run --collect-only --quiet tests/ops/agents
      - name: Replace the two packages that carry the CLIs
        run: .venv/bin/uv pip install --python .venv --no-deps --upgrade claude-agent-sdk openai-codex-cli-bin
      - run: tests/run tests/ops/agents tests/ops/probe
