//! Programs that print or edit the text of files.

use super::Invocation;
use crate::shell::Shell;
use crate::shell::arguments::{Arguments, lists};
use crate::shell::markers::{DOWNLOAD, is_marker};
use crate::shell::words::Field;

pub(super) fn concatenate(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let files = &call.arguments.operands;
    if files.is_empty() {
        call.input.into()
    } else {
        files
            .iter()
            .map(|file| {
                if file.text == "-" {
                    call.input.into()
                } else {
                    shell.read(file)
                }
            })
            .collect()
    }
}

/// Reads files, or its input, and prints something made from them.
pub(super) fn filter(shell: &mut Shell<'_, '_>, call: &Invocation<'_>, files: &[Field]) -> String {
    let text: String = files
        .iter()
        .filter(|file| file.text != "-")
        .map(|file| shell.read(file))
        .collect();
    // These print some of their lines unchanged, so a list of paths stays one.
    let selects =
        lists("head tail sort uniq tac grep egrep", call.name) && !call.arguments.has("-o -c -l");
    let is_list = shell.listing(call.input).is_some() || !call.input.contains(is_marker);
    if text.contains(DOWNLOAD) {
        DOWNLOAD.into()
    } else if selects && files.is_empty() && is_list && !call.input.is_empty() {
        call.input.into()
    } else {
        call.opaque()
    }
}

pub(super) fn read_then_write(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let operands = &call.arguments.operands;
    shell.write_all(operands.get(1));
    filter(shell, call, &operands[..operands.len().min(1)])
}

/// Edits its files in place or reads them. The first operand is its script, unless an option gave that.
fn edit(
    shell: &mut Shell<'_, '_>,
    call: &Invocation<'_>,
    has_script: bool,
    is_in_place: bool,
) -> String {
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
    shell.write_all(operands.iter());
    String::new()
}

pub(super) fn sed(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    // The letters of the suffix in `-i.before` are no options.
    let suffixless: Vec<_> = call
        .fields
        .iter()
        .map(|field| {
            if field.text.starts_with("-i.") {
                Field::literal("-i")
            } else {
                field.clone()
            }
        })
        .collect();
    let arguments = Arguments::parse(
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
        call.arguments
            .value("-i")
            .is_some_and(|library| library.text == "inplace"),
    )
}

pub(super) fn query(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    // `--arg` takes two words, and `yq` may start with `eval`.
    let extra = call.arguments.values("--arg --argjson").count()
        + usize::from(lists("e eval", call.arguments.operand(0)));
    let mut arguments = call.arguments.clone();
    arguments
        .operands
        .drain(..extra.min(arguments.operands.len()));
    let is_in_place = call.name == "yq" && arguments.has("-i --inplace --in-place");
    edit(
        shell,
        &Invocation { arguments, ..*call },
        call.arguments.has("-f --from-file"),
        is_in_place,
    )
}
