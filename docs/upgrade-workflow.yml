# Runs your tests on today's releases every week, and compares them with the last good run. Copy it to .github/workflows/.
# Set two of the repository's variables: HARNESS_SOURCE, where pip finds the harness (a path, or git+URL), and,
# if you have a runner with a GPU, HARNESS_RUNNER, its label.
name: upgrade check
on:
  schedule:
    - cron: "0 4 * * 1"
  workflow_dispatch:
permissions:
  actions: read
  contents: read
concurrency: upgrade-check

jobs:
  check:
    runs-on: ${{ vars.HARNESS_RUNNER || 'ubuntu-latest' }}
    env:
      HARNESS_SOURCE: ${{ vars.HARNESS_SOURCE }}
    steps:
      - uses: actions/checkout@v4
      - uses: astral-sh/setup-uv@v6
      - name: Install the harness
        run: |
          uv tool install "${HARNESS_SOURCE:?set the repository variable HARNESS_SOURCE}"
          uv tool dir --bin >> "$GITHUB_PATH"

      # Every run passes the history on, a failing one too, so that the last good run never expires.
      - name: Find the history
        id: earlier
        uses: actions/github-script@v7
        with:
          result-encoding: string
          script: |
            const found = await github.paginate(github.rest.actions.listArtifactsForRepo, { ...context.repo, name: "upgrade-history" });
            const own = found.filter(({ expired, workflow_run: run }) =>
              !expired && run.head_repository_id === run.repository_id && `refs/heads/${run.head_branch}` === context.ref);
            return String(own.sort((one, other) => other.id - one.id)[0]?.workflow_run.id ?? "");
      - uses: actions/download-artifact@v4
        if: ${{ steps.earlier.outputs.result }}
        with:
          name: upgrade-history
          path: harness-out/history
          run-id: ${{ steps.earlier.outputs.result }}
          github-token: ${{ github.token }}

      # It tests with pytest if the repository has tests, and otherwise with the harness's own checks.
      - name: Test today's releases
        id: test
        run: |
          history=harness-out/history today=harness-out/today
          rm -rf $today && mkdir -p $today $history/runs
          shopt -s nullglob
          for file in requirements.in requirements.txt pyproject.toml setup.py; do [ -f "$file" ] && break; done
          project=() command=()
          if [ -f setup.py ] || grep -qs '^\[build-system\]' pyproject.toml; then project=(--with .); fi
          if [ -n "$(git ls-files '*test_*.py' '*_test.py')" ]; then command=(-- python -m pytest); fi
          echo "${command:+pytest}" > $today/tools.in  # bisect installs only what the two files list
          # What the tests need is in one of these places, if anywhere. The last try says why, if it fails too.
          compile=(uv pip compile --quiet --no-header -o "$today/requirements.txt" "$file" "$today/tools.in" requirements[-_]{test,dev}*.txt)
          for tests in --{group,extra}={test,tests,dev}; do "${compile[@]}" "$tests" 2>/dev/null && break; done || "${compile[@]}"
          code=0
          harness run --stack $today/requirements.txt "${project[@]}" --out $today "${command[@]}" || code=$?
          if [ $code = 2 ]; then exit 2; fi
          cp -r $today/results "$history/runs/$(date -u +%FT%H%M%S)"
          if [ -d $history/good ]; then
            code=0
            harness report $today --baseline $history/good || code=$?
          fi
          if [ $code = 0 ]; then
            rm -rf $history/good && cp -r $today $history/good
          elif [ $code = 1 ] && [ -d $history/good ] && [ ${#command[@]} != 0 ]; then
            harness bisect --good-env $history/good/requirements.txt --bad-env $today/requirements.txt "${project[@]}" "${command[@]}" || true
          fi
          cat $today/report.md >> "$GITHUB_STEP_SUMMARY"
          exit $code

      - name: Say when each test began to fail, or became slower
        if: ${{ !cancelled() && steps.test.outcome != 'skipped' }}
        run: |
          find harness-out/history/runs -mindepth 1 -maxdepth 1 | sort | head -n -52 | xargs rm -rf  # keep a year
          harness report harness-out/history/runs/* --out harness-out/report
          sed -n '/^## What changed over time/,/^[^-#]/{/^[-#]/p}' harness-out/report/report.md >> "$GITHUB_STEP_SUMMARY"
          if [ -f harness-out/bisect.md ]; then cat harness-out/bisect.md >> "$GITHUB_STEP_SUMMARY"; fi
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() && steps.test.outcome != 'skipped' }}
        with:
          name: upgrade-history
          path: harness-out/history
          overwrite: true
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() && steps.test.outcome != 'skipped' }}
        with:
          name: report
          path: harness-out/report
          overwrite: true
