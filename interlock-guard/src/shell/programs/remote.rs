//! Commands that run in a container or on another host.

use interlock_ir::Hazard;

use super::Invocation;
use crate::lower::Effects;
use crate::shell::arguments::lists;
use crate::shell::words::Field;
use crate::shell::{Scope, Shell};

/// Follows a command that runs in a container or on another host. Only its hazards and its SQL count.
pub(super) fn elsewhere(
    shell: &mut Shell<'_, '_>,
    follow: impl FnOnce(&mut Shell<'_, '_>) -> String,
) {
    const COUNTED: [Hazard; 6] = [
        Hazard::WipeSystem,
        Hazard::DatabaseWipe,
        Hazard::Infrastructure,
        Hazard::FetchAndExecute,
        Hazard::PublishRelease,
        Hazard::RemoteDelete,
    ];
    let mut theirs = Effects::new(shell.effects.site);
    let mut remote = Shell {
        work: shell.work / 2,
        depth: shell.depth,
        scope: Scope::default(),
        ..Shell::new(&mut theirs, "/".into())
    };
    let allowance = remote.work;
    remote.subshell(|remote| remote.nested(follow));
    shell.work -= allowance - remote.work;
    COUNTED
        .into_iter()
        .filter(|hazard| theirs.has(*hazard))
        .for_each(|hazard| shell.effects.hazard(hazard));
    shell.effects.sql.append(&mut theirs.sql);
}

pub(super) fn container(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let arguments = &call.arguments;
    let Some(at) = arguments
        .operands
        .iter()
        .take(2)
        .position(|word| lists("exec run", &word.text))
    else {
        return shell.opaque(call);
    };
    for volume in arguments
        .values("-v --volume")
        .filter_map(|volume| volume.text.split(':').next())
        .filter(|source| source.contains('/'))
    {
        shell.glance(&Field::literal(volume));
    }
    // After the container's name, the words are the command's own.
    let name = arguments.operand(at + 1);
    let command = call
        .fields
        .iter()
        .skip_while(|field| field.text != name)
        .skip(1)
        .cloned()
        .collect::<Vec<_>>();
    let command = command
        .iter()
        .position(|field| field.text == "--")
        .map_or(&command[..], |dashes| &command[dashes + 1..]);
    elsewhere(shell, |shell| shell.start(command, call.input));
    call.opaque()
}
