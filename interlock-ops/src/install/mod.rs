//! Puts the hook and the filter into an agent's settings, finds them there, and takes them out,
//! leaving all else as it was.

mod edit;
mod error;
mod filter;
mod handler;
mod installer;
mod json;
mod line;
mod plugin;
mod registered;
mod saved;
mod script;
mod toml;

pub use self::edit::Edit;
pub use self::error::{InstallError, SettingsError, SyntaxError};
pub use self::filter::FilterChange;
pub use self::installer::{
    HookChange, HookFlags, Installation, Installer, Outcome, WriteMode, prepare_home,
};
pub(crate) use self::line::{HookLine, Switch, ValueFlag};
pub(crate) use self::registered::{AgentSettings, Registered, read_as_json};
pub use self::registered::{installed_scopes, is_managed};
pub(crate) use self::saved::SavedValue;
pub use self::saved::SettingChange;
pub use self::script::quoted;
