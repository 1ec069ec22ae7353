# Certifies the newest release of each client in four shards, and explores it from where the last
# night stopped. It fails on what the client's baseline lacks.
name: nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  shard:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        client: &clients [deltalake, pyiceberg]
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v4
      - uses: ./
        with:
          arguments: >-
            certify --client ${{ matrix.client }}@latest --budget 20m
            --seed ${{ github.run_id }} --shard ${{ matrix.shard }}/4
          out: shard
          passing-codes: 0 1 3
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: ${{ matrix.client }}-shard-${{ matrix.shard }}
          path: shard
          overwrite: true

  merge:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        client: *clients
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          pattern: ${{ matrix.client }}-shard-*
      - uses: ./
        with:
          arguments: >-
            merge ${{ matrix.client }}-shard-1 ${{ matrix.client }}-shard-2
            ${{ matrix.client }}-shard-3 ${{ matrix.client }}-shard-4
          out: whole
          baseline: ${{ hashFiles(format('baselines/{0}.yaml', matrix.client)) && format('baselines/{0}.yaml', matrix.client) }}
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: ${{ matrix.client }}
          path: whole
          overwrite: true

  explore:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        client: *clients
    steps:
      - uses: actions/checkout@v4
      - uses: ./
        with:
          arguments: explore --client ${{ matrix.client }}@latest --budget 20m
          out: explored
          corpus: ${{ matrix.client }}
          baseline: ${{ hashFiles(format('baselines/{0}.yaml', matrix.client)) && format('baselines/{0}.yaml', matrix.client) }}
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: ${{ matrix.client }}-explored
          path: explored
          overwrite: true
