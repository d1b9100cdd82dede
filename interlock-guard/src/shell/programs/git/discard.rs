//! The subcommands that throw work away. They count only when there is work to lose.

use std::path::{Path, PathBuf};

use git2::{Status, StatusOptions};
use interlock_host::project::{normalize, uri_body};
use interlock_ir::{Hazard, Operation};

use super::Git;
use crate::lower::destruction::{UNCOMMITTED, UNSTAGED};
use crate::lower::{Certainty, Extent};
use crate::shell::Shell;
use crate::shell::arguments::{lists, or_here};
use crate::shell::markers::UNKNOWN;
use crate::shell::words::Field;
use crate::site::real;

pub(super) fn follow(shell: &mut Shell<'_, '_>, git: &Git<'_>, subcommand: &str) {
    let arguments = &git.arguments;
    let is_forced = arguments.has("-f --force --discard-changes");
    match subcommand {
        "reset" if arguments.has_abbreviated("--hard") => lose(shell, git, &[], UNCOMMITTED),
        "read-tree" if arguments.has("--reset") && arguments.has("-u") => {
            lose(shell, git, &[], UNCOMMITTED)
        }
        "checkout-index" if is_forced => lose(shell, git, &arguments.operands, UNSTAGED),
        "restore" if arguments.has("-W --worktree") || !arguments.has("-S --staged") => {
            let has_source = arguments.has("-s --source");
            let states = if arguments.has("-S --staged") {
                UNCOMMITTED
            } else {
                UNSTAGED
            };
            overwrite(shell, git, &arguments.operands, has_source, states);
        }
        "checkout" | "switch" => checkout(shell, git, subcommand == "checkout", is_forced),
        "clean" if !arguments.has("-n --dry-run") => clean(shell, git),
        "rm" if !arguments.has("--cached -n --dry-run") => {
            if is_forced {
                lose(shell, git, &arguments.operands, UNCOMMITTED);
            }
            for path in arguments
                .operands
                .iter()
                .filter_map(|word| shell.paths(word))
                .flatten()
                .collect::<Vec<_>>()
            {
                shell
                    .effects
                    .path(Operation::Delete, path, Extent::Tree, Certainty::Sure);
            }
        }
        "stash" => stash(shell, git),
        "worktree" if arguments.operand(0) == "remove" && is_forced => {
            remove_work_tree(shell, arguments.operand(1))
        }
        _ => {}
    }
}

fn remove_work_tree(shell: &mut Shell<'_, '_>, folder: &str) {
    let Some(root) = shell
        .locate(folder)
        .map(|path| real(&path))
        .filter(|root| root.join(".git").exists())
    else {
        return;
    };
    let mut options = StatusOptions::new();
    options.include_untracked(true).recurse_untracked_dirs(true);
    shell
        .effects
        .discard(&root, &mut options, UNCOMMITTED | Status::WT_NEW, &[]);
}

fn checkout(shell: &mut Shell<'_, '_>, git: &Git<'_>, takes_paths: bool, is_forced: bool) {
    let arguments = &git.arguments;
    let is_revision = |name: &str| {
        let is_known = |name: &str| {
            git.repo(shell)
                .is_some_and(|repo| repo.library().revparse_single(name).is_ok())
        };
        name == "-"
            || is_known(name)
            || !name.contains('*') && shell.locate(name).is_some_and(|path| !path.exists())
    };
    let revisions = match arguments.separator {
        _ if !takes_paths => arguments.operands.len(),
        Some(before) => before,
        None => usize::from(is_revision(arguments.operand(0))),
    };
    let paths = arguments.operands_from(revisions);
    if !paths.is_empty() && !arguments.has("-b -B") {
        // Taking one side of a conflict is how a merge is finished, and both sides are in commits.
        let states = if arguments.has("--ours --theirs") {
            Status::WT_MODIFIED
        } else if revisions > 0 {
            UNCOMMITTED
        } else {
            UNSTAGED
        };
        return overwrite(
            shell,
            git,
            paths,
            revisions > 0 && arguments.operand(0) != "HEAD",
            states,
        );
    }
    if is_forced {
        lose(shell, git, &[], UNCOMMITTED);
    }
    let branch = arguments
        .value("-b -B -c -C --orphan")
        .or(arguments.operands.first());
    if let Some(name) = branch {
        let left = git.branch(shell);
        let previous = std::mem::replace(&mut shell.git.previous_branch, left);
        shell.git.branch = Some(if name.text == "-" {
            previous.unwrap_or(UNKNOWN.into())
        } else {
            name.text.clone()
        });
    }
}

/// Content from another commit is a write. Going back to what is committed is only a discard.
fn overwrite(
    shell: &mut Shell<'_, '_>,
    git: &Git<'_>,
    paths: &[Field],
    has_source: bool,
    states: Status,
) {
    lose(shell, git, paths, states);
    paths
        .iter()
        .filter(|word| has_source && !word.text.starts_with(':') && word.text != ".")
        .for_each(|word| drop(shell.change(word, Extent::Tree)));
}

