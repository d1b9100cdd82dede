//! Programs that list, write, move and delete the files that they are given.

use std::path::{Path, PathBuf};

use interlock_host::project::normalize;
use interlock_ir::{Hazard, Operation};

use super::Invocation;
use crate::lower::{Certainty, Extent, Filter};
use crate::shell::Shell;
use crate::shell::arguments::{lists, or_here};
use crate::shell::markers::UNKNOWN;
use crate::shell::words::Field;

pub(super) fn list(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let operands = &call.arguments.operands;
    let listed = if call.name == "ls" {
        or_here(operands)
    } else {
        operands.into()
    };
    listed.iter().for_each(|path| shell.glance(path));
    let is_plain = call.name == "ls"
        && !call.arguments.has("-l -R")
        && !operands.is_empty()
        && operands.iter().all(|field| field.glob.is_some());
    if is_plain {
        operands
            .iter()
            .flat_map(|field| shell.matches(field))
            .map(|name| name + "\n")
            .collect()
    } else {
        call.opaque()
    }
}

pub(super) fn remove(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let arguments = &call.arguments;
    let is_recursive = lists("trash trash-put rimraf del-cli", call.name)
        || arguments.has("-r -R")
        || arguments.has_abbreviated("--recursive");
    arguments
        .operands
        .iter()
        .for_each(|target| shell.delete(target, is_recursive));
    String::new()
}

pub(super) fn make_folder(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    for field in &call.arguments.operands {
        if let Some(path) = shell
            .locate(&field.text)
            .filter(|path| !shell.is_folder(path))
        {
            shell.change(field, Extent::Folder);
            shell.make_folder(&path);
        }
    }
    String::new()
}

/// Each source, with where it lands.
pub(super) fn placements(
    shell: &mut Shell<'_, '_>,
    sources: &[Field],
    target: &Field,
    into_folder: Option<bool>,
) -> Vec<(Option<PathBuf>, Option<PathBuf>)> {
    let destination = shell
        .paths(target)
        .and_then(|paths| paths.into_iter().next_back());
    let sources: Vec<_> = sources
        .iter()
        .flat_map(|source| {
            shell
                .paths(source)
                .map_or(vec![None], |paths| paths.into_iter().map(Some).collect())
        })
        .collect();
    let is_folder = into_folder.unwrap_or(
        sources.len() > 1
            || target.text.ends_with('/')
            || destination
                .as_ref()
                .is_some_and(|path| shell.is_folder(path)),
    );
    let place = |source: &Option<PathBuf>| {
        let name = source.as_ref().map_or(Some("_".as_ref()), |path| {
            path.file_name()
                .filter(|_| !path.to_string_lossy().ends_with("/."))
        });
        destination.as_ref().map(|path| {
            name.filter(|_| is_folder)
                .map_or_else(|| path.clone(), |name| path.join(name))
        })
    };
    sources
        .into_iter()
        .map(|source| (source.clone(), place(&source)))
        .collect()
}

pub(super) fn copy(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let (arguments, here) = (&call.arguments, Field::literal("."));
    let (target, sources, into_folder) = match (
        arguments.value("-t --target-directory"),
        arguments.operands.split_last(),
    ) {
        _ if call.name == "install" && arguments.has("-d") => return make_folder(shell, call),
        (Some(folder), _) => (folder, &arguments.operands[..], Some(true)),
        (None, Some((_, []))) if call.name == "ln" => (&here, &arguments.operands[..], Some(true)),
        (None, Some((last, sources))) => {
            let replaces_target = arguments.has("-T --no-target-directory")
                || call.name == "ln" && arguments.has("-n");
            (last, sources, replaces_target.then_some(false))
        }
        (None, None) => return String::new(),
    };
    for (from, to) in placements(shell, sources, target, into_folder) {
        if let Some((from, to)) = from.as_ref().zip(to.as_ref()) {
            shell.store(to.clone(), &shell.content(from), false);
        }
        match (call.name, from, to) {
            ("mv", Some(from), Some(to)) if to == Path::new("/dev/null") => {
                shell.effects.delete(from, true)
            }
            ("mv", Some(from), Some(to)) => shell.effects.rename(from, to),
            ("mv", Some(from), None) => shell.effects.rename(from.clone(), from),
            ("ln", from, to) => {
                // The link is a second way to the file: for reading if it is symbolic, and for writing too if not.
                if let Some(from) = from {
                    if !arguments.has("-s --symbolic") {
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
                to.into_iter().for_each(|to| shell.effects.write(to));
            }
            (_, from, to) => copy_path(shell, from, to, Filter::default()),
        }
    }
    String::new()
}

pub(super) fn copy_path(
    shell: &mut Shell<'_, '_>,
    from: Option<PathBuf>,
    to: Option<PathBuf>,
    filter: Filter,
) {
    if let Some(to) = to {
        from.iter()
            .filter(|from| from.is_dir())
            .for_each(|_| shell.make_folder(&to));
        shell.effects.path(
            Operation::Write,
            to,
            from.clone().map_or(Extent::One, Extent::CopyOf),
            Certainty::Sure,
        );
    }
    from.into_iter()
        .for_each(|from| shell.effects.search(from, filter.clone()));
}

pub(super) fn tee(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    for file in &call.arguments.operands {
        shell
            .write(file)
            .into_iter()
            .for_each(|path| shell.store(path, call.input, call.arguments.has("-a --append")));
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
            let is_project = shell.effects.site.is_in_work_tree(&normalize(&path));
            if is_recursive && !is_project {
                shell.effects.note_destruction(&path, true);
            }
        }
    }
    String::new()
}

pub(super) fn dd(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let operand = |key| {
        call.fields
            .iter()
            .find_map(|field| field.text.strip_prefix(key))
            .map(Field::literal)
    };
    let text = operand("if=").map_or_else(|| call.input.into(), |file| shell.read(&file));
    let Some(output) = operand("of=") else {
        return text;
    };
    shell
        .write(&output)
        .into_iter()
        .for_each(|path| shell.store(path, &text, false));
    String::new()
}

pub(super) fn format_disk(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let arguments = &call.arguments;
    let only_looks = arguments.has("-l --list -p --print -d --dump -n")
        && !call.name.starts_with("mk")
        || arguments.operand(1) == "print";
    if !only_looks
        && arguments
            .operands
            .iter()
            .any(|device| device.text.starts_with("/dev/"))
    {
        shell.effects.hazard(Hazard::WipeSystem);
    } else if !only_looks && !arguments.operands.iter().all(Field::is_known) {
        shell.effects.hazard(Hazard::UnresolvedTarget);
    }
    UNKNOWN.into()
}
