//! What the program says of itself.

use crate::scratch::Scratch;

/// The commands that `--help` lists.
pub(crate) fn commands(scratch: &Scratch) -> Vec<String> {
    let help = scratch.run("--help").ok().says("\n  compile").out;
    let (listed, _) = help.split_once("\nOptions:").unwrap();
    let rows = listed.lines().filter(|line| line.starts_with("  "));
    let names = rows.filter_map(|line| line.split_whitespace().next());
    names.map(String::from).collect()
}
