//! A run's sandbox, as the guard asks about it.

use interlock_broker::server::RunContext;
use interlock_guard::hook::{HiddenPaths, Sandbox};
use interlock_host::paths::{AbsPath, RealPath};
use interlock_ir::Operation;
use interlock_sandbox::{Access, Network, Tier};
use interlock_store::reviews::{Clearance, QueueError};

pub(super) struct SandboxView<'a>(pub &'a RunContext);

impl HiddenPaths for SandboxView<'_> {
    fn hides(&self, file: &RealPath) -> bool {
        // The sandbox has a `/proc` of its own, without the broker or any other process of the host.
        file.starts_with("/proc") || self.0.sandbox.confinement().access(file) == Access::Hidden
    }

    fn has_own_loopback(&self) -> bool {
        self.0.sandbox.confinement().network() != Network::Host
    }
}

impl Sandbox for SandboxView<'_> {
    fn clearance(
        &self,
        operation: Operation,
        path: &AbsPath,
        call: &str,
    ) -> Result<Clearance, QueueError> {
        let confinement = self.0.sandbox.confinement();
        self.0
            .supervision
            .clearance(confinement, operation, path, call)
    }

    fn reviews_git_settings(&self) -> bool {
        self.0.sandbox.confinement().tier() == Tier::Supervisor
    }

    fn asks_about(&self, operation: Operation) -> bool {
        match operation {
            Operation::Connect => self.0.sandbox.confinement().network() == Network::Brokered,
            Operation::Push | Operation::ForcePush => self.0.remotes.are_all_served(),
            _ => false,
        }
    }

    fn note_command(&self, asked_rules: Vec<String>) {
        self.0.supervision.note_command(asked_rules);
    }

    fn take_untold(&self, was_shown: &dyn Fn(&str) -> bool) -> Vec<String> {
        self.0.supervision.take_untold(was_shown)
    }
}
