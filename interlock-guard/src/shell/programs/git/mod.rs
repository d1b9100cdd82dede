//! Git: its global options, aliases, and the subcommands that change files or skip checks.

mod discard;
mod listing;
mod push;

use std::path::PathBuf;
use std::rc::Rc;

use interlock_host::git::Repo;
use interlock_ir::Hazard;

use super::{Invocation, files, patches, search};
use crate::lower::{Extent, patch};
use crate::shell::Shell;
use crate::shell::arguments::{Arguments, lists};
use crate::shell::markers::UNKNOWN;
use crate::shell::words::Field;

/// Options with a value, in any subcommand that is followed.
const VALUED: &str = "-m -F -e -o -b -B -c -C -s -S -G -L --message --file --exclude --push-option --repo --source --author --date --grep --branch --depth --format --pretty --orphan --strategy --receive-pack";
/// Subcommands that no alias can replace, and whose words name nothing that they would print.
const QUIET: &str = "add status branch tag fetch pull remote rev-list merge rebase cherry-pick revert am describe ls-files ls-tree ls-remote check-ignore merge-base submodule bisect notes init help version shortlog symbolic-ref for-each-ref update-index filter-branch filter-repo reflog update-ref credential mv apply gc";

/// What earlier commands of the same call did to the repository.
#[derive(Clone, Default)]
pub(in crate::shell) struct GitState {
    root: Option<PathBuf>,
    /// The branch that was checked out.
    branch: Option<String>,
    /// The one before that, which `-` names.
    previous_branch: Option<String>,
    /// Whether a stash has taken the untracked files away.
    has_stashed_untracked: bool,
    /// Whether tracked files have edits, if a stash or a commit changed that.
    is_dirty: Option<bool>,
    has_added_all: bool,
}

impl GitState {
    /// After a branch that may not have run, only what is sure stays.
    pub fn may_also_be(&mut self, other: &Self) {
        if self.is_dirty == Some(false) {
            self.is_dirty = other.is_dirty.filter(|_| self.root == other.root);
        }
        self.has_stashed_untracked &= other.has_stashed_untracked;
    }
}

/// One subcommand.
struct Git<'a> {
    arguments: Arguments,
    /// The settings that `-c` gave, with their keys in lower case.
    settings: Vec<(String, &'a str)>,
    /// The top of the work tree, unless there is none or it cannot be known.
    root: Option<PathBuf>,
}

impl Git<'_> {
    fn repo(&self, shell: &Shell<'_, '_>) -> Option<Rc<Repo>> {
        shell.effects.site.repo(self.root.as_ref()?)?.ok()
    }

    fn setting(&self, shell: &Shell<'_, '_>, key: &str) -> Option<String> {
        let given = self
            .settings
            .iter()
            .rfind(|(name, _)| name.eq_ignore_ascii_case(key))
            .map(|(_, value)| (*value).to_owned());
        given.or_else(|| {
            self.repo(shell)?
                .library()
                .config()
                .ok()?
                .get_string(key)
                .ok()
        })
    }

    fn branch(&self, shell: &Shell<'_, '_>) -> Option<String> {
        shell.git.branch.clone().or_else(|| {
            let repo = self.repo(shell)?;
            let head = repo.library().find_reference("HEAD").ok()?;
            String::from_utf8_lossy(head.symbolic_target_bytes()?)
                .strip_prefix("refs/heads/")
                .map(String::from)
        })
    }
}

pub(super) fn follow(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let Some((subcommand, rest)) = call.arguments.operands.split_first() else {
        return UNKNOWN.into();
    };
    shell.subshell(|shell| {
        call.arguments
            .values("-C")
            .chain(call.arguments.values("--work-tree"))
            .for_each(|folder| shell.change_directory(folder));
        let settings = call.arguments.values("-c").map(|setting| {
            setting
                .text
                .split_once('=')
                .unwrap_or((&setting.text, "true"))
        });
        let cwd = shell.scope.cwd.as_deref().map(crate::site::real);
        let takes_value = |option: &str| match (option, subcommand.text.as_str()) {
            ("-s" | "-S", "log") | ("-s", "restore") | ("-P" | "--prefix", "subtree") => true,
            ("-s" | "-S", _)
            | ("-m", "branch" | "checkout" | "switch" | "restore")
            | ("-e" | "-o", "commit") => false,
            ("-o" | "-m" | "-c", "ls-files") | ("-F" | "-G" | "-L" | "-c" | "-o", "grep") => false,
            _ => lists(VALUED, option),
        };
        let git = Git {
            arguments: Arguments::parse(rest, takes_value, false),
            settings: settings
                .map(|(key, value)| (key.to_lowercase(), value))
                .collect(),
            root: cwd
                .as_deref()
                .and_then(interlock_host::project::work_tree)
                .map(Into::into),
        };
        shell.scope.cwd = cwd;
        enter_repository(shell, &git.root);
        if !subcommand.is_known() {
            shell.give_up();
        }
        note_skipped_hooks(shell, &git, &subcommand.text);
        subcommand_effects(shell, &git, &subcommand.text, call).unwrap_or_else(|| call.opaque())
    })
}

