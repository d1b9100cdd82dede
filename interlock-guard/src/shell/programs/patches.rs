//! Programs that apply a patch.

use interlock_ir::Operation;

use super::Invocation;
use crate::lower::patch;
use crate::shell::Shell;
use crate::shell::markers::ON_DISK;
use crate::shell::words::Field;

/// The most bytes in a patch file.
const LARGEST_PATCH: u64 = 4 << 20;

/// The text of a patch that is a file or the input. One that was on disk before the call is read from there.
pub(super) fn patch_text(
    shell: &mut Shell<'_, '_>,
    call: &Invocation<'_>,
    file: Option<&Field>,
) -> String {
    let text = file
        .filter(|file| file.text != "-")
        .map_or_else(|| call.input.into(), |file| shell.read(file));
    let last_read = shell
        .effects
        .acts
        .iter()
        .rev()
        .find_map(|act| match &act.object {
            crate::lower::Object::Path(path, _) if act.operation == Operation::Read => Some(path),
            _ => None,
        });
    let on_disk = last_read
        .filter(|path| text.starts_with(ON_DISK) && path.is_file() && shell.effects.may_read(path));
    if on_disk.is_some_and(|path| {
        path.metadata()
            .is_ok_and(|found| found.len() > LARGEST_PATCH)
    }) {
        shell.give_up();
        return text;
    }
    on_disk
        .and_then(|path| std::fs::read(path).ok())
        .map_or(text, |bytes| String::from_utf8_lossy(&bytes).into())
}

pub(super) fn patch(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let arguments = &call.arguments;
    let text = patch_text(
        shell,
        call,
        arguments.value("-i --input").or(arguments.operands.get(1)),
    );
    let folder = shell.locate(
        arguments
            .value("-d --directory")
            .map_or(".", |folder| &folder.text),
    );
    match (arguments.value("-o").or(arguments.operands.first()), folder) {
        _ if arguments.has("--dry-run") => {}
        (Some(file), _) => drop(shell.write(file)),
        (None, Some(folder)) => patch::unified_diff(
            shell.effects,
            &folder,
            &text,
            arguments
                .value("-p --strip")
                .and_then(|count| count.text.parse().ok()),
        ),
        (None, None) => {}
    }
    String::new()
}

pub(super) fn agent_patch(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let text = call
        .fields
        .first()
        .map_or_else(|| patch_text(shell, call, None), |field| field.text.clone());
    if !shell
        .scope
        .cwd
        .clone()
        .is_some_and(|folder| patch::agent_patch(shell.effects, &folder, &text))
    {
        shell.give_up();
    }
    String::new()
}
