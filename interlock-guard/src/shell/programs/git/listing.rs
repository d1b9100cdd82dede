//! The subcommands that print the names of tracked files.

use interlock_shell::getopt::lists;

use super::command::Git;
use crate::effects::Selection;
use crate::shell::field::Field;
use crate::shell::listing::Listing;
use crate::shell::programs::search;
use crate::shell::state::Shell;

/// The starts of a pathspec that leaves files out.
const EXCLUDING: [&str; 3] = [":!", ":^", ":(exclude)"];

pub(super) fn ls_files(shell: &mut Shell<'_, '_>, git: &Git<'_>) -> Option<String> {
    let mut options = git.arguments.options.iter();
    if !options.all(|(name, _)| lists("-z -c --cached --exclude-standard", name)) {
        return None;
    }
    placeholder(shell, git, tracked(&git.arguments.operands)?)
}

pub(super) fn grep(shell: &mut Shell<'_, '_>, git: &Git<'_>) -> Option<String> {
    let mut selection = tracked(search::searched(&git.arguments))?;
    selection.grep.contents = search::content_tests("grep", &git.arguments)?;
    placeholder(shell, git, selection)
}

/// The repository is not opened yet. If it cannot be read, that stops whatever uses the list.
fn placeholder(shell: &mut Shell<'_, '_>, git: &Git<'_>, selection: Selection) -> Option<String> {
    let (Some(_), Some(cwd)) = (&git.root, shell.scope.cwd.clone()) else {
        return None;
    };
    Some(shell.placeholder(Listing::Selected(vec![(cwd, selection)])) + "\n")
}

/// The files that some pathspecs name, unless one may reach above the working directory.
fn tracked(words: &[Field]) -> Option<Selection> {
    let mut selection = Selection::default();
    let mut pathspecs = Vec::new();
    for word in words {
        match EXCLUDING
            .iter()
            .find_map(|magic| word.text.strip_prefix(magic))
        {
            _ if !word.is_known() => return None,
            Some(excluded) => selection.filter.excluded.push(excluded.into()),
            None if word.text.starts_with([':', '/']) || word.text.contains("..") => return None,
            None if lists(". ./", &word.text) => pathspecs.push("*".into()),
            None => pathspecs.push(word.text.trim_start_matches("./").into()),
        }
    }
    selection.pathspecs = Some(pathspecs);
    Some(selection)
}
