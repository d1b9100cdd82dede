# A tag such as v0.1.0 makes a draft release, which a maintainer publishes once every job has passed.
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
      - name: Install a C compiler for ring and the other C sources, glibc's static library, and readelf
        run: sudo apt-get update -qq && sudo apt-get install -qq --no-install-recommends binutils gcc libc6-dev
      - run: .ci/static-hook
      - uses: actions/upload-artifact@v4
        with:
          name: hook-${{ matrix.system }}
          path: target/static
          if-no-files-found: error

  release:
    needs: hook
    # Only this runner has Apple's SDK. Zig compiles the C sources, such as ring's, and links for the other systems.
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
        run: brew install cargo-zigbuild syft zig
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
      - uses: actions/upload-artifact@v4
        with:
          name: archives
          path: |
            target/dist/*.tar.gz
            target/dist/checksums.txt
          if-no-files-found: error

  # Most archives are cross-compiled, so this is the first time that their programs start.
  try:
    needs: release
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-24.04, ubuntu-24.04-arm, macos-latest, windows-latest]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 20
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v5
        with:
          name: archives
          path: target/dist
      - name: Install with the installer
        run: |
          python3 -m http.server --bind 127.0.0.1 --directory target/dist 8000 >/dev/null 2>&1 &
          trap 'kill $!' EXIT
          curl --fail --silent --retry 10 --retry-connrefused http://127.0.0.1:8000/checksums.txt
          INTERLOCK_RELEASE_URL=http://127.0.0.1:8000 sh cargo-interlock/install.sh
      - run: ~/.local/bin/interlock verify examples/repository
      - name: Install bubblewrap
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update -qq && sudo apt-get install -qq bubblewrap
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - name: Try the write supervisor and the brokered network
        if: runner.os == 'Linux'
        run: |
          export PATH=$HOME/.local/bin:$PATH
          examples/exclusive-publish/demo.sh
          cd "$(mktemp -d -p "$HOME")" && git init -q && mkdir .interlock
          echo '{"protocol": "interlock.spec.v2", "policy_id": "try", "actors": ["agent"],
            "extends": ["builtin:only-known-hosts", "builtin:allow-rest"]}' > .interlock/policy.json
          # The refusal needs nftables with NAT. Lending makes a certificate authority, which needs ring.
          TRY_TOKEN=made-up-for-this-check interlock run --tier supervisor --lend TRY_TOKEN=lent.test -- \
            curl --silent http://denied.test > answer
          grep other-hosts answer
