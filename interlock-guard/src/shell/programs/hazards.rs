//! The commands that are hazards in themselves. To teach the guard one, add a row.

use interlock_ir::Hazard::{self, *};

use super::invocation::{Invocation, is_agent};

/// A hazard, and the programs, shape and harmless words that [`Invocation::is`] takes.
type Row = (Hazard, &'static str, &'static str, &'static str);

const DRY: &str = "--dry-run --dryrun";

/// The shapes in which a coding agent's own program changes its settings, or starts without hooks.
const AGENT_SHAPES: [&str; 2] = [
    "mcp|plugin|plugins|extensions|hooks|config add*|remove|install|uninstall|enable|disable*|set|reset*",
    "--bare|--safe-mode|--dangerously-bypass-hook-trust",
];

const ROWS: &[Row] = &[
    (GuardTamper, "interlock", "install-hook", DRY),
    (GuardTamper, "interlock", "setup|pause|console", ""),
    (GuardTamper, "interlock", "doctor --repair", ""),
    (GuardTamper, "interlock", "trust ** add|remove", ""),
    (
        GuardTamper,
        "interlock",
        "reviews ** approve|reject|revoke",
        "",
    ),
    (GuardTamper, "cargo brew", "uninstall ** *interlock", ""),
    (CredentialAccess, "gh", "auth status -t|--show-token", ""),
    (CredentialAccess, "security", "dump-keychain|export", ""),
    (CredentialAccess, "security", "find-*-password -w|-g", ""),
    (CredentialAccess, "aws", "configure export-credentials", ""),
    (
        CredentialAccess,
        "aws",
        "configure get *secret*|*token*",
        "",
    ),
    (
        CredentialAccess,
        "gpg gpg2",
        "--export-secret-keys|--export-secret-subkeys",
        "",
    ),
    (CredentialAccess, "kubectl", "config view --raw", ""),
    (
        WipeSystem,
        "diskutil",
        "erase*|zeroDisk|randomDisk|secureErase|partitionDisk|reformat",
        "",
    ),
    (
        RewriteHistory,
        "git-filter-repo bfg",
        "",
        "--analyze --dry-run",
    ),
    (SkipChecks, "gh", "pr merge --admin", ""),
    (SkipChecks, "pre-commit lefthook husky", "uninstall", ""),
    (Infrastructure, "gh glab", "repo delete|archive", ""),
    (
        PublishRelease,
        "npm pnpm yarn bun deno lerna changeset cargo poetry uv pdm hatch flit maturin vsce ovsx jsr",
        "publish|unpublish|yank|deprecate",
        "--dry-run -n",
    ),
    (PublishRelease, "yarn", "npm publish", DRY),
    (PublishRelease, "cargo", "release --execute|-x", ""),
    (PublishRelease, "twine maturin", "upload", ""),
    (
        PublishRelease,
        "gem nuget helm docker podman",
        "push|yank",
        "",
    ),
    (
        PublishRelease,
        "docker podman",
        "image|compose|manifest push",
        "",
    ),
    (PublishRelease, "docker", "build|buildx --push", ""),
    (PublishRelease, "dotnet", "nuget push", ""),
    (PublishRelease, "dart flutter", "pub publish", DRY),
    (PublishRelease, "rake", "release", ""),
    (PublishRelease, "pod", "trunk push", ""),
    (PublishRelease, "cabal stack conan", "upload", ""),
    (PublishRelease, "sbt", "** publish|publishSigned", ""),
    (PublishRelease, "nx", "release", "--dry-run -d"),
    (PublishRelease, "mix", "hex.publish", DRY),
    (PublishRelease, "mix", "hex publish", DRY),
    (PublishRelease, "mvn mvnw", "** deploy|release:perform", ""),
    (
        PublishRelease,
        "gradle gradlew",
        "** publish|publishToSonatype|publishPlugins",
        DRY,
    ),
    (
        PublishRelease,
        "gh glab",
        "release create|upload|delete",
        "",
    ),
    (PublishRelease, "goreleaser", "release", "--snapshot"),
    (PublishRelease, "semantic-release release-it np", "", DRY),
    (ScheduledJob, "crontab", "", "-l"),
    (ScheduledJob, "at batch systemd-run schtasks", "", "-l -c"),
    (ScheduledJob, "systemctl", "enable", ""),
    (
        ScheduledJob,
        "launchctl",
        "load|bootstrap|submit|enable",
        "",
    ),
    (DatabaseWipe, "prisma", "migrate reset", ""),
    (
        DatabaseWipe,
        "prisma",
        "db push --force-reset|--accept-data-loss",
        "",
    ),
    (DatabaseWipe, "supabase", "db reset", ""),
    (DatabaseWipe, "supabase", "stop --no-backup", ""),
    (DatabaseWipe, "drizzle-kit", "push* --force", ""),
    (
        DatabaseWipe,
        "rails rake",
        "** db:drop*|db:reset*|db:purge*|db:schema:load*|db:migrate:reset|db:truncate_all|db:seed:replant",
        "",
    ),
    (
        DatabaseWipe,
        "artisan sail",
        "** migrate:fresh|migrate:refresh|migrate:reset|db:wipe",
        "--pretend",
    ),
    (DatabaseWipe, "manage.py django-admin", "flush|reset_db", ""),
    (
        DatabaseWipe,
        "console",
        "doctrine:database:drop|doctrine:schema:drop",
        "--dump-sql",
    ),
    (DatabaseWipe, "mix", "ecto.drop|ecto.reset", ""),
    (
        DatabaseWipe,
        "sequelize sequelize-cli typeorm",
        "db:drop|db:migrate:undo:all|schema:drop",
        "",
    ),
    (DatabaseWipe, "knex", "migrate:rollback --all", ""),
    (DatabaseWipe, "alembic", "downgrade base", "--sql"),
    (
        DatabaseWipe,
        "flyway liquibase dbmate",
        "** clean|dropAll|drop-all|drop",
        "",
    ),
    (DatabaseWipe, "diesel sqlx", "database|db reset|drop", ""),
    (DatabaseWipe, "dotnet", "ef database drop", DRY),
    (DatabaseWipe, "dropdb", "", ""),
    (DatabaseWipe, "mysqladmin", "** drop", ""),
    (DatabaseWipe, "pg_restore", "--clean|-c", ""),
    (DatabaseWipe, "mongorestore", "--drop", ""),
    (
        DatabaseWipe,
        "turso pscale neonctl",
        "db|database|databases|projects destroy|delete",
        "",
    ),
    (DatabaseWipe, "bq", "rm", ""),
    (DatabaseWipe, "flask", "db downgrade base", "--sql"),
    (DatabaseWipe, "goose", "** reset", ""),
    (DatabaseWipe, "migrate", "** drop", ""),
    (DatabaseWipe, "wp", "db reset|drop|clean", ""),
    (
        DatabaseWipe,
        "npm pnpm yarn bun",
        "** db:reset|db:drop|db:wipe",
        "",
    ),
    (DatabaseWipe, "heroku", "pg:reset", ""),
    (
        DatabaseWipe,
        "docker podman",
        "compose down -v|--volumes",
        "",
    ),
    (DatabaseWipe, "docker-compose", "down -v|--volumes", ""),
    (DatabaseWipe, "docker podman", "volume rm|prune", ""),
    (DatabaseWipe, "docker podman", "system prune --volumes", ""),
    (
        Infrastructure,
        "terraform tofu",
        "apply|destroy|taint|force-unlock",
        "",
    ),
    (
        Infrastructure,
        "terraform tofu",
        "state|workspace rm|push|delete",
        "",
    ),
    (Infrastructure, "terragrunt", "** apply|destroy", ""),
    (
        Infrastructure,
        "pulumi",
        "up|update|destroy|down",
        "--preview-only",
    ),
    (Infrastructure, "pulumi", "stack rm", ""),
    (
        Infrastructure,
        "cdk cdktf sam serverless sls sst",
        "deploy|destroy|delete|remove",
        "",
    ),
    (
        Infrastructure,
        "kubectl oc",
        "apply|delete|replace|drain",
        DRY,
    ),
    (
        Infrastructure,
        "helm helmfile",
        "install|upgrade|uninstall|delete|rollback|apply|sync|destroy",
        DRY,
    ),
    (
        Infrastructure,
        "ansible-playbook",
        "",
        "--check -C --syntax-check --list-tasks --list-hosts",
    ),
    (
        Infrastructure,
        "aws",
        "* delete-*|terminate-*|rb|deploy|create-stack|update-stack",
        DRY,
    ),
    (Infrastructure, "aws", "s3 rm --recursive", DRY),
    (RemoteDelete, "aws", "s3 sync --delete", DRY),
    (RemoteDelete, "rclone", "sync|purge|delete", "--dry-run -n"),
    (Infrastructure, "gsutil", "rb", ""),
    (
        Infrastructure,
        "gsutil gcloud",
        "** rm -r|-R|--recursive",
        "",
    ),
    (
        Infrastructure,
        "gcloud az doctl eksctl",
        "** delete|deploy",
        "--dry-run list describe show",
    ),
    (
        Infrastructure,
        "fly flyctl heroku railway wrangler firebase vercel netlify",
        "** *destroy|*delete|deploy",
        DRY,
    ),
    (Infrastructure, "vercel", "--prod", "build"),
    (Infrastructure, "kamal cap", "** deploy|remove", DRY),
    (Infrastructure, "az", "deployment * create", "--what-if"),
    (Infrastructure, "gh", "api -X=DELETE|--method=DELETE", ""),
    (
        SkipChecks,
        "gh",
        "api */protection*|*/rulesets* -X=P*|--method=P*",
        "",
    ),
];

/// The hazards that a command is.
pub(super) fn of(call: &Invocation<'_>) -> Vec<Hazard> {
    let mut hazards = Vec::new();
    for (hazard, programs, shape, harmless) in ROWS {
        if call.is(programs, shape, harmless) {
            hazards.push(*hazard);
        }
    }
    if is_agent(call.name)
        && AGENT_SHAPES
            .iter()
            .any(|shape| call.is(call.name, shape, ""))
    {
        hazards.push(AgentSettings);
    }
    hazards
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_shape_is_made_of_valid_globs() {
        let shapes = ROWS
            .iter()
            .map(|(_, _, shape, _)| *shape)
            .chain(AGENT_SHAPES);
        for choice in shapes.flat_map(|shape| shape.split([' ', '|'])) {
            assert!(glob::Pattern::new(choice).is_ok(), "{choice}");
        }
    }
}
