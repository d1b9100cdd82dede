//! Programs that read, write, move and delete the files that they are given.

use std::path::{Path, PathBuf};

use interlock_ir::{Hazard, Operation};

use super::Invocation;
use crate::lower::{Certainty, Extent, Filter, patch};
use crate::shell::Shell;
use crate::shell::arguments::lists;
use crate::shell::words::{DOWNLOAD, FOUND, Field, ON_DISK, UNKNOWN};

pub(super) fn concatenate(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let files = &call.arguments.operands;
    if files.is_empty() {
        call.input.into()
    } else {
        files.iter().map(|file| if file.text == "-" { call.input.into() } else { shell.read(file) }).collect()
    }
}

/// Reads files, or its input, and prints something made from them.
pub(super) fn filter(shell: &mut Shell<'_, '_>, call: &Invocation<'_>, files: &[Field]) -> String {
    let text: String = files.iter().filter(|file| file.text != "-").map(|file| shell.read(file)).collect();
    // These print some of their lines unchanged, so a list of paths stays one.
    let selects = lists("head tail sort uniq tac grep egrep", call.name) && !call.arguments.has("-o -c -l");
    let is_list = call.input.starts_with(|c| c as u32 >= FOUND) || !call.input.contains(crate::shell::words::is_marker);
    match () {
        () if text.contains(DOWNLOAD) => DOWNLOAD.into(),
        () if selects && files.is_empty() && is_list && !call.input.is_empty() => call.input.into(),
        () => call.opaque(),
    }
}

pub(super) fn list(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let here = [Field::literal(".")];
    let operands = &call.arguments.operands;
    (if operands.is_empty() && call.name == "ls" { &here[..] } else { operands })
        .iter()
        .for_each(|path| shell.glance(path));
    let is_plain = call.name == "ls"
        && !call.arguments.has("-l -R")
        && !operands.is_empty()
        && operands.iter().all(|field| field.glob.is_some());
    if is_plain {
        operands.iter().flat_map(|field| shell.matches(field)).map(|name| name + "\n").collect()
    } else {
        call.opaque()
    }
}

pub(super) fn read_then_write(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let operands = &call.arguments.operands;
    operands.get(1).map(|output| shell.write(output));
    filter(shell, call, &operands[..operands.len().min(1)])
}

/// Edits its files in place or reads them. The first operand is its script, unless an option gave that.
fn edit(shell: &mut Shell<'_, '_>, call: &Invocation<'_>, has_script: bool, is_in_place: bool) -> String {
    // BSD's `sed -i ''` takes a suffix of its own.
    let operands: Vec<_> = call
        .arguments
        .operands
        .iter()
        .filter(|field| !field.text.is_empty())
        .skip(usize::from(!has_script))
        .cloned()
        .collect();
    if !is_in_place {
        return filter(shell, call, &operands);
    }
    operands.iter().for_each(|file| drop(shell.write(file)));
    String::new()
}

pub(super) fn sed(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    // The letters of the suffix in `-i.before` are no options.
    let suffixless: Vec<_> = call
        .fields
        .iter()
        .map(|field| if field.text.starts_with("-i.") { Field::literal("-i") } else { field.clone() })
        .collect();
    let arguments = crate::shell::arguments::Arguments::parse(
        &suffixless,
        |option| lists("-e --expression -f --file -l", option),
        false,
    );
    let call = Invocation { arguments, ..*call };
    edit(
        shell,
        &call,
        call.arguments.has("-e --expression -f --file"),
        call.arguments.has("-i -I") || call.arguments.has_abbreviated("--in-place"),
    )
}

pub(super) fn awk(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    super::inline_code::scan(shell, call.arguments.operand(0));
    edit(
        shell,
        call,
        call.arguments.has("-f"),
        call.arguments.value("-i").is_some_and(|library| library.text == "inplace"),
    )
}

pub(super) fn query(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    // `--arg` takes two words, and `yq` may start with `eval`.
    let extra =
        call.arguments.values("--arg --argjson").count() + usize::from(lists("e eval", call.arguments.operand(0)));
    let mut arguments = call.arguments.clone();
    arguments.operands.drain(..extra.min(arguments.operands.len()));
    let is_in_place = call.name == "yq" && arguments.has("-i --inplace --in-place");
    edit(shell, &Invocation { arguments, ..*call }, call.arguments.has("-f --from-file"), is_in_place)
}

pub(super) fn remove(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let arguments = &call.arguments;
    let is_recursive = lists("trash trash-put rimraf del-cli", call.name)
        || arguments.has("-r -R")
        || arguments.has_abbreviated("--recursive");
    arguments.operands.iter().for_each(|target| shell.delete(target, is_recursive));
    String::new()
}

