//! What a guard holds, and how it can fail.

use std::cell::OnceCell;

use interlock_agents::ToolError;
use interlock_host::files::FileError;
use interlock_host::trust::TrustError;

use crate::checkpoint::Saving;
use crate::detect::HistoryError;
use crate::detect::secrets::Scanner;
use crate::gate::Subject;
use crate::masking::Environment;

/// Why a call has no verdict. Whoever gets one must deny the call.
#[derive(Debug, thiserror::Error)]
pub enum AssessError {
    /// Its arguments lack what its tool needs.
    #[error(transparent)]
    Tool(#[from] ToolError),
    /// It reaches into another project whose policy cannot be had.
    #[error(transparent)]
    Trust(#[from] TrustError),
    /// A policy limits what a session does, and the session's past cannot be had.
    #[error(transparent)]
    History(#[from] HistoryError),
    /// It must be searched for secrets, and a file that holds some cannot be read.
    #[error(transparent)]
    SecretFile(#[from] FileError),
}

/// Assesses calls that are made at one site.
pub struct Guard<'a> {
    pub(super) subject: Subject<'a>,
    pub(super) saving: Saving,
    pub(super) environment: Option<&'a Environment>,
    pub(super) by_looks: Scanner,
    /// Most calls only work on local files and need no values, so those are learnt on demand.
    pub(super) by_value: OnceCell<Scanner>,
}
