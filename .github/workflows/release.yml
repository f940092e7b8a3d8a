# Builds every package, tries each on a real machine of its kind, and drafts a release for a tag.
# This workflow has been linted, but it has never run.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 30
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git xz-utils bzip2
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$PWD"
      - run: packaging/build
        env:
          RELEASE_URL: ${{ github.server_url }}/${{ github.repository }}/releases/download/${{ github.ref_name }}
      - name: Check that the tag is the program's version
        if: github.ref_type == 'tag'
        run: test "$(build/infermeter --version)" = "infermeter ${GITHUB_REF_NAME#v}"
      - run: make -j "$(nproc)" -C build/windows test-programs
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: build/packages
      - uses: actions/upload-artifact@v4
        with:
          name: windows-tests
          path: build/windows/tests/**/*.exe

  test:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - if: runner.os == 'macOS'
        run: python3 -m pip install --break-system-packages pytest pytest-xdist
      - run: make test

  try-linux:
    needs: build
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, system: x86_64, debian: amd64 }
          - { runner: ubuntu-24.04-arm, system: aarch64, debian: arm64 }
          - { runner: ubuntu-24.04-arm, system: armv7, debian: armhf }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with: { name: packages, path: packages }
      - run: make deps all
      - name: The .deb
        run: |
          sudo dpkg --add-architecture ${{ matrix.debian }}
          sudo apt-get update
          sudo apt-get install -y ./packages/*_${{ matrix.debian }}.deb libcurl4t64:${{ matrix.debian }}
          packaging/try build /usr/bin/infermeter
      - name: The tarball
        run: |
          tar -xf packages/*-linux-${{ matrix.system }}.tar.gz -C "$RUNNER_TEMP"
          packaging/try build "$RUNNER_TEMP"/infermeter-*/bin/infermeter
      - name: The wheel
        if: matrix.system != 'armv7' # the runner's Python has 64 bits
        run: packaging/try build pipx run --no-cache --spec "$PWD"/packages/*manylinux*_${{ matrix.system }}.whl infermeter

  try-macos:
    needs: build
    runs-on: macos-15
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with: { name: packages, path: packages }
      - run: make deps all
      - name: The tarball
        run: |
          tar -xf packages/*-macos-arm64.tar.gz -C "$RUNNER_TEMP"
          packaging/try build "$RUNNER_TEMP"/infermeter-*/bin/infermeter
      - name: The wheel
        run: packaging/try build pipx run --no-cache --spec "$PWD"/packages/*macosx*.whl infermeter
      - name: The formula, with its unpublished source put into Homebrew's cache
        run: |
          brew tap-new --no-git local/infermeter
          cp packages/infermeter.rb "$(brew --repository local/infermeter)/Formula"
          cp packages/*-source.tar.gz "$(brew --cache --build-from-source local/infermeter/infermeter)"
          brew install --build-from-source local/infermeter/infermeter
          brew test local/infermeter/infermeter
          packaging/try build "$(brew --prefix)/bin/infermeter"

  try-windows:
    needs: build
    runs-on: windows-2025
    timeout-minutes: 15
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with: { name: packages, path: packages }
      - uses: actions/download-artifact@v4
        with: { name: windows-tests, path: build/tests }
      - run: build/tests/unit-tests.exe
      # Git's bash has libcurl-4.dll on its PATH.
      - name: The zip
        run: |
          unzip -q packages/*.zip
          packaging/try build "$PWD"/infermeter-*/infermeter.exe
      - name: The wheel
        run: packaging/try build pipx run --no-cache --spec "$PWD"/packages/*win_amd64.whl infermeter

  draft:
    if: github.ref_type == 'tag'
    needs: [test, try-linux, try-macos, try-windows]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with: { name: packages }
      - run: |
          sha256sum infermeter* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --repo "$GITHUB_REPOSITORY" --notes "See CHANGELOG.md." ./*
        env:
          GH_TOKEN: ${{ github.token }}
