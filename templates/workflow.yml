# Make `gate` and `verify` required checks, and keep this file from being edited without review:
# give it an owner in CODEOWNERS, or require it from another repository with a ruleset.
name: interlock

on:
  pull_request:
    # `edited` covers a change of base, and so of policy.
    types: [opened, synchronize, reopened, edited]
  pull_request_review:
    types: [submitted, dismissed]

permissions:
  contents: read

env:
  # The git URL that Interlock is installed from.
  INTERLOCK_GIT: {git}
  INTERLOCK_VERSION: "{version}"
  # In full, since a tag named origin/main would be found first.
  BASE: refs/remotes/origin/${{ github.event.pull_request.base.ref }}
  HEAD: ${{ github.event.pull_request.head.sha }}

jobs:
  # Builds the change's policy crate, so it gets no secret.
  verify:
    runs-on: ubuntu-latest
    steps:
      - name: Install Interlock
        run: {install}
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: interlock verify

  # Runs the base's generators on the change's sources, confined, so it gets no secret.
  # Install here the tools that they need.
  regenerate:
    runs-on: ubuntu-latest
    outputs:
      reproduced: ${{ steps.regenerate.outcome == 'success' }}
    steps:
      - name: Install Interlock
        run: {install}
      - name: Install bubblewrap
        run: |
          sudo apt-get update
          sudo apt-get install -y bubblewrap
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - uses: actions/checkout@v5
        with:
          ref: ${{ env.HEAD }}
          fetch-depth: 0
          persist-credentials: false
      - id: regenerate
        # A mismatch is for the gate to judge: a reviewer may have approved it.
        continue-on-error: true
        run: interlock gate --base "$BASE" --head "$HEAD" --regenerate --generated only --format github

  # The verdict. It runs nothing from the change.
  gate:
    needs: regenerate
    # A job that is skipped would count as passing.
    if: always()
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: read
    steps:
      - name: Install Interlock
        run: {install}
      - name: Find an approval of this commit by someone else with write access
        id: approval
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
          AUTHOR: ${{ github.event.pull_request.user.login }}
        run: |
          set -o pipefail
          gh api --paginate "repos/$GITHUB_REPOSITORY/pulls/$NUMBER/reviews" | jq -rs '
            add | map(select(.user and .state != "COMMENTED" and .state != "PENDING"))
            | group_by(.user.login) | map(max_by(.id))[]
            | select(.state == "APPROVED" and .commit_id == env.HEAD and .user.login != env.AUTHOR)
            | .user.login' > "$RUNNER_TEMP/approvers"
          while read -r name; do
            case $(gh api "repos/$GITHUB_REPOSITORY/collaborators/$name/permission" --jq .permission) in
              admin | write) echo "name=$name" >> "$GITHUB_OUTPUT"; break ;;
            esac
          done < "$RUNNER_TEMP/approvers"
      - uses: actions/checkout@v5
        with:
          ref: ${{ env.HEAD }}
          fetch-depth: 0
          persist-credentials: false
      - name: Judge the change
        env:
          APPROVED_BY: ${{ steps.approval.outputs.name }}
          REPRODUCED: ${{ needs.regenerate.outputs.reproduced }}
        run: |
          gate=(interlock gate --base "$BASE" --head "$HEAD" --approved-by "$APPROVED_BY")
          if [ "$REPRODUCED" = true ]; then gate+=(--generated skip); fi
          "${gate[@]}" --format markdown >> "$GITHUB_STEP_SUMMARY" || true
          "${gate[@]}" --format github
