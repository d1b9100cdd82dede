//! Programs that list, write, move and delete the files that they are given.

use std::path::{Path, PathBuf};

use interlock_host::paths::normalize;
use interlock_ir::{Hazard, Operation};
use interlock_shell::WriteMode;
use interlock_shell::getopt::lists;

use super::invocation::Invocation;
use crate::effects::{Certainty, Extent, Filter, Recursion};
use crate::shell::field::{Field, or_here};
use crate::shell::markers::UNKNOWN;
use crate::shell::state::Shell;

pub(super) fn list(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let operands = &call.arguments.operands;
    if call.name != "ls" {
        shell.glance_all(operands);
        return call.unknown_output();
    }
    shell.glance_all(or_here(operands).iter());
    let has_only_globs = !operands.is_empty() && operands.iter().all(|field| field.glob.is_some());
    if has_only_globs && !call.arguments.has("-l -R") {
        shell.match_all(operands).join("\n") + "\n"
    } else {
        call.unknown_output()
    }
}

pub(super) fn remove(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let arguments = &call.arguments;
    let is_recursive = lists("trash trash-put rimraf del-cli", call.name)
        || arguments.has("-r -R")
        || arguments.has_abbreviated("--recursive");
    let recursion = if is_recursive {
        Recursion::Recursive
    } else {
        Recursion::Flat
    };
    shell.delete_all(&arguments.operands, recursion);
    String::new()
}

pub(super) fn make_dir(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    for field in &call.arguments.operands {
        if let Some(path) = shell.locate(&field.text)
            && !shell.is_dir(&path)
        {
            shell.change(field, Extent::Dir);
            shell.make_dir(&path);
        }
    }
    String::new()
}

/// What the target of a copy is.
#[derive(Clone, Copy)]
pub(super) enum Target {
    /// A folder that the sources go into.
    Dir,
    /// The new name of the source.
    Name,
    /// Whichever of those its spelling and the disk make it.
    Either,
}

/// Each source, with where it lands. Either is `None` if it is not known.
pub(super) fn placements(
    shell: &mut Shell<'_, '_>,
    sources: &[Field],
    target: &Field,
    kind: Target,
) -> Vec<(Option<PathBuf>, Option<PathBuf>)> {
    let destination = shell.last_path(target);
    let mut paths = Vec::new();
    for source in sources {
        match shell.paths(source) {
            Some(found) => paths.extend(found.into_iter().map(Some)),
            None => paths.push(None),
        }
    }
    let Some(destination) = destination else {
        return paths.into_iter().map(|source| (source, None)).collect();
    };
    let is_dir = match kind {
        Target::Dir => true,
        Target::Name => false,
        Target::Either => {
            paths.len() > 1 || target.text.ends_with('/') || shell.is_dir(&destination)
        }
    };
    let place = |source: Option<PathBuf>| {
        let name = match &source {
            _ if !is_dir => None,
            // `dir/.` is what the folder holds, which goes straight into the destination.
            Some(path) if path.to_string_lossy().ends_with("/.") => None,
            Some(path) => path.file_name(),
            None => Some("_".as_ref()),
        };
        let landing = name.map_or_else(|| destination.clone(), |name| destination.join(name));
        (source, Some(landing))
    };
    paths.into_iter().map(place).collect()
}

/// `cp`, `mv`, `install` and `ln`.
pub(super) fn copy(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let arguments = &call.arguments;
    if call.name == "install" && arguments.has("-d") {
        return make_dir(shell, call);
    }
    let here = Field::literal(".");
    let replaces_target =
        arguments.has("-T --no-target-directory") || call.name == "ln" && arguments.has("-n");
    let (sources, target, kind) = match (
        arguments.value("-t --target-directory"),
        &arguments.operands[..],
    ) {
        (_, []) => return String::new(),
        (Some(dir), sources) => (sources, dir, Target::Dir),
        (None, sources @ [_]) if call.name == "ln" => (sources, &here, Target::Dir),
        (None, [sources @ .., last]) if replaces_target => (sources, last, Target::Name),
        (None, [sources @ .., last]) => (sources, last, Target::Either),
    };
    let keeps_target = call.name == "cp"
        && call.fits("-n|--no-clobber|--update=none")
        && !arguments.has("-f --force -i --interactive -b --backup");
    for (from, to) in placements(shell, sources, target, kind) {
        if let (Some(from), Some(to)) = (&from, &to) {
            if keeps_target && to.is_file() {
                // Nothing is lost, but any other rule on the target still has its say.
                shell.effects.found_absent.push(normalize(to));
                copy_path(
                    shell,
                    Some(from.clone()),
                    Some(to.clone()),
                    &Filter::default(),
                );
                shell.effects.found_absent.pop();
                continue;
            }
            let text = shell.text_of(from) + &shell.trace_file(from);
            shell.store(to.clone(), &text, WriteMode::Truncate);
        }
        match (call.name, from, to) {
            ("mv", Some(from), Some(to)) if to == Path::new("/dev/null") => {
                shell.effects.delete(from, Recursion::Recursive)
            }
            ("mv", Some(from), Some(to)) => shell.effects.rename(from, to),
            ("mv", Some(from), None) => shell.effects.rename(from.clone(), from),
            ("ln", from, to) => link(shell, call, from, to),
            (_, from, to) => copy_path(shell, from, to, &Filter::default()),
        }
    }
    String::new()
}

