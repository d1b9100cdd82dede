//! The policy file that a request is about, as it is on disk.

use std::io;
use std::path::{Path, PathBuf};

use interlock_host::files::{self, FileError, IoContext};
use interlock_host::in_force::DEFAULT_USER_POLICY;
use interlock_host::paths::RealPath;
use interlock_host::policy_file::{self, Disk, LoadError, Loaded, PolicySource};
use interlock_host::project;
use interlock_host::settings::{Settings, UserPolicy};
use interlock_ir::{Hash, packs};

use crate::error::Result;
use crate::visit::Visit;

pub(super) struct Document {
    pub(super) path: PathBuf,
    /// The folder that holds `.interlock`, or `None` for the user's policy.
    pub(super) project: Option<RealPath>,
    /// `None` if the file is not there.
    text: Option<String>,
}

/// The disk as a locked tab may see it: only the files that the saved policy extends already.
///
/// Otherwise a draft could extend any file, and the error would quote that file.
struct KnownParents(Vec<PathBuf>);

impl PolicySource for KnownParents {
    fn read(&self, path: &Path) -> Result<Option<String>, FileError> {
        if self.0.contains(&Disk.identity(path)) {
            return Disk.read(path);
        }
        let why = "unlock this tab to extend another file";
        Err(io::Error::new(io::ErrorKind::PermissionDenied, why)).doing("read", path)
    }

    fn identity(&self, path: &Path) -> PathBuf {
        Disk.identity(path)
    }
}

impl Document {
    pub(super) fn open(visit: &Visit) -> Result<Self> {
        if visit.text("file") == "project" {
            return Self::of_project(&visit.app.config.dir);
        }
        let path = Self::user_path(&visit.app.settings()?);
        let text = match path.to_str() {
            Some(name) if name.starts_with(packs::PREFIX) => {
                Some(policy_file::pack(name)?.ir.into())
            }
            _ => files::read_text_if_there(&path)?,
        };
        Ok(Self {
            path,
            project: None,
            text,
        })
    }

    /// The file that some settings take the user's policy from.
    pub(super) fn user_path(settings: &Settings) -> PathBuf {
        match &settings.policy {
            UserPolicy::Pinned(path) => path.clone(),
            UserPolicy::Own | UserPolicy::Loaded(_) => settings.home.policy(),
        }
    }

    /// The nearest project's policy, or else where `init` would put one.
    fn of_project(start: &RealPath) -> Result<Self> {
        let has_policy = |dir: &RealPath| project::policy_path(dir).symlink_metadata().is_ok();
        let nearest = project::dirs_up(start).into_iter().find(has_policy);
        let dir = nearest.unwrap_or_else(|| project::root(start));
        let path = project::policy_path(&dir);
        let text = files::read_text_if_there(&path)?;
        Ok(Self {
            path,
            project: Some(dir),
            text,
        })
    }

    pub(super) fn exists(&self) -> bool {
        self.text.is_some()
    }

    /// The file's text, or the default one if there is no file yet.
    pub(super) fn text(&self) -> &str {
        self.text.as_deref().unwrap_or(DEFAULT_USER_POLICY)
    }

    /// What a save must find on disk.
    pub(super) fn version(&self) -> String {
        match &self.text {
            Some(text) => Hash::of(text.as_bytes()).to_string(),
            None => "absent".into(),
        }
    }

    pub(super) fn saved(&self) -> Result<Loaded, LoadError> {
        policy_file::parse(&Disk, &self.path, self.text())
    }

    /// The text in the editor, with the file's own line ends in place of the browser's.
    pub(super) fn draft_text(&self, visit: &Visit) -> String {
        let text = visit.text("text").replace("\r\n", "\n");
        if self.text().contains("\r\n") {
            return text.replace('\n', "\r\n");
        }
        text
    }

    pub(super) fn draft(&self, visit: &Visit) -> Result<Loaded, LoadError> {
        let text = self.draft_text(visit);
        if visit.is_unlocked() {
            return policy_file::parse(&Disk, &self.path, &text);
        }
        // A saved policy that does not load vouches for no file.
        let parents = self.saved().map(|saved| saved.parents).unwrap_or_default();
        policy_file::parse(&KnownParents(parents), &self.path, &text)
    }
}
