# Compares last week's lock with today's, and names the release that changed a result. Copy it to .github/workflows/.
# It expects your dependencies in requirements.in, and the harness where pip can install it from.
name: upgrade check
on:
  schedule:
    - cron: "0 4 * * 1"
  workflow_dispatch:
permissions:
  contents: read

jobs:
  diff:
    runs-on: ubuntu-latest
    env:
      HARNESS_SOURCE: ${{ vars.HARNESS_SOURCE || '.' }}  # a path, or git+URL
    steps:
      - uses: actions/checkout@v4
      - uses: astral-sh/setup-uv@v6
      - name: Lock as of last week and as of today
        run: |
          uv pip compile requirements.in --exclude-newer "$(date -u -d '7 days ago' +%F)" -o old.lock
          uv pip compile requirements.in -o new.lock
      # For your own script, add it at the end: -- python train.py --exp-dir {tmp}
      - name: Compare them
        run: uvx --from "$HARNESS_SOURCE" harness diff --stack old.lock --stack new.lock --blame
      - name: Write the summary
        if: ${{ !cancelled() && hashFiles('harness-out/diff.md') != '' }}
        run: cat harness-out/diff.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: diff
          path: |
            harness-out
            *.lock
