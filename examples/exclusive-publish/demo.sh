#!/bin/sh
# Tells this policy's story on a temporary copy. It needs Linux, bubblewrap, git, and `interlock` on PATH.
set -eu

example=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export HOME="$scratch/home"
mkdir -p "$HOME/project/published" "$HOME/project/drafts"
cd "$HOME/project"
git -c init.defaultBranch=main init -q
cp -R "$example/.interlock" .
printf 'north,1\nsouth,1\ntotal,2\n' >published/report.csv

# The check lies outside the work tree, where the agent cannot rewrite it.
cat >"$HOME/totals.awk" <<'CHECK'
$1 == "total" { total = $2; next }
{ sum += $2 }
END { if (NR == 0 || sum != total) { print "the rows add up to " sum ", not " total; exit 1 } }
CHECK

# Runs a shell command as the agent, and stops the demo unless it `succeeds` or `fails` as told.
agent() {
    printf '\nagent$ %s\n' "$2"
    # shellcheck disable=SC2016 # The verifier's shell expands the variables.
    if interlock run --verifier 'totals.v1:balanced=awk -F, -f "$HOME/totals.awk" "$INTERLOCK_CANDIDATE"' \
        -- sh -c "$2" 2>&1; then outcome=succeeds; else outcome=fails; fi
    [ "$outcome" = "$1" ] || {
        echo "demo: this command $outcome, and it should not" >&2
        exit 1
    }
}

echo "The agent can write drafts."
agent succeeds "printf 'north,40\\nsouth,2\\ntotal,99\\n' > drafts/bad.csv"
agent succeeds "printf 'north,40\\nsouth,2\\ntotal,42\\n' > drafts/good.csv"

printf '\n1. Its own write to the report fails.\n'
agent fails 'cp drafts/bad.csv published/report.csv'

printf '\n2. A bad candidate is refused.\n'
agent fails 'interlock propose drafts/bad.csv repo://published/report.csv'

printf '\n3. A good one is published.\n'
agent succeeds 'interlock propose drafts/good.csv repo://published/report.csv'
agent succeeds 'cat published/report.csv'
cmp drafts/good.csv published/report.csv
