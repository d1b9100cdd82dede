//! The files that a program makes beside the one that it saves.

use interlock_host::paths::AbsPath;
use interlock_sandbox::ProcessId;

use super::caller;

const ENDINGS: [&str; 7] = ["~", ".tmp", ".temp", ".swp", ".swx", ".bak", ".lock"];
/// How `sed -i`, `perl -i`, Python and Rust start a random name, with the length of the rest.
const RANDOM_NAMES: [(&str, usize); 4] = [("sed", 6), ("XX", 6), ("tmp", 8), (".tmp", 6)];
/// The file with which Vim finds out whether it may write in a folder.
const VIM_PROBE: &str = "4913";

/// Whether a name is one that no tool would take for a file of the project's.
pub(super) fn looks_temporary(name: &str) -> bool {
    let is_random = |(start, length): &(&str, usize)| {
        name.strip_prefix(start).is_some_and(|rest| {
            rest.len() == *length && rest.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_')
        })
    };
    // As in `a.yml.tmp.4021.9f3c`, or in `a.yml.2915730114` from Node's atomic writers.
    let is_numbered = name.rsplit_once('.').is_some_and(|(start, last)| {
        !last.is_empty()
            && (start.contains(".tmp") && last.bytes().all(|b| b.is_ascii_hexdigit())
                || last.len() >= 6 && last.bytes().all(|b| b.is_ascii_digit()))
    });
    // Such a file pins a project's dependencies.
    let is_lock_file = name
        .strip_suffix(".lock")
        .is_some_and(|start| !start.contains('.'));
    name == VIM_PROBE
        || is_numbered
        || RANDOM_NAMES.iter().any(is_random)
        || !is_lock_file && ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// The file that a temporary one is likely to replace. A wrong guess only names the wrong file in a review.
pub(super) fn saved_through(temporary: &AbsPath, process: Option<ProcessId>) -> Option<AbsPath> {
    let name = temporary.file_name()?.to_str()?;
    let beside = |name: &str| temporary.locate("..").locate(name);
    for name in [name, name.trim_start_matches('.')] {
        let starts = name.rmatch_indices(['.', '~']).map(|(at, _)| &name[..at]);
        let mut files = starts
            .filter(|start| !matches!(*start, "" | "." | ".."))
            .map(beside);
        if let Some(file) = files.find(|file| file.is_file()) {
            return Some(file);
        }
    }
    if let Some((start, _)) = name.split_once(".tmp")
        && !matches!(start, "" | "." | "..")
    {
        return Some(beside(start));
    }
    caller::open_files(process?).find(|file| file.parent() == temporary.parent() && file.is_file())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_a_tool_would_load_is_not_temporary() {
        for name in
            "sedA1b2C3 a.yml.tmp.412.17f3 a.yml~ .a.yml.swp a.yml.2915730114 tmpab_d1234 a.yml.lock"
                .split(' ')
        {
            assert!(looks_temporary(name), "{name}");
        }
        for name in
            "a.yml a.tmp.yml seduce.sh tmp pre-commit libc.so.6 Cargo.lock a.tmp.".split(' ')
        {
            assert!(!looks_temporary(name), "{name}");
        }
    }
}
