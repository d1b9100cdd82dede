//! Reads git's global options, and notes what each subcommand does.

use interlock_host::paths::RealPath;
use interlock_ir::Hazard;
use interlock_shell::getopt::{Order, lists};

use super::command::Git;
use super::{discard, listing, push};
use crate::effects::{Extent, Unknown, unified_diff};
use crate::shell::field::{Arguments, Field};
use crate::shell::markers::UNKNOWN;
use crate::shell::programs::invocation::Invocation;
use crate::shell::programs::{files, patches, search};
use crate::shell::state::{GitState, Shell};

/// Options with a value, in any subcommand that is followed.
const VALUED: &str = "-m -F -e -o -b -B -c -C -s -S -G -L --message --file --exclude --push-option --repo --source --author --date --grep --branch --depth --format --pretty --orphan --strategy --receive-pack";
/// Subcommands that no alias can replace, and whose words name nothing that they would print.
const QUIET: &str = "add status branch tag fetch pull remote rev-list rev-parse merge rebase cherry-pick revert am describe ls-files ls-tree ls-remote check-ignore merge-base submodule bisect notes init help version shortlog symbolic-ref for-each-ref update-index filter-branch filter-repo reflog update-ref credential mv apply gc";

fn takes_value(subcommand: &str, option: &str) -> bool {
    match (option, subcommand) {
        ("-s" | "-S", "log") | ("-s", "restore") | ("-P" | "--prefix", "subtree") => true,
        ("-s" | "-S", _)
        | ("-m", "branch" | "checkout" | "switch" | "restore")
        | ("-e" | "-o", "commit")
        | ("-o" | "-m" | "-c", "ls-files")
        | ("-F" | "-G" | "-L" | "-c" | "-o", "grep") => false,
        _ => lists(VALUED, option),
    }
}

pub(in crate::shell::programs) fn follow(
    shell: &mut Shell<'_, '_>,
    call: &Invocation<'_>,
) -> String {
    let global = &call.arguments;
    let Some((subcommand, rest)) = global.operands.split_first() else {
        return UNKNOWN.into();
    };
    if !subcommand.is_known() {
        shell.note_unreadable();
        return UNKNOWN.into();
    }
    let subcommand = subcommand.text.as_str();
    shell.subshell(|shell| {
        for dir in global.values("-C").chain(global.values("--work-tree")) {
            shell.change_directory(dir);
        }
        let cwd = shell.scope.cwd.as_deref().map(RealPath::resolve);
        let settings = global.values("-c").map(|setting| setting.text.as_str());
        let git = Git {
            arguments: Arguments::parse(
                rest,
                |option| takes_value(subcommand, option),
                Order::Mixed,
            ),
            settings: settings
                .map(|text| text.split_once('=').unwrap_or((text, "true")))
                .collect(),
            root: cwd.as_ref().and_then(RealPath::work_tree),
        };
        shell.scope.cwd = cwd.map(Into::into);
        note_work_trees(shell, &git, subcommand);
        enter_repository(shell, &git.root);
        note_skipped_hooks(shell, &git, subcommand);
        if git.arguments.has("--help") {
            return call.unknown_output();
        }
        match note_effects(shell, &git, subcommand, call) {
            Ok(Some(output)) => output,
            Ok(None) => output(shell, &git, subcommand).unwrap_or_else(|| call.unknown_output()),
            Err(unknown) => {
                shell.effects.unknown(unknown);
                call.unknown_output()
            }
        }
    })
}

/// The work trees that git may change are saved first, even if they are not the project's.
fn note_work_trees(shell: &mut Shell<'_, '_>, git: &Git<'_>, subcommand: &str) {
    if let Some(root) = &git.root {
        shell.effects.note_working_dir(root);
    }
    if subcommand == "worktree"
        && git.arguments.operand(0) == "remove"
        && let Some(dir) = shell.locate(git.arguments.operand(1))
    {
        shell.effects.note_working_dir(&dir);
    }
}

/// A commit or a checkout in one repository says nothing about another.
fn enter_repository(shell: &mut Shell<'_, '_>, root: &Option<RealPath>) {
    if shell.git.root == *root {
        return;
    }
    let state = shell.git_elsewhere.remove(root).unwrap_or(GitState {
        root: root.clone(),
        ..GitState::default()
    });
    let mut left = std::mem::replace(&mut shell.git, state);
    // It may have been cleaned in a branch that does not run.
    left.may_also_be(&GitState::default());
    shell.git_elsewhere.insert(left.root.clone(), left);
}

