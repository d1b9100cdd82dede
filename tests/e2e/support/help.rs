//! What the program says of itself.

use crate::scratch::Scratch;

/// The commands that `--help` lists.
pub(crate) fn commands(scratch: &Scratch) -> Vec<String> {
    let help = scratch.run("--help").ok().says("\n  compile").out;
    let listed = help
        .split("Commands:\n")
        .nth(1)
        .unwrap()
        .lines()
        .take_while(|line| !line.is_empty());
    let names = listed
        .filter(|line| !line.starts_with("   "))
        .filter_map(|line| line.split_whitespace().next());
    names
        .filter(|name| *name != "help")
        .map(String::from)
        .collect()
}
