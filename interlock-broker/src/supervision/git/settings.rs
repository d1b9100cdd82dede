//! The lines that a settings file gains, and that may have git run a program.

use interlock_host::git::{DoubtfulLine, doubtful_lines};
use interlock_host::paths::{AbsPath, RealPath};
use interlock_sandbox::{FileKind, NameRules};

/// The doubtful lines of `text` that `before` lacks, for the file at `path`.
pub(super) fn gained<'t>(
    names: &NameRules,
    path: &AbsPath,
    before: &[u8],
    text: &'t [u8],
) -> Vec<DoubtfulLine<'t>> {
    let known = doubtful_lines(before);
    let mut lines = doubtful_lines(text);
    lines.retain(|line| !known.contains(line) && !names_own_work_tree(names, path, line));
    lines
}

/// A submodule's repository says where its files are. Any other folder would be overwritten by a checkout.
fn names_own_work_tree(names: &NameRules, file: &AbsPath, line: &DoubtfulLine<'_>) -> bool {
    let Some(value) = line.plain_value("core", "worktree") else {
        return false;
    };
    let dir = RealPath::resolve(&file.with_file_name(value));
    let is_in_git_dir = dir.iter().any(|name| name.eq_ignore_ascii_case(".git"));
    let is_in_module = file.iter().any(|name| name == "modules");
    is_in_module
        && !is_in_git_dir
        && !names.work_trees().contains(&dir)
        && dir.join(".git").is_file()
        && names.may_write(&dir, FileKind::Dir)
}
