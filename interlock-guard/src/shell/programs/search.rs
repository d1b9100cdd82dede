//! Programs that read whole folders. Their patterns are text.

use std::path::Path;

use super::{Invocation, text};
use crate::lower::{Effects, Filter};
use crate::shell::Shell;
use crate::shell::arguments::lists;
use crate::shell::words::Field;

/// Narrows a search by a glob, or by `!glob`. One that spells out a name asks for that very file.
pub(crate) fn add_search_glob(effects: &mut Effects<'_>, filter: &mut Filter, folder: &Path, glob: &str) {
    let name =
        |glob: &str| glob.trim_end_matches("/**").trim_end_matches('/').rsplit('/').next().unwrap_or(glob).to_owned();
    match glob.strip_prefix('!') {
        Some(excluded) => filter.excluded.push(name(excluded)),
        None => {
            // ripgrep reads what a glob asks for, hidden or ignored.
            (filter.skips_hidden, filter.skips_ignored) = (false, false);
            filter.included.push(if glob.contains('{') || glob.ends_with("**") { "*".into() } else { name(glob) });
            let spelt = name(glob).replace('*', "");
            if spelt.starts_with('.') || !glob.contains('*') {
                effects.maybe_read(folder.join(&spelt), &spelt);
            }
        }
    }
}

pub(super) fn grep(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let (arguments, here) = (&call.arguments, [Field::literal(".")]);
    let is_modern = lists("rg ag ack", call.name);
    let paths = arguments.operands_from(usize::from(!arguments.has("-e --regexp -f --file --files")));
    let is_recursive = call.name == "rgrep"
        || arguments.has("-r -R --recursive --dereference-recursive")
        || is_modern && (!paths.is_empty() || call.input.is_empty());
    // These print names or an exit code, and none of the text.
    if arguments.has("--files") || arguments.has("-q --quiet") && !is_recursive {
        paths.iter().for_each(|path| shell.glance(path));
        return call.opaque();
    } else if !is_recursive {
        return text::filter(shell, call, paths);
    }
    let unrestricted = arguments.options.iter().filter(|(name, _)| name == "-u").count();
    let mut filter = Filter {
        skips_hidden: is_modern && unrestricted < 2 && !arguments.has("--hidden -."),
        skips_ignored: is_modern && unrestricted < 1 && !arguments.has("--no-ignore --no-ignore-vcs"),
        excluded: arguments.values("--exclude --exclude-dir").map(|name| name.text.clone()).collect(),
        included: Vec::new(),
    };
    let paths = if paths.is_empty() { &here[..] } else { paths };
    let folder = shell.locate(&paths[0].text).unwrap_or_default();
    arguments
        .values("-g --glob --iglob --include")
        .for_each(|glob| add_search_glob(shell.effects, &mut filter, &folder, &glob.text));
    paths.iter().for_each(|path| shell.search(path, &filter));
    call.opaque()
}

pub(super) fn compare(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let filter = Filter {
        excluded: call.arguments.values("-x --exclude").map(|name| name.text.clone()).collect(),
        ..Filter::default()
    };
    call.arguments.operands.iter().filter(|path| path.text != "-").for_each(|path| shell.search(path, &filter));
    call.opaque()
}