/// A commit or a checkout in one repository says nothing about another.
fn enter_repository(shell: &mut Shell<'_, '_>, root: &Option<PathBuf>) {
    if shell.git.root != *root {
        let state = shell.git_elsewhere.remove(root).unwrap_or(GitState {
            root: root.clone(),
            ..GitState::default()
        });
        let mut left = std::mem::replace(&mut shell.git, state);
        // It may have been cleaned in a branch that does not run.
        left.may_also_be(&GitState::default());
        shell.git_elsewhere.insert(left.root.clone(), left);
    }
}

fn note_skipped_hooks(shell: &mut Shell<'_, '_>, git: &Git<'_>, subcommand: &str) {
    let is_set = |name: &str, value: fn(&str) -> bool| {
        shell
            .scope
            .variables
            .get(name)
            .is_some_and(|values| values.iter().any(|given| value(given)))
    };
    let skips = git.arguments.has("--no-verify --no-verif --no-veri")
        || subcommand == "commit" && git.arguments.has("-n")
        || git.settings.iter().any(|(key, _)| key == "core.hookspath")
        || ["HUSKY", "LEFTHOOK"]
            .iter()
            .any(|name| is_set(name, |value| value == "0"))
        || ["SKIP", "HUSKY_SKIP_HOOKS", "SKIP_SIMPLE_GIT_HOOKS"]
            .iter()
            .any(|name| is_set(name, |value| !value.is_empty()));
    if skips && lists("commit push merge rebase am pull cherry-pick", subcommand) {
        shell.effects.hazard(Hazard::SkipChecks);
    }
}

/// Gives what the subcommand prints, where that is known.
fn subcommand_effects(
    shell: &mut Shell<'_, '_>,
    git: &Git<'_>,
    subcommand: &str,
    call: &Invocation<'_>,
) -> Option<String> {
    let arguments = &git.arguments;
    let first = arguments.operand(0);
    match subcommand {
        _ if arguments.has("--help") => {}
        "push" => push::follow(shell, git),
        "checkout" | "switch" | "restore" | "reset" | "clean" | "stash" | "rm" | "worktree"
        | "checkout-index" | "read-tree" => discard::follow(shell, git, subcommand),
        "rev-parse" if arguments.has("--show-toplevel") => {
            return Some(git.root.as_ref()?.to_string_lossy().into());
        }
        "rev-parse" if arguments.has("--abbrev-ref") && first == "HEAD" => {
            return git.branch(shell);
        }
        "branch" if arguments.has("--show-current") => return git.branch(shell),
        "symbolic-ref" if arguments.has("--short") && first == "HEAD" => return git.branch(shell),
        "rev-parse" => {}
        "branch" => branch(shell, git),
        "subtree" if first == "push" => {
            let arguments = Arguments {
                operands: arguments.operands_from(1).to_vec(),
                ..Arguments::default()
            };
            push::follow(
                shell,
                &Git {
                    arguments,
                    settings: git.settings.clone(),
                    root: git.root.clone(),
                },
            );
        }
        "ls-files" => return listing::ls_files(shell, git),
        "add" => {
            // Forcing is how an ignored secret gets into a commit.
            arguments
                .operands
                .iter()
                .filter(|_| arguments.has("-f --force"))
                .for_each(|file| shell.maybe_read(file));
            let is_whole_tree = first == "." && shell.scope.cwd == git.root;
            shell.git.has_added_all |=
                is_whole_tree || first.is_empty() && arguments.has("-A --all -u");
        }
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
        "filter-branch" | "filter-repo" if !arguments.has("--analyze --dry-run") => {
            shell.effects.hazard(Hazard::RewriteHistory)
        }
        "reflog" if first == "expire" && arguments.has("--all") => {
            shell.effects.hazard(Hazard::RewriteHistory)
        }
        "update-ref" if first.starts_with("refs/interlock") => {
            shell.effects.hazard(Hazard::GuardTamper)
        }
        "update-ref" if first == "HEAD" && arguments.has("-d") => {
            shell.effects.hazard(Hazard::RewriteHistory)
        }
        "credential" | "credential-store" | "credential-osxkeychain"
            if lists("fill get", first) =>
        {
            shell.effects.hazard(Hazard::CredentialAccess)
        }
        "config" => configure(shell, git),
        "mv" if !arguments.has("-n --dry-run") => drop(files::copy(
            shell,
            &Invocation {
                name: "mv",
                arguments: arguments.clone(),
                ..*call
            },
        )),
        "apply" if !arguments.has("--check --stat --numstat --cached") => {
            let text = patches::patch_text(shell, call, arguments.operands.first());
            patch::unified_diff(
                shell.effects,
                git.root.as_ref().or(shell.scope.cwd.as_ref())?,
                &text,
                None,
            );
        }
        "clone" => clone(shell, arguments)?,
        "show" | "diff" | "blame" | "cat-file" | "log" => {
            show(shell, arguments, subcommand, &arguments.operands)
        }
        "grep" => {
            show(shell, arguments, subcommand, search::searched(arguments));
            return listing::grep(shell, git);
        }
        _ if lists(QUIET, subcommand) => {}
        _ => return alias(shell, git, subcommand, call),
    }
    None
}

