//! The session's part in hiding: the files that the user lets through, live read rules, and the record.

use std::path::PathBuf;
use std::sync::Arc;

use interlock_host::in_force::LiveInForce;
use interlock_host::paths::{AbsPath, RealPath};
use interlock_host::settings::Settings;
use interlock_ir::Policy;
use interlock_sandbox::Observer;
use interlock_store::ledger::{Durability, Entry, Event, Ledger};

use super::error::SessionError;
use super::setup::Setup;

/// The real paths of the files that the user named. The project has no say in where one leads.
pub(super) fn passed_files(
    written: &[PathBuf],
    cwd: &RealPath,
    root: &RealPath,
) -> Result<Vec<AbsPath>, SessionError> {
    let mut files = Vec::new();
    for path in written {
        let named = cwd.locate(path);
        let real = RealPath::resolve(&named);
        let steps = named.ancestors().map(RealPath::resolve_entry);
        let mut links = steps.filter(|step| step.is_symlink());
        if let Some(link) = links.clone().find(|link| link.starts_with(root)) {
            return Err(SessionError::PassedLink {
                path: path.clone(),
                link: link.into(),
            });
        }
        // The settings name files of other projects too, whose symlinks are no more to be trusted.
        if links.any(|link| link.parent_dir().and_then(|dir| dir.work_tree()).is_some()) {
            continue;
        }
        if real.is_dir() {
            return Err(SessionError::PassedDir(path.clone()));
        }
        files.push(real.into());
    }
    Ok(files)
}

/// Gives a sandbox the policies as they are now, and records what it hides again.
pub(super) struct Follower {
    settings: Settings,
    live: Arc<LiveInForce>,
    actor: String,
}

impl Follower {
    pub(super) fn new(setup: &Setup) -> Self {
        Self {
            settings: setup.settings.clone(),
            live: Arc::clone(&setup.live),
            actor: setup.options.actor.clone(),
        }
    }
}

impl Observer for Follower {
    fn policies(&self) -> Option<Vec<Arc<Policy>>> {
        Some(
            self.live
                .current()
                .sandbox_policies(&self.actor)
                .cloned()
                .collect(),
        )
    }

    fn was_exposed(&self, path: &AbsPath) {
        // The path is hidden again either way, and the ledger's next record tells of an append that failed.
        if let Ok(Some(ledger)) = Ledger::open_if_on(&self.settings.ledger) {
            let path = path.to_string_lossy();
            _ = ledger.append(&Entry::now(Event::Hide { path }), Durability::Written);
        }
    }
}
