//! Programs that apply a patch.

use super::invocation::Invocation;
use crate::effects::{self, Content};
use crate::shell::field::Field;
use crate::shell::markers::ON_DISK;
use crate::shell::state::Shell;

/// The text of a patch that is a file or the input. What was on disk before the call is read from there.
pub(super) fn patch_text<'f>(
    shell: &mut Shell<'_, '_>,
    call: &Invocation<'_>,
    files: impl IntoIterator<Item = &'f Field>,
) -> String {
    let files: Vec<_> = files.into_iter().filter(|file| file.text != "-").collect();
    let mut text = match files[..] {
        [] => call.input.to_owned(),
        _ => files.iter().map(|file| shell.read(file)).collect(),
    };
    // Each marker in the text stands for one of the files that were read last.
    let markers = text.matches(ON_DISK).count();
    let first = shell.read_from_disk.len().saturating_sub(markers);
    let paths = shell.read_from_disk[first..].to_vec();
    if !paths.is_empty() {
        text = text.replace(ON_DISK, "");
    }
    for path in paths {
        match shell.effects.content(&path) {
            Content::Text(patch) => text += &patch,
            Content::Absent => {}
            Content::Unknown => shell.note_unreadable(),
        }
    }
    text
}

pub(super) fn patch(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let arguments = &call.arguments;
    let file = arguments.value("-i --input").or(arguments.operands.get(1));
    let text = patch_text(shell, call, file);
    if arguments.has("--dry-run") {
        return String::new();
    }
    let dir = arguments
        .value("-d --directory")
        .map_or(".", |dir| &dir.text);
    if let Some(target) = arguments.value("-o").or(arguments.operands.first()) {
        shell.write(target);
    } else if let Some(dir) = shell.locate(dir) {
        // Without a count that can be read, the usual ones are tried.
        let strip = arguments
            .value("-p --strip")
            .and_then(|count| count.text.parse().ok());
        effects::unified_diff(shell.effects, &dir, &text, strip);
    }
    String::new()
}

pub(super) fn agent_patch(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let text = match call.fields.first() {
        Some(field) => field.text.clone(),
        None => patch_text(shell, call, None),
    };
    let is_understood = match &shell.scope.cwd {
        Some(dir) => effects::agent_patch(shell.effects, dir, &text),
        None => false,
    };
    if !is_understood {
        shell.note_unreadable();
    }
    String::new()
}
