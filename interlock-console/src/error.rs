//! Why a screen cannot be shown, or an action was not done.

use interlock_broker::session::SessionError;
use interlock_host::files::{FileError, StateError};
use interlock_host::in_force::InForceError;
use interlock_host::policy_file::LoadError;
use interlock_host::trust::TrustError;
use interlock_ops::backtest::{ExampleError, SimulateError};
use interlock_store::checkpoints::CheckpointError;
use interlock_store::ledger::LedgerError;
use interlock_store::reviews::QueueError;

pub(crate) type Result<T, E = ScreenError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub(crate) enum ScreenError {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    State(#[from] StateError),
    #[error(transparent)]
    Trust(#[from] TrustError),
    #[error(transparent)]
    Policy(#[from] LoadError),
    #[error(transparent)]
    InForce(#[from] InForceError),
    #[error(transparent)]
    Ledger(#[from] LedgerError),
    #[error(transparent)]
    Queue(#[from] QueueError),
    #[error(transparent)]
    Session(#[from] SessionError),
    #[error(transparent)]
    Simulate(#[from] SimulateError),
    #[error(transparent)]
    Example(#[from] ExampleError),
    #[error(transparent)]
    Checkpoint(#[from] CheckpointError),
}

/// What is wrong with a form that was sent.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Refusal {
    #[error("Nothing was approved: {0} is not the review that its card showed. Read it again.")]
    ReviewChanged(String),
    #[error("Nothing was saved: this file is compiled from its source.")]
    FileIsCompiled,
    #[error("Nothing was saved: {0}")]
    DraftNotSaved(LoadError),
    #[error("{0}")]
    DraftNotTested(LoadError),
    #[error("This call cannot be found.")]
    NoSuchCall,
    #[error("The arguments of `{0}` must be a JSON object: {1}")]
    UnreadableArguments(String, serde_json::Error),
    #[error("That is {0} calls, and at most {1} are judged at once.")]
    TooManyCalls(usize, usize),
    #[error("This checkpoint is no longer kept.")]
    NoSuchStep,
    #[error("Nothing was restored: that file is already as it was.")]
    NothingToRestore,
    #[error("The parameters cannot be read: {0}")]
    UnreadableParameters(serde_json::Error),
    #[error("{0}")]
    InvalidParameters(Box<interlock_ir::Diagnostic>),
}

impl ScreenError {
    /// Whether the request was understood and the answer is no.
    pub(crate) fn is_refusal(&self) -> bool {
        match self {
            Self::Refused(_) => true,
            Self::Queue(error) => error.is_refusal(),
            Self::Session(error) => error.is_refusal(),
            _ => false,
        }
    }

    /// Whether the message may quote a saved policy, and so one of its canary strings.
    pub(crate) fn quotes_a_policy(&self) -> bool {
        let in_force = match self {
            Self::Policy(error) => return matches!(error, LoadError::Invalid(_)),
            Self::InForce(error)
            | Self::Session(SessionError::InForce(error))
            | Self::Simulate(SimulateError::InForce(error)) => error,
            _ => return false,
        };
        matches!(in_force, InForceError::Policy(LoadError::Invalid(_)))
    }
}