fn note_skipped_hooks(shell: &mut Shell<'_, '_>, git: &Git<'_>, subcommand: &str) {
    let is_set = |names: &str, is_off: fn(&String) -> bool| {
        let values = names
            .split(' ')
            .filter_map(|name| shell.scope.variables.get(name));
        values.flatten().any(is_off)
    };
    let skips = git.arguments.has("--no-verify --no-verif --no-veri")
        || subcommand == "commit" && git.arguments.has("-n")
        || git.given_setting("core.hooksPath").is_some()
        || is_set("HUSKY LEFTHOOK", |value| value == "0")
        || is_set("SKIP HUSKY_SKIP_HOOKS SKIP_SIMPLE_GIT_HOOKS", |value| {
            !value.is_empty()
        });
    if skips && lists("commit push merge rebase am pull cherry-pick", subcommand) {
        shell.effects.hazard(Hazard::SkipChecks);
    }
}

/// What the subcommand prints, where that is known.
fn output(shell: &mut Shell<'_, '_>, git: &Git<'_>, subcommand: &str) -> Option<String> {
    let arguments = &git.arguments;
    let is_of_head = arguments.operand(0) == "HEAD";
    match subcommand {
        "rev-parse" if arguments.has("--show-toplevel") => {
            Some(git.root.as_ref()?.to_string_lossy().into())
        }
        "rev-parse" if arguments.has("--abbrev-ref") && is_of_head => git.branch_if_readable(shell),
        "symbolic-ref" if arguments.has("--short") && is_of_head => git.branch_if_readable(shell),
        "branch" if arguments.has("--show-current") => git.branch_if_readable(shell),
        "ls-files" => listing::ls_files(shell, git),
        "grep" => listing::grep(shell, git),
        _ => None,
    }
}

/// The hazard that a subcommand is in itself.
fn hazard(arguments: &Arguments, subcommand: &str) -> Option<Hazard> {
    let first = arguments.operand(0);
    let names_default = || {
        arguments
            .operands
            .iter()
            .any(|name| lists(push::USUAL_DEFAULTS, &name.text))
    };
    Some(match subcommand {
        "filter-branch" | "filter-repo" if !arguments.has("--analyze --dry-run") => {
            Hazard::RewriteHistory
        }
        "reflog" if first == "expire" && arguments.has("--all") => Hazard::RewriteHistory,
        "update-ref" if first == "HEAD" && arguments.has("-d") => Hazard::RewriteHistory,
        "credential" | "credential-store" | "credential-osxkeychain"
            if lists("fill get", first) =>
        {
            Hazard::CredentialAccess
        }
        "branch" if arguments.has("-D") && names_default() => Hazard::PushDefaultBranch,
        _ => return None,
    })
}

/// Notes what a subcommand does. For an alias, it gives the output of what that stands for.
fn note_effects(
    shell: &mut Shell<'_, '_>,
    git: &Git<'_>,
    subcommand: &str,
    call: &Invocation<'_>,
) -> Result<Option<String>, Unknown> {
    let arguments = &git.arguments;
    if let Some(hazard) = hazard(arguments, subcommand) {
        shell.effects.hazard(hazard);
        return Ok(None);
    }
    match subcommand {
        "push" => push::follow(shell, git)?,
        "subtree" if arguments.operand(0) == "push" => {
            let mut push = git.clone();
            push.arguments.options.clear();
            push.arguments.operands.remove(0);
            push::follow(shell, &push)?;
        }
        _ if lists(discard::SUBCOMMANDS, subcommand) => discard::follow(shell, git, subcommand)?,
        "branch" if arguments.has("-m -M --move") => rename_branch(shell, git),
        "add" => add(shell, git),
        "commit" => {
            shell.read_all(
                arguments
                    .values("-F --file")
                    .filter(|file| file.text != "-"),
            );
            if arguments.has("-a --all") || shell.git.has_added_all {
                shell.git.is_dirty = Some(false);
            }
        }
        "config" => configure(shell, arguments),
        "mv" if !arguments.has("-n --dry-run") => {
            let mv = Invocation {
                name: "mv",
                arguments: arguments.clone(),
                ..*call
            };
            files::copy(shell, &mv);
        }
        "apply" if !arguments.has("--check --stat --numstat --cached") => {
            let text = patches::patch_text(shell, call, &arguments.operands);
            if let Some(dir) = git.root.clone().map(Into::into).or(shell.scope.cwd.clone()) {
                unified_diff(shell.effects, &dir, &text, None);
            }
        }
        "clone" => clone(shell, arguments),
        "show" | "diff" | "blame" | "cat-file" | "log" => {
            show(shell, arguments, subcommand, &arguments.operands)
        }
        "grep" => show(shell, arguments, subcommand, search::searched(arguments)),
        _ if lists(QUIET, subcommand) => {}
        _ => return alias(shell, git, subcommand, call),
    }
    Ok(None)
}

