//! A team's everyday policy: it restricts what it names and allows the rest.

use interlock_dsl::policy;

fn main() -> std::process::ExitCode {
    policy! {
        name "storefront.v1";
        extends allow_rest;
        actor agent;

        tree sdk = "repo://packages/sdk/**";
        tree migrations = "repo://server/migrations/**";
        file lockfile = "repo://pnpm-lock.yaml";
        glob keys = "repo://**/*.{pem,p12}";
        branch main = "repo://branch/main";
        command teardown = "pulumi ** destroy";

        deny "keys": agent to read, modify on keys because "signing keys stay out of the transcript";
        generated sdk by "pnpm run sdk";
        allow "only-new-migrations": agent to modify on migrations requiring not_merged
            because "a merged migration has run somewhere; add another";
        hook_only deny "lockfile": agent to modify on lockfile because "run pnpm, which updates it";
        ask "main": agent to push, force_push on main;
        deny "teardown": agent to execute on teardown;

        test "source is open": agent to write on "server/cart.ts" => allow;
        test "keys are not read": agent to read on "certs/apple.p12" => deny;
        test "the SDK is not edited": agent to write on sdk => deny;
        test "the SDK is regenerated": generator to publish on sdk with generated_by("pnpm run sdk") => allow;
        test "a new migration passes": agent to write on migrations with not_merged => allow;
        test "the lockfile is pnpm's": agent to write on lockfile => deny;
        test "main needs a person": agent to push on main => require;
        test "options do not hide a teardown": agent to execute on "pulumi -C infra destroy --yes" => deny by "teardown";
        never agent to read on keys;
    }
    .emit()
}
