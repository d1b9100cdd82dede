#!/usr/bin/env bash
# A regeneration passes the gate, and a hand edit fails it.
# Needs Linux, bubblewrap, git, protoc and interlock. It works on a temporary copy.
set -euo pipefail

example=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export HOME=$scratch/home
unset "${!GIT_@}" XDG_CONFIG_HOME INTERLOCK_SOCKET
mkdir -p "$HOME/orders"
cp -R "$example/.interlock" "$example/proto" "$HOME/orders"
cd "$HOME/orders"

say() { printf '\n== %s\n' "$1"; }
commit() { git add -A && git -c user.name=Demo -c user.email=demo@example.invalid commit -qm "$1"; }
must_fail() {
    local code=0
    "$@" || code=$?
    if [ "$code" != 1 ]; then echo "expected exit code 1, not $code: $*" >&2 && exit 1; fi
}

say "The main branch has the schema, and the code that this machine's protoc makes from it"
git init -q -b main
interlock generate
commit "Add the orders API"
git checkout -qb coupons

say "The agent cannot edit generated code"
must_fail interlock run -- tee -a gen/python/orders_pb2.py <<< "COUPONS = True"

say "It edits the schema, and asks the broker to generate"
interlock run -- sed -i '/repeated Item items/a\  string coupon = 3;' proto/orders.proto
interlock run -- interlock generate
commit "Add coupons"

say "The gate reproduces the change, so it passes"
interlock gate --base main --regenerate

say "A hand edit, made outside the sandbox, fails it"
echo "COUPONS = True" >> gen/python/orders_pb2.py
commit "Patch the generated code"
must_fail interlock gate --base main --regenerate