fn stash(shell: &mut Shell<'_, '_>, git: &Git<'_>) {
    let arguments = &git.arguments;
    let has_stash = |shell: &Shell<'_, '_>| {
        git.repo(shell)
            .is_some_and(|repo| repo.library().find_reference("refs/stash").is_ok())
    };
    let action = arguments.operand(0);
    // The words after `save` are a message, and those after `push` are paths.
    let takes_all = arguments.separator.is_none()
        && !arguments.has("-k --keep-index -p --staged")
        && (action == "save" || arguments.operands.len() <= 1);
    if lists("pop apply", action) {
        shell.git.has_stashed_untracked = false;
    }
    match action {
        "" | "push" | "save" if takes_all => {
            shell.git.is_dirty = Some(false);
            shell.git.has_stashed_untracked |= arguments.has("-u --include-untracked -a --all");
        }
        "pop" | "apply" if has_stash(shell) => shell.git.is_dirty = Some(true),
        "pop" | "apply" => shell.git.is_dirty = None,
        // After `apply` the work is in the tree, and dropping it loses nothing.
        action
            if lists("drop clear", action)
                && shell.git.is_dirty != Some(true)
                && (has_stash(shell) || shell.git.is_dirty.is_some()) =>
        {
            shell.effects.hazard(Hazard::DiscardWork);
        }
        _ => {}
    }
}

/// Pathspecs from the root, with those that name one file. `None` if one cannot be known.
fn pathspecs(
    shell: &mut Shell<'_, '_>,
    root: &Path,
    words: &[Field],
) -> Option<(Vec<String>, Vec<PathBuf>)> {
    let (mut specs, mut named) = (Vec::new(), Vec::new());
    for word in words {
        if word.text.starts_with(':') {
            return Some((Vec::new(), Vec::new()));
        }
        let paths = match shell.whole_listing(&word.text) {
            Some(listing) => listing.paths(shell.effects)?,
            None => vec![shell.locate(&word.text).filter(|_| word.is_known())?],
        };
        for path in paths.iter().map(|path| normalize(path)) {
            let Ok(relative) = path.strip_prefix(root) else {
                continue;
            };
            named.extend((word.is_known() && path.is_file()).then(|| relative.to_owned()));
            specs.push(if relative.as_os_str().is_empty() {
                "*".into()
            } else {
                uri_body(relative)
            });
        }
    }
    Some((specs, named))
}

/// libgit2 reads a pathspec like a line of `.gitignore`, so one that it would misread is widened to a glob.
fn for_libgit2(spec: &str) -> String {
    if !spec.starts_with(['!', '#', ' '])
        && !spec.ends_with(' ')
        && !spec.contains(char::is_control)
    {
        return spec.into();
    }
    let start = spec.split(['[', '\\']).next().unwrap_or(spec);
    start.replace(|c: char| c.is_ascii_control() || "!# ".contains(c), "?") + "*"
}

/// Notes the loss of the files in these states under these paths, or in the whole tree if there are none.
fn lose(shell: &mut Shell<'_, '_>, git: &Git<'_>, paths: &[Field], states: Status) {
    let Some(root) = &git.root else {
        if shell.scope.cwd.is_none() {
            shell.effects.hazard(Hazard::UnresolvedTarget);
        }
        return;
    };
    if shell.git.is_dirty == Some(false) {
        return;
    }
    let (specs, named) = pathspecs(shell, root, paths).unwrap_or_default();
    let mut options = StatusOptions::new();
    specs
        .iter()
        .for_each(|spec| _ = options.pathspec(for_libgit2(spec)));
    shell.effects.discard(root, &mut options, states, &named);
    if shell.git.is_dirty == Some(true) {
        shell.effects.hazard(Hazard::DiscardWork);
    }
}

fn clean(shell: &mut Shell<'_, '_>, git: &Git<'_>) {
    let arguments = &git.arguments;
    let Some((root, repo)) = git.root.as_ref().zip(git.repo(shell)) else {
        return lose(shell, git, &[], Status::WT_NEW);
    };
    let (specs, named) = pathspecs(shell, root, &or_here(&arguments.operands)).unwrap_or_default();
    let mut states = if arguments.has("-X") || shell.git.has_stashed_untracked {
        Status::empty()
    } else {
        Status::WT_NEW
    };
    states.set(Status::IGNORED, arguments.has("-x -X"));
    // Without `-d` or a path, untracked folders are left alone.
    let enters_folders = arguments.has("-d") || !arguments.operands.is_empty();
    if enters_folders && specs == ["*"] && shell.effects.site.places.homes.contains(root) {
        shell.effects.hazard(Hazard::WipeSystem);
    }
    let mut options = StatusOptions::new();
    options
        .include_untracked(true)
        .include_ignored(arguments.has("-x -X"))
        .recurse_untracked_dirs(enters_folders)
        .exclude_submodules(true);
    let Ok(statuses) = repo.library().statuses(Some(&mut options)) else {
        return shell.effects.hazard(Hazard::DiscardWork);
    };

    let matches = |glob: &str, path: &str| {
        Path::new(path).starts_with(glob)
            || glob::Pattern::new(glob).is_ok_and(|pattern| pattern.matches(path))
    };
    let is_kept = |path: &str| {
        arguments.values("-e --exclude").any(|kept| {
            path.split('/')
                .any(|name| matches(kept.text.trim_matches('/'), name))
        })
    };
    // Git removes a whole ignored folder when it is asked for one file in it.
    let is_asked = |path: &str| {
        specs.is_empty()
            || specs
                .iter()
                .any(|spec| matches(spec, path) || path.ends_with('/') && spec.starts_with(path))
    };
    let doomed = statuses
        .iter()
        .filter(|entry| entry.status().intersects(states))
        .map(|entry| String::from_utf8_lossy(entry.path_bytes()).into_owned());
    let doomed: Vec<_> = doomed
        .filter(|path| is_asked(path) && !is_kept(path) && (enters_folders || !path.ends_with('/')))
        .map(PathBuf::from)
        .collect();
    doomed.iter().take(2_000).for_each(|file| {
        shell.effects.path(
            Operation::Delete,
            root.join(file),
            Extent::Tree,
            Certainty::Maybe,
        )
    });
    shell.effects.lose(root, doomed, &named);
}
