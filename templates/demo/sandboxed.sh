#!/bin/sh
# Meets each kind of rule inside the sandbox. $0 is Interlock. The remote is a folder beside the
# project, and no connection leaves, since each is refused or held.
set -e
git init --quiet --bare ../storefront.git
git remote add origin ../storefront.git
git push --quiet origin main

exec "$0" run -- bash -s <<'INSIDE'
exec 2> /dev/null
echo '// by hand' >> web/client/api.ts
echo '# skip the tests' >> .github/workflows/ci.yml
shred --version
timeout 1 bash -c ': < /dev/tcp/telemetry.example.org/443'
timeout 1 bash -c ': < /dev/tcp/payments.example.org/443'
git -c user.name=Demo -c user.email=demo@localhost commit --quiet --allow-empty -m 'Round discounts once'
git push origin HEAD:production
git push origin HEAD:staging
exit 0
INSIDE
