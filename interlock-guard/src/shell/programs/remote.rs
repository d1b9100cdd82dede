//! Commands that run in a container or on another host.

use interlock_ir::Hazard;
use interlock_shell::getopt::lists;

use super::invocation::Invocation;
use super::opaque;
use crate::shell::field::{Field, after};
use crate::shell::state::Shell;

/// The hazards that count wherever a command runs.
const COUNTED: [Hazard; 6] = [
    Hazard::WipeSystem,
    Hazard::DatabaseWipe,
    Hazard::Infrastructure,
    Hazard::FetchAndExecute,
    Hazard::PublishRelease,
    Hazard::RemoteDelete,
];

/// Follows a command that runs in a container or on another host. Only some hazards and its SQL count.
pub(super) fn elsewhere(
    shell: &mut Shell<'_, '_>,
    follow: impl FnOnce(&mut Shell<'_, '_>) -> String,
) {
    let mut theirs = shell.on_another_host(follow);
    for hazard in COUNTED {
        if theirs.has(hazard) {
            shell.effects.hazard(hazard);
        }
    }
    shell.effects.sql.append(&mut theirs.sql);
}

pub(super) fn container(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let arguments = &call.arguments;
    // The subcommand is second in `docker compose exec`.
    let Some(at) = (0..2).find(|at| lists("exec run", arguments.operand(*at))) else {
        return opaque::follow(shell, call);
    };
    for volume in arguments.values("-v --volume") {
        let source = volume
            .text
            .split_once(':')
            .map_or(&*volume.text, |(source, _)| source);
        if source.contains('/') {
            shell.glance_all([&Field::literal(source)]);
        }
    }
    // After the container's name, the words are the command's own.
    if let Some(words) = after(call.fields, arguments.operand(at + 1)) {
        let command = after(words, "--").unwrap_or(words);
        elsewhere(shell, |remote| remote.start(command, call.input));
    }
    call.unknown_output()
}
