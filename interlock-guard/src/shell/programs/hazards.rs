//! The commands that are hazards in themselves. To teach the guard one, add a row.

use interlock_ir::Hazard::{self, *};

use crate::shell::arguments::{Arguments, lists};

/// Programs, what their arguments must fit, and the options or operands that make it harmless.
///
/// In a shape, `a|b` is either word, `*` in a word is any text, `**` skips operands, and a word
/// that starts with `-` is an option anywhere, or `-option=value`.
/// The other words are the first operands, in order.
type Row = (Hazard, &'static str, &'static str, &'static str);

const DRY: &str = "--dry-run --dryrun";

const ROWS: &[Row] = &[
    (GuardTamper, "interlock", "install-hook", DRY),
    (GuardTamper, "interlock", "setup|pause|console", ""),
    (GuardTamper, "interlock", "trust ** add|remove", ""),
    (GuardTamper, "interlock", "reviews ** approve|reject|revoke", ""),
    (GuardTamper, "cargo brew", "uninstall ** *interlock", ""),
    (
        AgentSettings,
        "claude codex gemini cursor-agent",
        "mcp|plugin|plugins|extensions|hooks|config add*|remove|install|uninstall|enable|disable*|set|reset*",
        "",
    ),
    (AgentSettings, "claude codex", "--bare|--safe-mode|--dangerously-bypass-hook-trust", ""),
    (CredentialAccess, "gh glab", "auth token", ""),
    (CredentialAccess, "gh", "auth status -t|--show-token", ""),
    (CredentialAccess, "security", "dump-keychain|export", ""),
    (CredentialAccess, "security", "find-*-password -w|-g", ""),
    (CredentialAccess, "aws", "configure export-credentials", ""),
    (CredentialAccess, "aws", "configure get *secret*|*token*", ""),
    (CredentialAccess, "gpg gpg2", "--export-secret-keys|--export-secret-subkeys", ""),
    (CredentialAccess, "kubectl", "config view --raw", ""),
    (CredentialAccess, "gcloud", "auth ** print-access-token|print-identity-token", ""),
    (CredentialAccess, "az", "account get-access-token", ""),
    (CredentialAccess, "heroku fly flyctl", "auth:token", ""),
    (CredentialAccess, "fly flyctl", "auth token", ""),
    (WipeSystem, "diskutil", "erase*|zeroDisk|randomDisk|secureErase|partitionDisk|reformat", ""),
    (RewriteHistory, "git-filter-repo bfg", "", "--analyze --dry-run"),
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
    (PublishRelease, "gem nuget helm docker podman", "push|yank", ""),
    (PublishRelease, "docker podman", "image|compose|manifest push", ""),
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
    (PublishRelease, "gradle gradlew", "** publish|publishToSonatype|publishPlugins", DRY),
    (PublishRelease, "gh glab", "release create|upload|delete", ""),
    (PublishRelease, "goreleaser", "release", "--snapshot"),
    (PublishRelease, "semantic-release release-it np", "", DRY),
    (ScheduledJob, "crontab", "", "-l"),
    (ScheduledJob, "at batch systemd-run schtasks", "", "-l -c"),
    (ScheduledJob, "systemctl", "enable", ""),
    (ScheduledJob, "launchctl", "load|bootstrap|submit|enable", ""),
    (DatabaseWipe, "prisma", "migrate reset", ""),
    (DatabaseWipe, "prisma", "db push --force-reset|--accept-data-loss", ""),
    (DatabaseWipe, "supabase", "db reset", ""),
    (DatabaseWipe, "supabase", "stop --no-backup", ""),
    (DatabaseWipe, "drizzle-kit", "push* --force", ""),
    (
        DatabaseWipe,
        "rails rake",
        "** db:drop*|db:reset*|db:purge*|db:schema:load*|db:migrate:reset|db:truncate_all|db:seed:replant",
        "",
    ),
    (DatabaseWipe, "artisan sail", "** migrate:fresh|migrate:refresh|migrate:reset|db:wipe", "--pretend"),
    (DatabaseWipe, "manage.py django-admin", "flush|reset_db", ""),
    (DatabaseWipe, "console", "doctrine:database:drop|doctrine:schema:drop", "--dump-sql"),
    (DatabaseWipe, "mix", "ecto.drop|ecto.reset", ""),
    (DatabaseWipe, "sequelize sequelize-cli typeorm", "db:drop|db:migrate:undo:all|schema:drop", ""),
    (DatabaseWipe, "knex", "migrate:rollback --all", ""),
    (DatabaseWipe, "alembic", "downgrade base", "--sql"),
    (DatabaseWipe, "flyway liquibase dbmate", "** clean|dropAll|drop-all|drop", ""),
    (DatabaseWipe, "diesel sqlx", "database|db reset|drop", ""),
    (DatabaseWipe, "dotnet", "ef database drop", DRY),
    (DatabaseWipe, "dropdb", "", ""),
    (DatabaseWipe, "mysqladmin", "** drop", ""),
    (DatabaseWipe, "pg_restore", "--clean|-c", ""),
    (DatabaseWipe, "mongorestore", "--drop", ""),
    (DatabaseWipe, "turso pscale neonctl", "db|database|databases|projects destroy|delete", ""),
    (DatabaseWipe, "bq", "rm", ""),
    (DatabaseWipe, "flask", "db downgrade base", "--sql"),
    (DatabaseWipe, "goose", "** reset", ""),
    (DatabaseWipe, "migrate", "** drop", ""),
    (DatabaseWipe, "wp", "db reset|drop|clean", ""),
    (DatabaseWipe, "npm pnpm yarn bun", "** db:reset|db:drop|db:wipe", ""),
    (DatabaseWipe, "heroku", "pg:reset", ""),
    (DatabaseWipe, "docker podman", "compose down -v|--volumes", ""),
    (DatabaseWipe, "docker-compose", "down -v|--volumes", ""),
    (DatabaseWipe, "docker podman", "volume rm|prune", ""),
    (DatabaseWipe, "docker podman", "system prune --volumes", ""),
    (Infrastructure, "terraform tofu", "apply|destroy|taint|force-unlock", ""),
    (Infrastructure, "terraform tofu", "state|workspace rm|push|delete", ""),
    (Infrastructure, "terragrunt", "** apply|destroy", ""),
    (Infrastructure, "pulumi", "up|update|destroy|down", "--preview-only"),
    (Infrastructure, "pulumi", "stack rm", ""),
    (Infrastructure, "cdk cdktf sam serverless sls sst", "deploy|destroy|delete|remove", ""),
    (Infrastructure, "kubectl oc", "apply|delete|replace|drain", DRY),
    (Infrastructure, "helm helmfile", "install|upgrade|uninstall|delete|rollback|apply|sync|destroy", DRY),
    (Infrastructure, "ansible-playbook", "", "--check -C --syntax-check --list-tasks --list-hosts"),
    (Infrastructure, "aws", "* delete-*|terminate-*|rb|deploy|create-stack|update-stack", DRY),
    (Infrastructure, "aws", "s3 rm --recursive", DRY),
    (RemoteDelete, "aws", "s3 sync --delete", DRY),
    (RemoteDelete, "rclone", "sync|purge|delete", "--dry-run -n"),
    (Infrastructure, "gsutil", "rb", ""),
    (Infrastructure, "gsutil gcloud", "** rm -r|-R|--recursive", ""),
    (Infrastructure, "gcloud az doctl eksctl", "** delete|deploy", "--dry-run list describe show"),
    (Infrastructure, "fly flyctl heroku railway wrangler firebase vercel netlify", "** *destroy|*delete|deploy", DRY),
    (Infrastructure, "vercel", "--prod", "build"),
    (Infrastructure, "kamal cap", "** deploy|remove", DRY),
    (Infrastructure, "az", "deployment * create", "--what-if"),
    (Infrastructure, "gh", "api -X=DELETE|--method=DELETE", ""),
    (SkipChecks, "gh", "api */protection*|*/rulesets* -X=P*|--method=P*", ""),
];

/// Formatters and linters: programs, the shape in which they write files, and the options that stop that.
const REWRITERS: &[(&str, &str, &str)] = &[
    ("prettier biome gofmt goimports shfmt", "-w|--write", ""),
    ("eslint stylelint ruff", "--fix", "--diff"),
    ("clang-format autopep8", "-i|--in-place", ""),
    ("rubocop", "-a|-A|--autocorrect*", ""),
    ("ruff", "format", "--check --diff"),
    ("black isort rustfmt", "", "--check --check-only --diff"),
];

/// The hazards that a command is.
pub(super) fn of<'a>(program: &'a str, arguments: &'a Arguments) -> impl Iterator<Item = Hazard> + 'a {
    let rows = ROWS.iter().filter(move |(_, programs, ..)| lists(programs, program));
    rows.filter(|(_, _, shape, harmless)| fits(shape, arguments) && !is_harmless(harmless, arguments))
        .map(|(hazard, ..)| *hazard)
}

/// Whether a command rewrites the files that it is given.
pub(super) fn rewrites(program: &str, arguments: &Arguments) -> bool {
    REWRITERS.iter().any(|(programs, shape, harmless)| {
        lists(programs, program) && fits(shape, arguments) && !is_harmless(harmless, arguments)
    })
}

fn is_harmless(words: &str, arguments: &Arguments) -> bool {
    arguments.has(words)
        || arguments.operands.iter().any(|operand| lists(words, &operand.text))
        || arguments.has("--help -help --version")
        || arguments.has("-h") && arguments.value("-h").is_none()
}

fn fits(shape: &str, arguments: &Arguments) -> bool {
    let is = |choices: &str, word: &str| {
        choices.split('|').any(|choice| glob::Pattern::new(choice).is_ok_and(|pattern| pattern.matches(word)))
    };
    // `cargo +nightly publish`
    let mut operands = arguments.operands.iter().map(|field| field.text.as_str()).filter(|word| !word.starts_with('+'));
    let mut skips = false;
    shape.split_whitespace().all(|choices| match choices {
        "**" => {
            skips = true;
            true
        }
        _ if choices.starts_with('-') => arguments.options.iter().any(|(name, value)| {
            is(choices, name) || value.as_ref().is_some_and(|value| is(choices, &format!("{name}={}", value.text)))
        }),
        _ if std::mem::take(&mut skips) => operands.any(|word| is(choices, word)),
        _ => operands.next().is_some_and(|word| is(choices, word)),
    })
}
