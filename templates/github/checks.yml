# Runs the change's code, with no secret. interlock-gate.yml reads how these jobs ended, and gives the verdict.
name: interlock

on:
  pull_request:
    # `edited` covers a change of base, and so of policy.
    types: [opened, synchronize, reopened, edited]
  # A review runs no job here. The end of the empty run starts the gate again.
  pull_request_review:
    types: [submitted, dismissed]
  merge_group:
    types: [checks_requested]

permissions:
  contents: read

env:
  # Where Interlock is built from. Keep both workflows in step.
  INTERLOCK_GIT: {git}
  INTERLOCK_REV: {revision}

jobs:
  verify:
    if: github.event_name != 'pull_request_review' && (github.event.action != 'edited' || github.event.changes.base)
    runs-on: ubuntu-24.04
    concurrency:
      group: interlock-verify-${{ github.ref }}
      cancel-in-progress: true
    steps:
{install}
      - uses: actions/checkout@v5
        with:
          submodules: recursive
          persist-credentials: false
      - run: interlock verify

  regenerate:
    if: github.event_name != 'pull_request_review' && (github.event.action != 'edited' || github.event.changes.base)
    runs-on: ubuntu-24.04
    concurrency:
      group: interlock-regenerate-${{ github.ref }}
      cancel-in-progress: true
    env:
      # In full, since a tag named origin/main would be found first.
      BASE: ${{ github.event.merge_group.base_sha || format('refs/remotes/origin/{0}', github.base_ref) }}
    steps:
{install}
      - name: Install bubblewrap
        run: |
          sudo apt-get update
          sudo apt-get install -y bubblewrap
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.merge_group.head_sha || github.event.pull_request.head.sha }}
          fetch-depth: 0
          submodules: recursive
          lfs: true
          persist-credentials: false
      # Install your generators' tools and dependencies here, such as with `npm ci`.
      - id: regenerate
        run: interlock gate --base "$BASE" --regenerate --generated only --format github
