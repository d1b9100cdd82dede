//! Programs that pack and unpack files.

use super::Invocation;
use super::text::filter;
use crate::lower::Extent;
use crate::shell::Shell;
use crate::shell::arguments::{Arguments, lists};
use crate::shell::markers::UNKNOWN;
use crate::shell::words::Field;

pub(super) fn tar(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    // `tar czf` is `tar -czf`.
    let dashed = |(at, field): (usize, &Field)| {
        if at == 0 && !field.text.starts_with('-') {
            Field::literal(format!("-{}", field.text))
        } else {
            field.clone()
        }
    };
    let fields: Vec<_> = call.fields.iter().enumerate().map(dashed).collect();
    let arguments = Arguments::parse(
        &fields,
        |option| lists("-f --file -C --directory --exclude -T", option),
        false,
    );
    let archive = arguments
        .value("-f --file")
        .filter(|archive| archive.text != "-");
    let creates = arguments.has("-c -r -u --create --append --update");
    if creates {
        shell.write_all(archive);
    } else {
        shell.read_all(archive);
    }
    shell.subshell(|shell| {
        arguments
            .values("-C --directory")
            .for_each(|folder| shell.change_directory(folder));
        if creates {
            let filter = arguments.excluding("--exclude");
            arguments
                .operands
                .iter()
                .for_each(|source| shell.search(source, &filter));
            if arguments.has("--remove-files") {
                arguments
                    .operands
                    .iter()
                    .for_each(|source| shell.delete(source, true));
            }
        } else if arguments.has("-x --extract") && !arguments.has("-O --to-stdout") {
            shell.change(&Field::literal("."), Extent::Folder);
            arguments
                .operands
                .iter()
                .for_each(|member| drop(shell.change(member, Extent::Tree)));
        }
        call.opaque()
    })
}

pub(super) fn zip(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let filter = call.arguments.excluding("-x");
    shell.write_all(call.arguments.operands.first());
    call.arguments
        .operands_from(1)
        .iter()
        .for_each(|source| shell.search(source, &filter));
    String::new()
}

pub(super) fn unzip(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    shell.read_all(call.arguments.operands.first());
    if !call.arguments.has("-l -p -t -v -Z") {
        shell.change(
            call.arguments.value("-d").unwrap_or(&Field::literal(".")),
            Extent::Folder,
        );
    }
    UNKNOWN.into()
}

pub(super) fn compress(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    if !call.arguments.has("-c -k -l -t --stdout --keep") {
        shell.write_all(call.arguments.operands.iter());
    }
    filter(shell, call, &call.arguments.operands)
}
