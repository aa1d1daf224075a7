# An example for a fork or a clone of the harness. Copy it to .github/workflows/.
name: speech stack
on:
  schedule:
    - cron: "0 3 * * 1"
  workflow_dispatch:
permissions:
  contents: read

jobs:
  list:
    runs-on: ubuntu-latest
    outputs:
      stacks: ${{ steps.list.outputs.stacks }}
    steps:
      - uses: actions/checkout@v4
      - uses: astral-sh/setup-uv@v6
      - id: list
        run: echo "stacks=$(uvx nox --list --json --tags default | jq -c '[.[].session]')" >> "$GITHUB_OUTPUT"

  cpu:
    needs: list
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        stack: ${{ fromJson(needs.list.outputs.stacks) }}
    steps:
      - uses: actions/checkout@v4
      - uses: astral-sh/setup-uv@v6
      - run: uvx nox -s "$STACK"
        env:
          STACK: ${{ matrix.stack }}
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: results-cpu-${{ strategy.job-index }}
          path: harness-out/results

  gpu:
    runs-on: [self-hosted, linux, gpu]
    steps:
      - uses: actions/checkout@v4
      - uses: astral-sh/setup-uv@v6
      - run: uvx nox -- --require-gpu
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: results-gpu
          path: harness-out/results

  report:
    needs: [cpu, gpu]
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: astral-sh/setup-uv@v6
      - uses: actions/download-artifact@v4
        with:
          pattern: results-*
          path: downloaded
      - run: uvx nox -s report -- downloaded/* --out merged
      - run: cat merged/report.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        with:
          name: report
          path: merged
