//! The hook's side of the socket. It runs for every tool call, so it uses no HTTP and no async code.

use std::path::Path;
use std::time::Duration;

use interlock_broker::server::{Client, ClientError};
use interlock_guard::hook::{Answer, HookOptions};
use interlock_host::paths::AbsPath;
use interlock_host::policy_file::{self, LoadError};
use interlock_host::programs::broker_socket;

use super::message::{HookMessage, LinePolicy};

/// Why a hook has no answer from its server.
#[derive(Debug, thiserror::Error)]
pub enum SidecarError {
    /// The policy that the hook's line pins does not load.
    #[error(transparent)]
    Policy(#[from] LoadError),
    /// The server cannot be reached, or answered with a fault.
    #[error(transparent)]
    Client(#[from] ClientError),
}

/// Has the server on this socket answer a payload. `line_policy` holds as well as the server's own.
pub fn ask_hook(
    socket: &Path,
    options: &HookOptions,
    line_policy: Option<&Path>,
    payload: &str,
    timeout: Duration,
) -> Result<Answer, SidecarError> {
    let message = HookMessage {
        options: std::borrow::Cow::Borrowed(options),
        policy: line_policy.map(load_line_policy).transpose()?,
        payload: payload.into(),
    };
    Ok(Client::connect(socket, Some(timeout))?.ask(&message)?)
}

fn load_line_policy(path: &Path) -> Result<LinePolicy, LoadError> {
    match policy_file::load(path) {
        Ok(loaded) => Ok(LinePolicy::Ir(loaded.policy.canonical())),
        // A sandbox may hide the file itself, or only one that it extends.
        Err(error) if matches!(error, LoadError::File(_)) || broker_socket().is_some() => {
            Ok(LinePolicy::Path(AbsPath::from_cwd(path)?.into()))
        }
        Err(error) => Err(error),
    }
}
