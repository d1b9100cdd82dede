//! A run's sandbox, as the guard asks about it.

use interlock_broker::server::RunContext;
use interlock_guard::hook::{HiddenPaths, Sandbox};
use interlock_host::paths::{AbsPath, RealPath};
use interlock_ir::Operation;
use interlock_sandbox::{Access, Tier};
use interlock_store::reviews::{Clearance, QueueError};

pub(super) struct SandboxView<'a>(pub &'a RunContext);

impl HiddenPaths for SandboxView<'_> {
    fn hides(&self, file: &RealPath) -> bool {
        // The sandbox has a `/proc` of its own, without the broker or any other process of the host.
        file.starts_with("/proc") || self.0.sandbox.confinement().access(file) == Access::Hidden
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

    fn note_command(&self, asked_rules: Vec<String>) {
        self.0.supervision.note_command(asked_rules);
    }

    fn take_untold(&self, was_shown: &dyn Fn(&str) -> bool) -> Vec<String> {
        self.0.supervision.take_untold(was_shown)
    }
}
