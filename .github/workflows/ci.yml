name: ci

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  lint:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - run: .ci/run lint

  # The rest of `.ci/run` needs packages that Debian has and Ubuntu lacks.
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run test

  # Tests that need Linux or Unix are behind cfg gates, so each system runs what it compiles.
  macos:
    runs-on: macos-latest
    timeout-minutes: 90
    env:
      # The usual folder lies behind a symlink, and leaves little room for a Unix socket's path.
      TMPDIR: /private/tmp
    steps:
      - uses: actions/checkout@v5
      - name: Install the tools that the tests' scripts use
        # They are written for a recent bash and GNU's options, as in `sed -i`, `touch -d` and `timeout`.
        # The system has zsh, and the runner has git, Python and OpenSSH.
        run: |
          brew install bash coreutils findutils git-lfs gnu-sed grep jq
          for name in coreutils findutils gnu-sed grep; do
            echo "$(brew --prefix "$name")/libexec/gnubin" >> "$GITHUB_PATH"
          done
          echo "$(brew --prefix bash)/bin" >> "$GITHUB_PATH"
      - run: cargo run --locked --bin interlock -- verify examples/repository
      - name: Test the libraries
        # The two that are skipped make file names that are not UTF-8, which APFS refuses.
        run: >-
          cargo test --locked --no-fail-fast --workspace --exclude cargo-interlock --
          --skip what_a_call_changes_or_removes_comes_back
          --skip it_comes_back_when_the_baseline_is_old_too
      - name: Test the command line's own modules
        if: ${{ !cancelled() }}
        run: cargo test --locked --package cargo-interlock --lib
      - name: Test the programs
        if: ${{ !cancelled() }}
        # Some of these tests assume Linux and have no gate yet. Remove this line once the step has passed.
        continue-on-error: true
        run: cargo test --locked --no-fail-fast --package cargo-interlock --test e2e

  # The e2e tests cannot run here. They keep the programs out of the real home folder by setting HOME,
  # which Windows ignores, and they give Unix paths to `sh`. What does run needs only Rust and MSVC.
  windows:
    runs-on: windows-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - run: cargo run --locked --bin interlock -- verify examples/repository
      - name: Test the libraries
        run: cargo test --locked --no-fail-fast --workspace --exclude cargo-interlock
      - name: Test the command line's own modules
        if: ${{ !cancelled() }}
        run: cargo test --locked --package cargo-interlock --lib
