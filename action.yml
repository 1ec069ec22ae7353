name: lakequake
description: Runs lakequake, and puts its summary on the job's page.

inputs:
  arguments:
    description: >-
      The command and its options, as in `certify --client deltalake@latest`. They are split at
      spaces, may be quoted, and never reach a shell.
    required: true
  out:
    description: The folder for the result and the reports, if the command writes any.
    default: lakequake-run
  baseline:
    description: A file that `lakequake accept` wrote, or an earlier result.json. Its findings do not fail this run.
    default: ""
  corpus:
    description: >-
      For `explore`, a name under which its corpus is kept in the repository's cache, so that each
      run goes on from the last.
    default: ""
  passing-codes:
    description: The exit codes with which the step succeeds. A shard wants `0 1 3`.
    default: "0"

outputs:
  exit-code:
    description: 0 pass, 1 fail, 2 bad usage or input, 3 inconclusive, 4 error.
    value: ${{ steps.run.outputs.exit-code }}

runs:
  using: composite
  steps:
    - id: source
      name: Identify the source
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        digest=$(find Cargo.* crates drivers harness oracles scenarios \
          -type f -print0 | sort -z | xargs -0 sha256sum | sha256sum)
        echo "digest=${digest%% *}" >>"$GITHUB_OUTPUT"

    - id: cache
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/lakequake
        key: lakequake-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.digest }}

    - id: build
      name: Build lakequake
      if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: cargo install --locked --path "$GITHUB_ACTION_PATH/harness" --root "$RUNNER_TEMP/lakequake"

    # Saved now, since a job that finds a bug fails, and would then save nothing.
    - uses: actions/cache/save@v4
      if: steps.cache.outputs.cache-hit != 'true'
      with:
        path: ${{ runner.temp }}/lakequake
        key: ${{ steps.cache.outputs.cache-primary-key }}

    - id: corpus
      if: inputs.corpus != ''
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/lakequake-corpus
        key: lakequake-corpus-${{ inputs.corpus }}-run-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: lakequake-corpus-${{ inputs.corpus }}-run-

    - id: run
      name: Run lakequake
      shell: bash
      env:
        ARGUMENTS: ${{ inputs.arguments }}
        OUT: ${{ inputs.out }}
        BASELINE: ${{ inputs.baseline }}
        CORPUS: ${{ inputs.corpus }}
        PASSING_CODES: ${{ inputs.passing-codes }}
      run: |
        export PATH="$RUNNER_TEMP/lakequake/bin:$PATH"
        command -v uv >/dev/null || pipx install uv
        xargs printf '%s\0' <<<"$ARGUMENTS" >"$RUNNER_TEMP/lakequake-arguments"
        mapfile -d '' -t words <"$RUNNER_TEMP/lakequake-arguments"
        # A command such as `diff` writes no folder.
        [[ "$(lakequake help "${words[0]}")" == *'--out <'* ]] || OUT=
        code=0
        lakequake "${words[@]}" ${OUT:+--out "$OUT"} ${BASELINE:+--baseline "$BASELINE"} \
          ${CORPUS:+--corpus "$RUNNER_TEMP/lakequake-corpus"} || code=$?
        echo "exit-code=$code" >>"$GITHUB_OUTPUT"
        if [[ $OUT && $code != 2 && -f "$OUT/summary.md" ]]; then cat "$OUT/summary.md" >>"$GITHUB_STEP_SUMMARY"; fi
        [[ " $PASSING_CODES " == *" $code "* ]] || exit $((code > 0 ? code : 1))

    - if: ${{ !cancelled() && inputs.corpus != '' }}
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/lakequake-corpus
        key: ${{ steps.corpus.outputs.cache-primary-key }}
