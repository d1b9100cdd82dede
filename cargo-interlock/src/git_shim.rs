//! This program under the names `git` and `git-remote-interlock`, inside `interlock run`.

use std::ffi::OsString;

use crate::exit::Exit;

/// Acts as git's remote helper, if this program was started under that name.
pub(crate) fn as_remote_helper(arguments: &[OsString]) -> Option<Exit> {
    use interlock_broker::remotes::helper;

    helper::is_called(arguments).then(|| match helper::run(&arguments[1..]) {
        Ok(()) => Exit::YES,
        Err(error) => crate::exit::report(&error.into()),
    })
}

/// Acts as git, if this program was started under that name.
#[cfg(target_os = "linux")]
pub(crate) fn as_git(arguments: &[OsString]) -> Option<Exit> {
    use interlock_broker::git_window::shim;

    if !shim::is_called(arguments) {
        return None;
    }
    Some(match shim::run(&arguments[1..]) {
        Ok(ended) => {
            if let Some(message) = ended.message {
                crate::ui::to_stderr(anstyle::Style::new().bold(), "interlock:", &message);
            }
            Exit(ended.code)
        }
        Err(error) => {
            crate::exit::report(&error.into());
            Exit::NOT_RUNNABLE
        }
    })
}

/// No sandbox on this system has a shim.
#[cfg(not(target_os = "linux"))]
pub(crate) fn as_git(_: &[OsString]) -> Option<Exit> {
    None
}
