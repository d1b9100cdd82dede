# Gives the verdict as the commit status `interlock`. Make that the one required check.
# GitHub runs the default branch's copy of this file, and nothing from the change is checked out or run.
name: interlock-gate

on:
  workflow_run:
    workflows: [interlock]
    types: [completed]
  # Only a run on the default branch can fill the cache that all pull requests read.
  push:
    branches: [{trunk}]

permissions:
  contents: read

env:
  # Where Interlock is built from. Keep both workflows in step.
  INTERLOCK_GIT: {git}
  INTERLOCK_REV: {revision}

jobs:
  cache:
    if: github.event_name == 'push'
    runs-on: ubuntu-24.04
    concurrency: interlock-cache
    steps:
{install}

  gate:
    if: github.event_name == 'workflow_run'
    runs-on: ubuntu-24.04
    # One at a time for a commit, so that the last verdict is that of the latest reviews.
    concurrency: interlock-gate-${{ github.event.workflow_run.head_sha }}
    permissions:
      actions: read
      contents: read
      pull-requests: read
      statuses: write
    env:
      HEAD: ${{ github.event.workflow_run.head_sha }}
      # Set this to --monitor for a trial, in which the verdict is reported and nothing fails.
      MODE: ""
    steps:
      - name: Withdraw the last verdict
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh api --silent "repos/$GITHUB_REPOSITORY/statuses/$HEAD" -f context=interlock -f state=pending
{install}
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          submodules: recursive
      - id: judge
        shell: bash
        env:
          GH_TOKEN: ${{ github.token }}
          # A token that can read the organisation's members. Without it, no team's approval is found.
          TEAMS_TOKEN: ${{ secrets.INTERLOCK_TEAMS_TOKEN }}
        run: |
          get() { gh api --paginate "repos/$GITHUB_REPOSITORY/$1"; }

          checks=$(get "actions/workflows/interlock.yml/runs?head_sha=$HEAD" | jq -s '[.[].workflow_runs[]
            | select((.event == "pull_request" or .event == "merge_group") and .conclusion != "skipped")] | max_by(.id)')
          # The end of that run starts this job again.
          [[ $(jq -r .status <<< "$checks") == completed ]] || exit 0
          passed=$(get "actions/runs/$(jq .id <<< "$checks")/jobs" | jq -r '.jobs[] | select(.conclusion == "success").name')
          generated=failed state=success queue_base=
          if grep -qx regenerate <<< "$passed"; then generated=skip; fi
          if ! grep -qx verify <<< "$passed"; then
            echo 'The job "verify" did not pass.' >> "$GITHUB_STEP_SUMMARY"
            [[ $MODE ]] || state=failure
          fi

          if [[ $(jq -r .event <<< "$checks") == merge_group ]]; then
            # A queue names its branch for the pull request, and for the commit that it was put on top of.
            [[ $(jq -r .head_branch <<< "$checks") =~ /pr-([0-9]+)-([0-9a-f]+)$ ]] || exit 1
            numbers=${BASH_REMATCH[1]} queue_base=${BASH_REMATCH[2]}
          else
            # A status belongs to the commit, so it has to hold for every pull request that has this head.
            numbers=$(get "pulls?state=open&per_page=100" | jq '.[] | select(.head.sha == env.HEAD).number')
          fi
          [[ $numbers ]] || exit 0
          git fetch --quiet --no-tags --no-recurse-submodules origin "$HEAD"

          for number in $numbers; do
            pull=$(get "pulls/$number")
            base=${queue_base:-refs/remotes/origin/$(jq -r .base.ref <<< "$pull")}
            gate=(interlock gate --base "$base" --head "$HEAD" --generated "$generated" ${MODE:+"$MODE"})

            # A bot is its own actor if the policy declares one of its name, and it made every commit.
            bot=$(get "pulls/$number/commits?per_page=100" | jq -rs --argjson pull "$(jq '{user, commits}' <<< "$pull")" '
              add | select($pull.user.type == "Bot" and length == $pull.commits)
              | select(all(.author.login == $pull.user.login and .commit.verification.verified
                and (.committer.login == $pull.user.login or .committer.login == "web-flow")))
              | $pull.user.login | rtrimstr("[bot]")')
            if [[ $bot ]]; then gate+=(--actor "$bot" --actor agent); fi

            # Each other person whose latest verdict approves the head.
            names=$(get "pulls/$number/reviews?per_page=100" | jq -rs --argjson pull "$(jq '{user, head}' <<< "$pull")" '
              add | map(select(.user and .state != "COMMENTED" and .state != "PENDING"))
              | group_by(.user.login) | map(max_by(.id))[]
              | select(.state == "APPROVED" and .commit_id == $pull.head.sha and .user.login != $pull.user.login)
              | .user.login')
            teams=$(git grep -Eoh '@[[:alnum:]_.-]+/[[:alnum:]_.-]+' "$base" -- {.github/,,docs/}CODEOWNERS | sort -u || true)
            while read -r name; do
              [[ $name && $(get "collaborators/$name/permission" | jq -r .permission) =~ ^(admin|write)$ ]] || continue
              gate+=(--approved-by "$name")
              for team in ${TEAMS_TOKEN:+$teams}; do
                team=${team#@}
                membership=$(GH_TOKEN=$TEAMS_TOKEN gh api "orgs/${team%/*}/teams/${team#*/}/memberships/$name" 2> /dev/null) || continue
                if [[ $(jq -r .state <<< "$membership") == active ]]; then gate+=(--approved-by "$team"); fi
              done
            done <<< "$names"
            if [[ $teams && ! $TEAMS_TOKEN ]]; then
              echo "::warning::CODEOWNERS names teams, whose approvals count only with the secret INTERLOCK_TEAMS_TOKEN"
            fi

            "${gate[@]}" --format markdown >> "$GITHUB_STEP_SUMMARY" || [[ $MODE ]] || state=failure
            "${gate[@]}" --format github || [[ $MODE ]] || state=failure
          done
          echo "state=$state" >> "$GITHUB_OUTPUT"
      - name: Give the verdict
        if: always()
        env:
          GH_TOKEN: ${{ github.token }}
          STATE: ${{ steps.judge.outcome != 'success' && 'error' || steps.judge.outputs.state || 'pending' }}
        run: |
          gh api --silent "repos/$GITHUB_REPOSITORY/statuses/$HEAD" -f context=interlock -f state="$STATE" \
            -f target_url="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID"