fn add(shell: &mut Shell<'_, '_>, git: &Git<'_>) {
    let arguments = &git.arguments;
    // Forcing is how an ignored secret gets into a commit.
    if arguments.has("-f --force") {
        shell.maybe_read_all(&arguments.operands);
    }
    shell.git.has_added_all |= match arguments.operand(0) {
        "." => shell.scope.cwd == git.root.clone().map(Into::into),
        "" => arguments.has("-A --all -u"),
        _ => false,
    };
}

fn clone(shell: &mut Shell<'_, '_>, arguments: &Arguments) {
    let Some(source) = arguments.operands.first() else {
        return;
    };
    if source.text.contains(':') {
        shell.effects.connect(&source.text);
    } else {
        shell.maybe_read(source);
    }
    let address = source.text.trim_end_matches('/');
    let name = address
        .rsplit_once(['/', ':'])
        .map_or(address, |(_, name)| name);
    let usual_target = Field::literal(name.trim_end_matches(".git"));
    let target = arguments.operands.get(1).unwrap_or(&usual_target);
    for dir in shell.change(target, Extent::Dir) {
        shell.make_dir(&dir);
    }
}

/// A subcommand that may print the content of the files among these words.
fn show(shell: &mut Shell<'_, '_>, arguments: &Arguments, subcommand: &str, words: &[Field]) {
    let prints_content = (subcommand != "log" || arguments.has("-p --patch -L"))
        && !arguments.has("--stat --name-only --name-status --quiet");
    if prints_content {
        shell.maybe_read_all(words);
    }
    shell.write_all(arguments.values("--output"));
}

fn rename_branch(shell: &mut Shell<'_, '_>, git: &Git<'_>) {
    match &git.arguments.operands[..] {
        [new] => shell.git.branch = Some(new.text.clone()),
        [old, new] if git.branch_if_readable(shell).as_ref() == Some(&old.text) => {
            shell.git.branch = Some(new.text.clone());
        }
        _ => {}
    }
}

fn configure(shell: &mut Shell<'_, '_>, arguments: &Arguments) {
    let words = arguments.operands_from(usize::from(lists("set unset get", arguments.operand(0))));
    let changes = arguments.has("--unset --unset-all")
        || arguments.operand(0) == "unset"
        || words.len() > 1 && !arguments.has("--get --get-all --get-regexp");
    if !changes {
        return;
    }
    if words
        .first()
        .is_some_and(|key| key.text.eq_ignore_ascii_case("core.hooksPath"))
    {
        shell.effects.hazard(Hazard::SkipChecks);
    }
    if arguments.has("--global") {
        let file = shell.effects.site.home.user.join(".gitconfig");
        shell.effects.write(file);
    }
}

/// Follows a subcommand that may be an alias, which is read from the configuration and never run.
fn alias(
    shell: &mut Shell<'_, '_>,
    git: &Git<'_>,
    name: &str,
    call: &Invocation<'_>,
) -> Result<Option<String>, Unknown> {
    let rest = call.arguments.operands_from(1);
    let is_valid_key = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    let text = match is_valid_key {
        true => git.setting(shell, &format!("alias.{name}"))?,
        false => None,
    };
    let Some(text) = text else {
        shell.maybe_read_all(rest);
        return Ok(None);
    };
    let Ok(words) = shlex::try_join(rest.iter().map(|word| word.text.as_str())) else {
        shell.note_unreadable();
        return Ok(None);
    };
    let script = match text.strip_prefix('!') {
        Some(script) => format!("{script} {words}"),
        None => format!("git {text} {words}"),
    };
    Ok(Some(shell.script(&script, call.input)))
}
