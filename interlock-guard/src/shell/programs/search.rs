//! Programs that read whole folders, or pick lines. Their patterns are text.

use std::path::Path;

use super::{Invocation, text};
use crate::lower::line_pattern::{Dialect, Span, Syntax};
use crate::lower::{Effects, Filter, LinePattern, Selection, Sieve};
use crate::shell::Shell;
use crate::shell::arguments::{Arguments, lists, or_here};
use crate::shell::braces::expand_braces;
use crate::shell::listing::Listing;
use crate::shell::markers::is_marker;
use crate::shell::words::Field;

/// These search folders unasked, and skip hidden and ignored files.
const MODERN: &str = "rg ag ack";
const GLOBS: &str = "-g --glob --iglob --include";

/// The usual file types of ripgrep, with their extensions.
const FILE_TYPES: &[(&str, &str)] = &[
    ("c", "c h"),
    ("css", "css scss"),
    ("go", "go"),
    ("html", "htm html ejs"),
    ("java", "java jsp jspx properties"),
    ("js", "js jsx cjs mjs vue"),
    ("md markdown", "md markdown mdown mdwn mdx mkd mkdn"),
    ("py python", "py pyi"),
    ("rust", "rs"),
    ("sql", "sql psql"),
    ("ts typescript", "ts tsx cts mts"),
    ("yaml", "yaml yml"),
];

/// The globs for a list of extensions.
pub(super) fn by_extension(extensions: &str) -> Vec<String> {
    extensions
        .split_whitespace()
        .map(|extension| format!("*.{extension}"))
        .collect()
}

/// The globs for one of ripgrep's file types. One that is not known may be any file.
pub(crate) fn by_file_type(name: &str) -> Vec<String> {
    let known = FILE_TYPES.iter().find(|(names, _)| lists(names, name));
    known.map_or_else(
        || vec!["*".into()],
        |(_, extensions)| by_extension(extensions),
    )
}

/// The folder in which a glob starts, and the rest of it. `None` if it is a plain path.
pub(crate) fn split_glob(glob: &str) -> Option<(&str, &str)> {
    let first = glob.find(['*', '?', '[', '{'])?;
    Some(
        glob[..first]
            .rfind('/')
            .map_or((".", glob), |slash| glob.split_at(slash + 1)),
    )
}

/// Narrows a search by a glob, or by `!glob`.
pub(crate) fn add_search_glob(
    effects: &mut Effects<'_>,
    filter: &mut Filter,
    folder: &Path,
    glob: &str,
) {
    narrow(filter, glob);
    note_spelt_name(effects, folder, glob);
}

fn narrow(filter: &mut Filter, glob: &str) {
    if let Some(excluded) = glob.strip_prefix('!') {
        return filter
            .excluded
            .extend(expand_braces(excluded.into()).unwrap_or_default());
    }
    // ripgrep reads what a glob asks for, hidden or ignored.
    (filter.skips_hidden, filter.skips_ignored) = (false, false);
    let is_followed = !glob.contains(is_marker) && !glob.starts_with(['/', '~']);
    filter.included.extend(
        expand_braces(glob.into())
            .filter(|_| is_followed)
            .unwrap_or_else(|| vec!["*".into()]),
    );
}

/// A glob that spells out a name asks to read that very file.
fn note_spelt_name(effects: &mut Effects<'_>, folder: &Path, glob: &str) {
    let name = glob
        .trim_end_matches("/**")
        .trim_end_matches('/')
        .rsplit('/')
        .next()
        .unwrap_or(glob);
    let spelt = name.replace('*', "");
    if !glob.starts_with('!') && (spelt.starts_with('.') || !glob.contains('*')) {
        effects.maybe_read(folder.join(&spelt), &spelt);
    }
}

/// The operands that are not the pattern.
pub(super) fn searched(arguments: &Arguments) -> &[Field] {
    arguments.operands_from(usize::from(!arguments.has("-e --regexp -f --file --files")))
}

/// What a program of grep's kind looks for, if that can be followed.
fn pattern(program: &str, arguments: &Arguments) -> Option<LinePattern> {
    let mut given: Vec<_> = arguments.values("-e --regexp").collect();
    if given.is_empty() {
        given.push(arguments.operands.first()?);
    }
    if arguments.has("-f --file -U --multiline") || !given.iter().all(|pattern| pattern.is_known())
    {
        return None;
    }
    let syntax = match program {
        _ if program == "fgrep" || arguments.has("-F --fixed-strings") => Syntax::Fixed,
        _ if program == "egrep" || lists(MODERN, program) => Syntax::Extended,
        _ if arguments.has("-E --extended-regexp -P --perl-regexp") => Syntax::Extended,
        _ => Syntax::Basic,
    };
    let span = match (
        arguments.has("-x --line-regexp"),
        arguments.has("-w --word-regexp"),
    ) {
        (true, _) => Span::Line,
        (_, true) => Span::Words,
        _ => Span::Anything,
    };
    let ignores_case = program == "ag" || arguments.has("-i --ignore-case -S --smart-case");
    let given: Vec<_> = given
        .into_iter()
        .map(|pattern| pattern.text.as_str())
        .collect();
    LinePattern::new(
        &given,
        Dialect {
            syntax,
            span,
            ignores_case,
        },
    )
}

