//! Programs that reach other hosts.

use interlock_ir::{Hazard, Operation};

use super::{Invocation, files};
use crate::lower::{Certainty, Extent};
use crate::shell::Shell;
use crate::shell::arguments::{Arguments, lists};
use crate::shell::markers::DOWNLOAD;
use crate::shell::words::Field;

const BODY: &str = "-d -F -T --data --data-raw --data-binary --data-urlencode --json --form --upload-file --post-data --post-file";
const METHODS: &str = "POST PUT PATCH DELETE post put patch delete";

/// The arguments of a web client that are addresses.
pub(super) fn addresses(arguments: &Arguments) -> Vec<&Field> {
    let is_address = |field: &&Field| {
        let host = field.text.split('/').next().unwrap_or_default();
        field.text.contains("://")
            || host.contains(['.', ':']) && !host.contains('=')
            || host == "localhost"
    };
    arguments
        .operands
        .iter()
        .filter(is_address)
        .chain(arguments.values("--url"))
        .collect()
}

/// The file in `@file` or `name=@file;type=…`.
fn attached_file(body: &Field) -> Option<Field> {
    let file = body
        .text
        .strip_prefix('@')
        .or(body.text.split_once("=@").map(|(_, file)| file))?;
    file.split(';').next().map(Field::literal)
}

/// The file that a download is saved as.
fn saved_as(call: &Invocation<'_>, address: Option<&Field>) -> Option<Field> {
    let arguments = &call.arguments;
    if let Some(named) = arguments.value(if call.name == "wget" {
        "-O --output-document"
    } else {
        "-o --output"
    }) {
        return Some(named.clone()).filter(|file| !lists("- /dev/stdout", &file.text));
    }
    let keeps_name = match call.name {
        "curl" => arguments.has("-O --remote-name"),
        name => lists("wget aria2c", name) && !arguments.has("--spider"),
    };
    let name = address
        .filter(|_| keeps_name)?
        .text
        .split(['?', '#'])
        .next()?
        .rsplit('/')
        .next()?;
    let folder = arguments
        .value("-P --directory-prefix --output-dir")
        .map_or(".", |folder| &folder.text);
    Some(Field::literal(format!("{folder}/{name}")))
}

pub(super) fn fetch(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let arguments = &call.arguments;
    let method = arguments
        .value("-X --request --method")
        .map_or(arguments.operand(0), |method| &method.text);
    let is_write = lists(METHODS, method) || arguments.has(BODY);
    let addresses = addresses(arguments);
    for address in &addresses {
        let text = address
            .text
            .strip_prefix(':')
            .map_or(address.text.clone(), |rest| format!("localhost:{rest}"));
        shell.effects.connect(&text);
        shell.effects.note_console_call(&text, is_write);
    }
    for file in arguments.values(BODY).filter_map(attached_file) {
        shell.read(&file);
    }
    let Some(file) = saved_as(call, addresses.first().copied()) else {
        return DOWNLOAD.into();
    };
    shell
        .write(&file)
        .into_iter()
        .for_each(|path| shell.store(path, &DOWNLOAD.to_string(), false));
    String::new()
}

/// A command for another host has no effect on this one's files, but its hazards are the same.
pub(super) fn remote_shell(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    shell.effects.connect(call.arguments.operand(0));
    let command: Vec<_> = call
        .arguments
        .operands_from(1)
        .iter()
        .map(|field| field.text.as_str())
        .collect();
    if call.name == "ssh" {
        let script = if command.is_empty() {
            call.input.to_owned()
        } else {
            command.join(" ")
        };
        super::remote::elsewhere(shell, |shell| {
            shell.script(&script, if command.is_empty() { "" } else { call.input })
        });
    }
    if call.name.starts_with('n') {
        DOWNLOAD.into()
    } else {
        call.opaque()
    }
}

fn is_remote(field: &Field) -> bool {
    field
        .text
        .split('/')
        .next()
        .is_some_and(|start| start.contains(':') && start.len() > 2)
}

pub(super) fn transfer(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let arguments = &call.arguments;
    let Some((target, sources)) = arguments
        .operands
        .split_last()
        .filter(|_| call.name == "scp" || !arguments.has("-n --dry-run"))
    else {
        return call.opaque();
    };
    let deletes = arguments
        .options
        .iter()
        .any(|(name, _)| name.starts_with("--del"));
    let filter = arguments.excluding("--exclude");
    arguments
        .operands
        .iter()
        .filter(|field| is_remote(field))
        .for_each(|remote| shell.effects.connect(&remote.text));
    let (remote, local): (Vec<_>, Vec<_>) = sources.iter().cloned().partition(is_remote);
    local
        .iter()
        .filter(|_| arguments.has("--remove-source-files"))
        .for_each(|source| shell.delete(source, true));
    if is_remote(target) || sources.is_empty() {
        if deletes {
            shell.effects.hazard(Hazard::RemoteDelete);
        }
        local
            .iter()
            .for_each(|source| shell.search(source, &filter));
        return String::new();
    }
    // For rsync, `folder/` means what is in the folder.
    let local: Vec<_> = local
        .into_iter()
        .map(|source| {
            if source.text.ends_with('/') {
                Field::literal(source.text + ".")
            } else {
                source
            }
        })
        .collect();
    let mut placements = files::placements(shell, &local, target, None);
    placements.extend(remote.first().map(|_| (None, shell.locate(&target.text))));
    for (from, to) in placements {
        match to.clone().filter(|_| deletes) {
            Some(to) => {
                shell.effects.note_destruction(&to.join("."), true);
                shell
                    .effects
                    .path(Operation::Delete, to, Extent::Tree, Certainty::Sure);
            }
            None if deletes => shell.effects.hazard(Hazard::UnresolvedTarget),
            None => {}
        }
        files::copy_path(shell, from, to, filter.clone());
    }
    String::new()
}
