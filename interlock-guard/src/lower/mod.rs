//! A tool call, as the effects that it would have. File tools and shell commands meet here.
//!
//! What is read out of a call can only stop it. It is never proof of what a process does.

pub(crate) mod destruction;
pub(crate) mod line_pattern;
mod network;
pub(crate) mod patch;
pub(crate) mod selection;
mod tools;

use std::path::{Path, PathBuf};

use interlock_ir::{Hazard, Operation, uri};

pub(crate) use self::line_pattern::LinePattern;
pub(crate) use self::network::{host_of, is_loopback};
pub(crate) use self::selection::{Filter, Selection, Sieve};
pub(crate) use self::tools::lower;
use crate::site::Site;

/// How sure it is that a call has an effect, and so which refusals count. The least sure comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Certainty {
    /// Only a name is looked at, so it counts only if a locked rule stops it.
    Glance,
    /// It is one of many that a command passes over, so it counts only if a rule that names it denies it.
    Swept,
    /// It counts only if a rule that names it stops it.
    Maybe,
    /// It counts like any request.
    Sure,
}

/// How much of a folder an effect reaches.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Extent {
    /// The path alone.
    One,
    /// A folder that may not exist yet, and nothing in it.
    Folder,
    /// All that is beneath it.
    Tree,
    /// All that is beneath this other folder, at the same places.
    CopyOf(PathBuf),
    /// What a search would read beneath it.
    Search(Filter),
    /// Some of the files beneath it, and not the folder itself.
    Selected(Box<Selection>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Object {
    /// An absolute path, as it was written.
    Path(PathBuf, Extent),
    /// Any other resource.
    Uri(String),
    /// A command, with the part of it that may be recorded.
    Command { uri: String, label: String },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Act {
    pub operation: Operation,
    pub object: Object,
    pub certainty: Certainty,
}

/// Files in one work tree whose content exists nowhere else, and would be gone.
#[derive(Clone, Debug)]
pub(crate) struct Loss {
    pub root: PathBuf,
    /// From the root.
    pub files: Vec<PathBuf>,
}

/// Says which files the actor may read. A verdict that depended on any other's content would reveal it.
pub(crate) trait ReadAccess {
    fn may_read(&self, file: &Path) -> bool;
}

/// The effects of one call.
pub(crate) struct Effects<'s> {
    pub site: &'s Site,
    /// Without it, no file is opened.
    pub access: Option<&'s dyn ReadAccess>,
    pub acts: Vec<Act>,
    pub losses: Vec<Loss>,
    /// Statements that would be sent to a database.
    pub sql: Vec<String>,
    /// Whether the call's arguments leave the machine or go to an MCP server.
    pub is_outbound: bool,
    /// What it deletes that exists, each with whether it is a folder.
    doomed: Vec<(PathBuf, bool)>,
    seen: rustc_hash::FxHashSet<Act>,
}

impl<'s> Effects<'s> {
    pub fn new(site: &'s Site) -> Self {
        Self {
            site,
            access: None,
            acts: Vec::new(),
            losses: Vec::new(),
            sql: Vec::new(),
            is_outbound: false,
            doomed: Vec::new(),
            seen: Default::default(),
        }
    }

    /// Whether this file's content may have a say in the verdict.
    pub fn may_read(&self, file: &Path) -> bool {
        self.access.is_some_and(|access| access.may_read(file))
    }

    pub fn add(&mut self, operation: Operation, object: Object, certainty: Certainty) {
        let act = Act {
            operation,
            object,
            certainty,
        };
        if self.seen.insert(act.clone()) {
            self.acts.push(act);
        }
    }

    pub fn hazard(&mut self, hazard: Hazard) {
        self.add(Operation::Risk, Object::Uri(hazard.uri()), Certainty::Sure);
    }

    pub fn has(&self, hazard: Hazard) -> bool {
        self.acts
            .iter()
            .any(|act| matches!(&act.object, Object::Uri(uri) if uri.strip_prefix("hazard://") == Some(hazard.name())))
    }

    pub fn path(
        &mut self,
        operation: Operation,
        path: PathBuf,
        extent: Extent,
        certainty: Certainty,
    ) {
        if let Ok(device) = path.strip_prefix("/dev") {
            let mut names = device.iter().filter_map(|name| name.to_str());
            match names.next().unwrap_or_default() {
                "tcp" | "udp" => return self.connect(names.next().unwrap_or_default()),
                "null" | "zero" | "full" | "random" | "urandom" | "stdin" | "stdout" | "stderr"
                | "tty" | "fd" | "pts" => return,
                name if operation != Operation::Read && destruction::is_disk(name) => {
                    self.hazard(Hazard::WipeSystem)
                }
                _ => {}
            }
        }
        self.add(operation, Object::Path(path, extent), certainty);
    }

    pub fn read(&mut self, path: PathBuf) {
        self.path(Operation::Read, path, Extent::One, Certainty::Sure);
    }

    /// A word that might be a path counts if it is spelt like one, or if the file is there.
    pub fn maybe_read(&mut self, path: PathBuf, word: &str) {
        if word.contains('/') || path.symlink_metadata().is_ok() {
            self.path(Operation::Read, path, Extent::One, Certainty::Maybe);
        }
    }

    pub fn write(&mut self, path: PathBuf) {
        self.path(Operation::Write, path, Extent::One, Certainty::Sure);
    }

    pub fn search(&mut self, path: PathBuf, filter: Filter) {
        self.path(
            Operation::Read,
            path,
            Extent::Search(filter),
            Certainty::Sure,
        );
    }

    /// A rename is also a delete of its source and a write of its target.
    pub fn rename(&mut self, from: PathBuf, to: PathBuf) {
        self.note_destruction(&from, true);
        for operation in [Operation::Delete, Operation::RenameFrom] {
            self.path(operation, from.clone(), Extent::Tree, Certainty::Sure);
        }
        for operation in [Operation::Write, Operation::RenameTo] {
            self.path(
                operation,
                to.clone(),
                Extent::CopyOf(from.clone()),
                Certainty::Sure,
            );
        }
        // A secret under a new name could be read freely.
        self.path(
            Operation::Read,
            from,
            Extent::Search(Filter::default()),
            Certainty::Maybe,
        );
    }

    /// Starts a program. `known` is how many of the words are names that hold nothing of the user's.
    pub fn execute(&mut self, words: &[&str], known: usize, certainty: Certainty) {
        let object = Object::Command {
            uri: uri::command(words),
            label: uri::command(&words[..known]),
        };
        self.add(Operation::Execute, object, certainty);
    }

    /// A path from a tool's arguments.
    fn locate(&self, text: &str) -> PathBuf {
        let path = Path::new(text);
        self.site
            .places
            .expand_home(path)
            .unwrap_or_else(|| self.site.cwd.join(path))
    }
}
