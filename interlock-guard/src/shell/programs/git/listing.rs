//! The subcommands that print the names of tracked files.

use super::Git;
use crate::lower::Selection;
use crate::shell::Shell;
use crate::shell::arguments::lists;
use crate::shell::listing::Listing;
use crate::shell::programs::search;
use crate::shell::words::Field;

const EXCLUDING: [&str; 3] = [":!", ":^", ":(exclude)"];

pub(super) fn ls_files(shell: &mut Shell<'_, '_>, git: &Git<'_>) -> Option<String> {
    let lists_index = git
        .arguments
        .options
        .iter()
        .all(|(name, _)| lists("-z -c --cached --exclude-standard", name));
    let selection = tracked(&git.arguments.operands).filter(|_| lists_index)?;
    stand_in(shell, git, selection)
}

pub(super) fn grep(shell: &mut Shell<'_, '_>, git: &Git<'_>) -> Option<String> {
    let content = search::listed_content("grep", &git.arguments)?;
    let mut selection = tracked(search::searched(&git.arguments))?;
    selection.sieve.contents.push(content);
    stand_in(shell, git, selection)
}

fn stand_in(shell: &mut Shell<'_, '_>, git: &Git<'_>, selection: Selection) -> Option<String> {
    git.repo(shell)?;
    Some(
        shell.stand_in(Listing::Selected(vec![(
            shell.scope.cwd.clone()?,
            selection,
        )])) + "\n",
    )
}

/// The files that some pathspecs name, unless one may reach above the working directory.
fn tracked(words: &[Field]) -> Option<Selection> {
    let (mut selection, mut pathspecs) = (Selection::default(), Vec::new());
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
    Some(Selection {
        pathspecs: Some(pathspecs),
        ..selection
    })
}