/// What a file must hold for its name to be printed, if names are what the command prints.
pub(super) fn listed_content(program: &str, arguments: &Arguments) -> Option<LinePattern> {
    if arguments.has("-v --invert-match --max-depth") {
        None
    } else if arguments.has("--files-without-match") || program != "rg" && arguments.has("-L") {
        pattern(program, arguments)?.inverted()
    } else if arguments.has("-l --files-with-matches --name-only") {
        pattern(program, arguments)
    } else {
        None
    }
}

pub(super) fn grep(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let (arguments, paths) = (&call.arguments, searched(&call.arguments));
    let is_recursive = call.name == "rgrep"
        || arguments.has("-r -R --recursive --dereference-recursive --files")
        || lists(MODERN, call.name) && (!paths.is_empty() || call.input.is_empty());
    if !is_recursive && arguments.has("-q --quiet") {
        paths.iter().for_each(|path| shell.glance(path));
        return call.opaque();
    } else if !is_recursive && paths.is_empty() {
        return pick_lines(shell, call).unwrap_or_else(|| text::filter(shell, call, paths));
    }
    let filter = is_recursive.then(|| walk_filter(call));
    if arguments.has("--files") {
        paths.iter().for_each(|path| shell.glance(path));
        return list_files(shell, paths, filter, None).unwrap_or_else(|| call.opaque());
    }
    let lines = match &filter {
        Some(filter) => {
            let folder = shell.locate(&or_here(paths)[0].text).unwrap_or_default();
            arguments
                .values(GLOBS)
                .for_each(|glob| note_spelt_name(shell.effects, &folder, &glob.text));
            or_here(paths)
                .iter()
                .for_each(|path| shell.search(path, filter));
            call.opaque()
        }
        None => text::filter(shell, call, paths),
    };
    listed_content(call.name, arguments)
        .and_then(|content| list_files(shell, paths, filter, Some(content)))
        .unwrap_or(lines)
}

fn walk_filter(call: &Invocation<'_>) -> Filter {
    let (arguments, is_modern) = (&call.arguments, lists(MODERN, call.name));
    let unrestricted = arguments
        .options
        .iter()
        .filter(|(name, _)| name == "-u")
        .count();
    let types = arguments.values("-t --type").filter(|_| call.name == "rg");
    let mut filter = Filter {
        skips_hidden: is_modern && unrestricted < 2 && !arguments.has("--hidden -."),
        skips_ignored: is_modern
            && unrestricted < 1
            && !arguments.has("--no-ignore --no-ignore-vcs"),
        included: types.flat_map(|name| by_file_type(&name.text)).collect(),
        ..arguments.excluding("--exclude --exclude-dir")
    };
    arguments
        .values(GLOBS)
        .for_each(|glob| narrow(&mut filter, &glob.text));
    filter
}

/// What stands for the names that a search prints. Without a filter it enters no folder.
fn list_files(
    shell: &mut Shell<'_, '_>,
    paths: &[Field],
    filter: Option<Filter>,
    content: Option<LinePattern>,
) -> Option<String> {
    let add_content = |sieve: &mut Sieve| sieve.contents.extend(content.clone());
    if let [only] = paths
        && let Some(listing) = shell.whole_listing(&only.text)
    {
        return Some(shell.stand_in(listing.narrowed(add_content)) + "\n");
    }
    let mut roots = Vec::new();
    for written in or_here(paths)
        .iter()
        .flat_map(|path| shell.matches(path))
        .collect::<Vec<_>>()
    {
        let root = shell
            .locate(&written)
            .filter(|_| !written.contains(is_marker))?;
        if filter.is_some() || !root.is_dir() {
            let shown = if paths.is_empty() { "" } else { &written }.into();
            roots.push((
                root,
                Selection {
                    filter: filter.clone().unwrap_or_default(),
                    shown,
                    ..Selection::default()
                },
            ));
        }
    }
    Some(shell.stand_in(Listing::Selected(roots).narrowed(add_content)) + "\n")
}

/// The lines of its input that `grep` lets through, where those are known or are a list of files.
fn pick_lines(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> Option<String> {
    let listing = shell.whole_listing(call.input);
    let is_known = listing.is_some() || !call.input.is_empty() && !call.input.contains(is_marker);
    if !is_known || call.arguments.has("-o -c -l -n -A -B -C") {
        return None;
    }
    let pattern = pattern(call.name, &call.arguments)?;
    let pattern = if call.arguments.has("-v --invert-match") {
        pattern.inverted()?
    } else {
        pattern
    };
    let picked = match listing {
        Some(listing) => {
            shell.stand_in(listing.narrowed(|sieve| sieve.names.push(pattern.clone())))
        }
        None => call
            .input
            .lines()
            .filter(|line| pattern.matches(line))
            .collect::<Vec<_>>()
            .join("\n"),
    };
    Some(picked + "\n")
}

pub(super) fn compare(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let filter = call.arguments.excluding("-x --exclude");
    call.arguments
        .operands
        .iter()
        .filter(|path| path.text != "-")
        .for_each(|path| shell.search(path, &filter));
    call.opaque()
}
