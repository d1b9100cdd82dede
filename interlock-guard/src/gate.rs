//! Decides which files' content a verdict may depend on, and reads those.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use interlock_host::in_force::{InForce, Layer};
use interlock_host::paths::RealPath;
use interlock_host::trust::TrustError;
use interlock_ir::{Operation, View};

use crate::effects::{
    Certainty, Content, ContentGate, Effect, Exposure, Extent, NoContent, SecretFinder, Source,
    Stake,
};
use crate::judge::{Judge, Supplied, target_of};
use crate::keys::keys_of;
use crate::site::Site;

/// The largest file whose content is looked at.
const MAX_CONTENT_BYTES: u64 = 8 << 20;

/// Says which files a sandbox keeps from the actor, beyond those that the policies do.
pub trait HiddenPaths {
    /// Whether a process in the sandbox cannot read this file.
    fn hides(&self, file: &RealPath) -> bool;

    /// Whether `localhost` there is the sandbox's own, and the broker decides which of the host's ports it has.
    fn has_own_loopback(&self) -> bool {
        false
    }
}

/// Whether the policies let the actor read a file.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Permission {
    Granted,
    OnApproval,
    Refused,
}

/// An actor at a site, under the policies in force.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    pub(crate) site: &'a Site,
    pub(crate) in_force: &'a InForce,
    pub(crate) actor: &'a str,
    pub(crate) hidden: Option<&'a dyn HiddenPaths>,
}

impl Subject<'_> {
    /// The actor's layers, and those of the other trusted projects that these effects reach into.
    pub(crate) fn layers_reached(&self, effects: &[Effect]) -> Result<Vec<Layer>, TrustError> {
        let paths = effects.iter().filter_map(|effect| match effect {
            Effect::Path {
                operation, path, ..
            } => Some(target_of(*operation, path)),
            _ => None,
        });
        let mut layers: Vec<_> = self.in_force.layers_for(self.actor).cloned().collect();
        layers.extend(self.in_force.other_projects(paths)?);
        Ok(layers)
    }

    pub(crate) fn is_hidden(&self, file: &RealPath) -> bool {
        self.hidden.is_some_and(|hidden| hidden.hides(file))
    }

    fn permission(&self, file: &Path) -> Permission {
        let read = [Effect::Path {
            operation: Operation::Read,
            path: file.into(),
            extent: Extent::One,
            certainty: Certainty::Maybe,
            stake: Stake::Content,
        }];
        let Ok(layers) = self.layers_reached(&read) else {
            return Permission::Refused;
        };
        let mut judge = Judge {
            site: self.site,
            layers: &layers,
            actor: self.actor,
            gate: &NoContent,
            supplied: Supplied::default(),
            view: View::Full,
        };
        if judge.judge(&read).violations.is_empty() {
            return Permission::Granted;
        }
        judge.supplied = judge.supplied.and_approval();
        if judge.judge(&read).violations.is_empty() {
            Permission::OnApproval
        } else {
            Permission::Refused
        }
    }

    /// As [`ContentGate::content`], with this way from a file's bytes to its text.
    pub(crate) fn content_as(&self, file: &Path, decode: fn(&[u8]) -> String) -> Content {
        self.open(file, decode, |permission| permission == Permission::Granted)
    }

    /// A file's content, if the actor's permission to read it is enough.
    fn open(
        &self,
        file: &Path,
        decode: fn(&[u8]) -> String,
        mut is_enough: impl FnMut(Permission) -> bool,
    ) -> Content {
        let real = RealPath::resolve(file);
        // A sandbox hides whether a file exists, too.
        if self.is_hidden(&real) {
            return Content::Unknown;
        }
        // Opening a pipe would wait for a writer.
        if !real.is_file() {
            return Content::Absent;
        }
        if !is_enough(self.permission(file)) {
            return Content::Unknown;
        }
        match read_whole(&real) {
            Some(bytes) => Content::Text(decode(&bytes)),
            None => Content::Unknown,
        }
    }
}

impl ContentGate for Subject<'_> {
    fn content(&self, file: &Path) -> Content {
        self.content_as(file, as_utf8)
    }

    fn is_absent(&self, file: &Path) -> bool {
        let is_missing = |error: std::io::Error| error.kind() == std::io::ErrorKind::NotFound;
        file.symlink_metadata().is_err_and(is_missing) && !self.is_hidden(&RealPath::resolve(file))
    }

    fn keys(&self, file: &Path) -> Content {
        match self.open(file, as_utf8, |permission| {
            permission != Permission::Refused
        }) {
            Content::Text(text) => keys_of(&text).map_or(Content::Unknown, Content::Text),
            other => other,
        }
    }

    fn exposure(&self, file: &Path, find: SecretFinder<'_>) -> Option<Exposure> {
        let mut needs_approval = false;
        let content = self.open(file, as_utf8, |permission| {
            needs_approval = permission == Permission::OnApproval;
            permission != Permission::Refused
        });
        match content {
            Content::Text(text) => {
                let exposure = Exposure::of_text(Source::File(file.into()), &text, find)?;
                Some(if needs_approval {
                    exposure.masked()
                } else {
                    exposure
                })
            }
            Content::Absent => None,
            Content::Unknown => NoContent.exposure(file, find),
        }
    }
}

fn as_utf8(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// All of a file, unless it cannot be read or is too large.
fn read_whole(path: &RealPath) -> Option<Vec<u8>> {
    let file = File::open(path).ok()?;
    if !is_open_at(&file, path) {
        return None;
    }
    let mut bytes = Vec::new();
    file.take(MAX_CONTENT_BYTES + 1)
        .read_to_end(&mut bytes)
        .ok()?;
    (bytes.len() as u64 <= MAX_CONTENT_BYTES).then_some(bytes)
}

/// A sandboxed process could put a symlink to a hidden file in the path's place after it was checked.
#[cfg(target_os = "linux")]
pub(crate) fn is_open_at(file: &File, path: &Path) -> bool {
    use std::os::fd::AsRawFd;
    match std::fs::read_link(format!("/proc/self/fd/{}", file.as_raw_fd())) {
        Ok(opened) => opened == path,
        // No sandbox can be started without `/proc`, so nothing is hidden.
        Err(error) => error.kind() == std::io::ErrorKind::NotFound,
    }
}

/// There is no sandbox on these systems, so the actor runs with the hook's own rights.
#[cfg(not(target_os = "linux"))]
pub(crate) fn is_open_at(_: &File, _: &Path) -> bool {
    true
}