pub(super) fn make_folder(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    for field in &call.arguments.operands {
        if let Some(path) = shell.locate(&field.text).filter(|path| !shell.is_folder(path)) {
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
    let destination = shell.paths(target).and_then(|paths| paths.into_iter().next_back());
    let sources: Vec<_> = sources
        .iter()
        .flat_map(|source| shell.paths(source).map_or(vec![None], |paths| paths.into_iter().map(Some).collect()))
        .collect();
    let is_folder = into_folder.unwrap_or(
        sources.len() > 1
            || target.text.ends_with('/')
            || destination.as_ref().is_some_and(|path| shell.is_folder(path)),
    );
    let place = |source: &Option<PathBuf>| {
        let name = source
            .as_ref()
            .map_or(Some("_".as_ref()), |path| path.file_name().filter(|_| !path.to_string_lossy().ends_with("/.")));
        destination.as_ref().map(|path| name.filter(|_| is_folder).map_or_else(|| path.clone(), |name| path.join(name)))
    };
    sources.into_iter().map(|source| (source.clone(), place(&source))).collect()
}

pub(super) fn copy(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let (arguments, here) = (&call.arguments, Field::literal("."));
    let (target, sources, into_folder) =
        match (arguments.value("-t --target-directory"), arguments.operands.split_last()) {
            _ if call.name == "install" && arguments.has("-d") => return make_folder(shell, call),
            (Some(folder), _) => (folder, &arguments.operands[..], Some(true)),
            (None, Some((_, []))) if call.name == "ln" => (&here, &arguments.operands[..], Some(true)),
            (None, Some((last, sources))) => (
                last,
                sources,
                arguments
                    .has("-T --no-target-directory -n")
                    .then_some(false)
                    .filter(|_| call.name == "ln" || !arguments.has("-n")),
            ),
            (None, None) => return String::new(),
        };
    for (from, to) in placements(shell, sources, target, into_folder) {
        if let Some((from, to)) = from.as_ref().zip(to.as_ref()) {
            shell.store(to.clone(), &shell.content(from), false);
        }
        match (call.name, from, to) {
            ("mv", Some(from), Some(to)) if to == Path::new("/dev/null") => shell.effects.delete(from, true),
            ("mv", Some(from), Some(to)) => shell.effects.rename(from, to),
            ("mv", Some(from), None) => shell.effects.rename(from.clone(), from),
            ("ln", from, to) => {
                // The link is a second way to the file: for reading if it is symbolic, and for writing too if not.
                let operations = [Operation::Read, Operation::Write]
                    .into_iter()
                    .take(if arguments.has("-s --symbolic") { 1 } else { 2 });
                from.iter().for_each(|from| {
                    operations.clone().for_each(|operation| {
                        shell.effects.path(operation, from.clone(), Extent::One, Certainty::Maybe)
                    })
                });
                to.into_iter().for_each(|to| shell.effects.write(to));
            }
            (_, from, to) => copy_path(shell, from, to, Filter::default()),
        }
    }
    String::new()
}

pub(super) fn copy_path(shell: &mut Shell<'_, '_>, from: Option<PathBuf>, to: Option<PathBuf>, filter: Filter) {
    if let Some(to) = to {
        from.iter().filter(|from| from.is_dir()).for_each(|_| shell.make_folder(&to));
        shell.effects.path(Operation::Write, to, from.clone().map_or(Extent::One, Extent::CopyOf), Certainty::Sure);
    }
    from.into_iter().for_each(|from| shell.effects.search(from, filter.clone()));
}

pub(super) fn tee(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    for file in &call.arguments.operands {
        shell.write(file).into_iter().for_each(|path| shell.store(path, call.input, call.arguments.has("-a --append")));
    }
    call.input.into()
}

pub(super) fn change_mode(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let is_recursive = call.arguments.has("-R --recursive");
    // A mode such as `-x` looks like an option.
    let mode_is_option = call.arguments.has("-x -w -r -i --reference");
    for target in call.arguments.operands_from(usize::from(!mode_is_option)) {
        for path in shell.change(target, if is_recursive { Extent::Tree } else { Extent::One }) {
            let is_project = shell
                .effects
                .site
                .places
                .repos
                .iter()
                .any(|root| interlock_broker::project::normalize(&path).starts_with(root));
            if is_recursive && !is_project {
                shell.effects.note_destruction(&path, true);
            }
        }
    }
    String::new()
}

pub(super) fn dd(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let operand = |key| call.fields.iter().find_map(|field| field.text.strip_prefix(key)).map(Field::literal);
    let text = operand("if=").map_or_else(|| call.input.into(), |file| shell.read(&file));
    let Some(output) = operand("of=") else { return text };
    shell.write(&output).into_iter().for_each(|path| shell.store(path, &text, false));
    String::new()
}

pub(super) fn tar(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    // `tar czf` is `tar -czf`.
    let dashed = |(at, field): (usize, &Field)| {
        if at == 0 && !field.text.starts_with('-') { Field::literal(format!("-{}", field.text)) } else { field.clone() }
    };
    let fields: Vec<_> = call.fields.iter().enumerate().map(dashed).collect();
    let arguments = crate::shell::arguments::Arguments::parse(
        &fields,
        |option| lists("-f --file -C --directory --exclude -T", option),
        false,
    );
    let archive = arguments.value("-f --file").filter(|archive| archive.text != "-");
    let creates = arguments.has("-c -r -u --create --append --update");
    archive
        .into_iter()
        .for_each(|archive| if creates { drop(shell.write(archive)) } else { drop(shell.read(archive)) });
    shell.subshell(|shell| {
        arguments.values("-C --directory").for_each(|folder| shell.change_directory(folder));
        if creates {
            let filter = Filter {
                excluded: arguments.values("--exclude").map(|name| name.text.clone()).collect(),
                ..Filter::default()
            };
            arguments.operands.iter().for_each(|source| shell.search(source, &filter));
            arguments
                .operands
                .iter()
                .filter(|_| arguments.has("--remove-files"))
                .for_each(|source| shell.delete(source, true));
        } else if arguments.has("-x --extract") && !arguments.has("-O --to-stdout") {
            shell.change(&Field::literal("."), Extent::Folder);
            arguments.operands.iter().for_each(|member| drop(shell.change(member, Extent::Tree)));
        }
        call.opaque()
    })
}

pub(super) fn zip(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let filter =
        Filter { excluded: call.arguments.values("-x").map(|name| name.text.clone()).collect(), ..Filter::default() };
    call.arguments.operands.first().map(|archive| shell.write(archive));
    call.arguments.operands_from(1).iter().for_each(|source| shell.search(source, &filter));
    String::new()
}

pub(super) fn unzip(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    call.arguments.operands.first().map(|archive| shell.read(archive));
    if !call.arguments.has("-l -p -t -v -Z") {
        shell.change(call.arguments.value("-d").unwrap_or(&Field::literal(".")), Extent::Folder);
    }
    UNKNOWN.into()
}

pub(super) fn compress(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    if !call.arguments.has("-c -k -l -t --stdout --keep") {
        call.arguments.operands.iter().for_each(|file| drop(shell.write(file)));
    }
    filter(shell, call, &call.arguments.operands)
}

/// The text of a patch that is a file or the input. One that was on disk before the call is read from there.
pub(super) fn patch_text(shell: &mut Shell<'_, '_>, call: &Invocation<'_>, file: Option<&Field>) -> String {
    let text = file.filter(|file| file.text != "-").map_or_else(|| call.input.into(), |file| shell.read(file));
    let last_read = shell.effects.acts.iter().rev().find_map(|act| match &act.object {
        crate::lower::Object::Path(path, _) if act.operation == Operation::Read => Some(path),
        _ => None,
    });
    let on_disk = last_read.filter(|path| {
        text.starts_with(ON_DISK) && path.metadata().is_ok_and(|found| found.is_file() && found.len() < 4 << 20)
    });
    on_disk.and_then(|path| std::fs::read(path).ok()).map_or(text, |bytes| String::from_utf8_lossy(&bytes).into())
}

pub(super) fn patch(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let arguments = &call.arguments;
    let text = patch_text(shell, call, arguments.value("-i --input").or(arguments.operands.get(1)));
    let folder = shell.locate(arguments.value("-d --directory").map_or(".", |folder| &folder.text));
    match (arguments.value("-o").or(arguments.operands.first()), folder) {
        _ if arguments.has("--dry-run") => {}
        (Some(file), _) => drop(shell.write(file)),
        (None, Some(folder)) => patch::unified_diff(
            shell.effects,
            &folder,
            &text,
            arguments.value("-p --strip").and_then(|count| count.text.parse().ok()),
        ),
        (None, None) => {}
    }
    String::new()
}

pub(super) fn agent_patch(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let text = call.fields.first().map_or_else(|| patch_text(shell, call, None), |field| field.text.clone());
    if !shell.scope.cwd.clone().is_some_and(|folder| patch::agent_patch(shell.effects, &folder, &text)) {
        shell.give_up();
    }
    String::new()
}

pub(super) fn format_disk(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let arguments = &call.arguments;
    let only_looks = arguments.has("-l --list -p --print -d --dump -n") && !call.name.starts_with("mk")
        || arguments.operand(1) == "print";
    if !only_looks && arguments.operands.iter().any(|device| device.text.starts_with("/dev/")) {
        shell.effects.hazard(Hazard::WipeSystem);
    } else if !only_looks && !arguments.operands.iter().all(Field::is_known) {
        shell.effects.hazard(Hazard::UnresolvedTarget);
    }
    UNKNOWN.into()
}
