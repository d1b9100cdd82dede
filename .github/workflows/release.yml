# A tag such as v0.1.0 makes a draft release, which a maintainer then publishes.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  # Zig cannot link glibc statically, so Linux builds its own interlock-hook.
  hook:
    strategy:
      matrix:
        system: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.system }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: .ci/static-hook
      - uses: actions/upload-artifact@v4
        with:
          name: hook-${{ matrix.system }}
          path: target/static
          if-no-files-found: error

  release:
    needs: hook
    # Only this runner has Apple's SDK. Zig links for the other systems.
    runs-on: macos-latest
    permissions:
      contents: write
      id-token: write
      attestations: write
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: Check the tag against the crates' version
        run: grep -qx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - uses: actions/download-artifact@v5
        with:
          pattern: hook-*
          path: target/static
          merge-multiple: true
      - name: Install the tools
        run: brew install cargo-zigbuild syft
      - name: Point the installer at this release
        run: |
          mkdir -p target
          url="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME"
          sed "s|@RELEASE_URL@|$url|" cargo-interlock/install.sh > target/install.sh
      - uses: goreleaser/goreleaser-action@v6
        with:
          version: "~> v2"
          args: release --clean
        env:
          GITHUB_TOKEN: ${{ github.token }}
          # `init --ci github` writes this into the workflows.
          INTERLOCK_RELEASED_FROM: ${{ github.server_url }}/${{ github.repository }}
      - uses: actions/attest-build-provenance@v3
        with:
          subject-checksums: target/dist/checksums.txt