/// A link is a second way to a file: for reading if it is symbolic, and for writing too if not.
fn link(
    shell: &mut Shell<'_, '_>,
    call: &Invocation<'_>,
    from: Option<PathBuf>,
    to: Option<PathBuf>,
) {
    if let Some(from) = from {
        if !call.arguments.has("-s --symbolic") {
            shell.effects.path(
                Operation::Write,
                from.clone(),
                Extent::One,
                Certainty::Maybe,
            );
        }
        shell
            .effects
            .path(Operation::Read, from, Extent::One, Certainty::Maybe);
    }
    if let Some(to) = to {
        shell.effects.write(to);
        shell.effects.trusts_absence = false;
    }
}

pub(super) fn copy_path(
    shell: &mut Shell<'_, '_>,
    from: Option<PathBuf>,
    to: Option<PathBuf>,
    filter: &Filter,
) {
    if let Some(to) = to {
        if from.as_ref().is_some_and(|from| from.is_dir()) {
            shell.make_dir(&to);
        }
        let extent = from.clone().map_or(Extent::One, Extent::CopyOf);
        shell
            .effects
            .path(Operation::Write, to, extent, Certainty::Sure);
    }
    if let Some(from) = from {
        shell.effects.search(from, filter.clone());
    }
}

pub(super) fn tee(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let mode = match call.arguments.has("-a --append") {
        true => WriteMode::Append,
        false => WriteMode::Truncate,
    };
    for file in &call.arguments.operands {
        shell.write_text(file, call.input, mode);
    }
    call.input.into()
}

pub(super) fn change_mode(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let is_recursive = call.arguments.has("-R --recursive");
    // A mode such as `-x` looks like an option.
    let mode_is_option = call.arguments.has("-x -w -r -i --reference");
    // Granting a permission takes nothing from the files beneath a folder.
    let mode = call.arguments.operand(0);
    let only_grants =
        call.name == "chmod" && !mode_is_option && mode.contains('+') && !mode.contains(['-', '=']);
    let extent = if is_recursive && !only_grants {
        Extent::Tree
    } else {
        Extent::One
    };
    for target in call.arguments.operands_from(usize::from(!mode_is_option)) {
        for path in shell.change(target, extent.clone()) {
            if is_recursive && !shell.effects.site.is_in_work_tree(&normalize(&path)) {
                shell.effects.note_destruction(&path, Recursion::Recursive);
            }
        }
    }
    String::new()
}

pub(super) fn dd(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let operand = |key| {
        let value = call
            .fields
            .iter()
            .find_map(|field| field.text.strip_prefix(key));
        value.map(Field::literal)
    };
    let text = match operand("if=") {
        Some(file) => shell.read(&file),
        None => call.input.into(),
    };
    let Some(output) = operand("of=") else {
        return text;
    };
    shell.write_text(&output, &text, WriteMode::Truncate);
    String::new()
}

pub(super) fn format_disk(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let arguments = &call.arguments;
    let only_looks = arguments.has("-l --list -p --print -d --dump -n")
        && !call.name.starts_with("mk")
        || arguments.operand(1) == "print";
    if only_looks {
        return UNKNOWN.into();
    }
    if arguments
        .operands
        .iter()
        .any(|device| device.text.starts_with("/dev/"))
    {
        shell.effects.hazard(Hazard::WipeSystem);
    } else if !arguments.operands.iter().all(Field::is_known) {
        shell.effects.hazard(Hazard::UnresolvedTarget);
    }
    UNKNOWN.into()
}