fn clone(shell: &mut Shell<'_, '_>, arguments: &Arguments) -> Option<()> {
    let source = arguments.operands.first()?;
    if source.text.contains(':') {
        shell.effects.connect(&source.text);
    } else {
        shell.maybe_read(source);
    }
    let name = source
        .text
        .trim_end_matches('/')
        .rsplit(['/', ':'])
        .next()?
        .trim_end_matches(".git");
    let folders = shell.change(
        arguments.operands.get(1).unwrap_or(&Field::literal(name)),
        Extent::Folder,
    );
    folders.iter().for_each(|folder| shell.make_folder(folder));
    Some(())
}

/// A subcommand that may print the content of the files among these words.
fn show(shell: &mut Shell<'_, '_>, arguments: &Arguments, subcommand: &str, words: &[Field]) {
    let prints_content = (subcommand != "log" || arguments.has("-p --patch -L"))
        && !arguments.has("--stat --name-only --name-status --quiet");
    if prints_content {
        words.iter().for_each(|word| shell.maybe_read(word));
    }
    shell.write_all(arguments.values("--output"));
}

fn branch(shell: &mut Shell<'_, '_>, git: &Git<'_>) {
    let names = &git.arguments.operands;
    if git.arguments.has("-m -M --move") {
        let is_current =
            names.len() == 1 || git.branch(shell).as_deref() == Some(git.arguments.operand(0));
        if let Some(name) = names.last().filter(|_| is_current) {
            shell.git.branch = Some(name.text.clone());
        }
    } else if git.arguments.has("-D")
        && names
            .iter()
            .any(|name| lists(push::USUAL_DEFAULTS, &name.text))
    {
        shell.effects.hazard(Hazard::PushDefaultBranch);
    }
}

fn configure(shell: &mut Shell<'_, '_>, git: &Git<'_>) {
    let arguments = &git.arguments;
    let words = arguments.operands_from(usize::from(lists("set unset get", arguments.operand(0))));
    let changes = arguments.has("--unset --unset-all")
        || arguments.operand(0) == "unset"
        || words.len() > 1 && !arguments.has("--get --get-all --get-regexp");
    if changes
        && words
            .first()
            .is_some_and(|key| key.text.eq_ignore_ascii_case("core.hooksPath"))
    {
        shell.effects.hazard(Hazard::SkipChecks);
    }
    if changes && arguments.has("--global") {
        shell
            .effects
            .write(shell.effects.site.home.user.join(".gitconfig"));
    }
}

/// An alias is read from the configuration and followed. It is never run.
fn alias(
    shell: &mut Shell<'_, '_>,
    git: &Git<'_>,
    name: &str,
    call: &Invocation<'_>,
) -> Option<String> {
    let rest = call.arguments.operands_from(1);
    let Some(text) = git.setting(shell, &format!("alias.{name}")) else {
        rest.iter().for_each(|word| shell.maybe_read(word));
        return None;
    };
    let words = shlex::try_join(rest.iter().map(|word| word.text.as_str())).ok()?;
    Some(shell.script(
        &text.strip_prefix('!').map_or_else(
            || format!("git {text} {words}"),
            |script| format!("{script} {words}"),
        ),
        call.input,
    ))
}
