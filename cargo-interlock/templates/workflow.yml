name: interlock

on:
  pull_request:
  push:

permissions:
  contents: read

env:
  # The git URL that Interlock is installed from.
  INTERLOCK_GIT: {git}
  INTERLOCK_VERSION: "{version}"

jobs:
  verify:
    runs-on: ubuntu-latest
    steps:
      - name: Install Interlock
        run: cargo install --locked --git "${INTERLOCK_GIT:?set the repository variable INTERLOCK_GIT}" --tag "v$INTERLOCK_VERSION" cargo-interlock
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: interlock verify
