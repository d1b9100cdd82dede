//! A tool call, as the effects that it would have. File tools and shell commands meet here.
//!
//! What is read out of a call can only stop it. It is never proof of what a process does.

pub(crate) mod destruction;
pub(crate) mod patch;
mod tools;

use std::path::{Path, PathBuf};

use interlock_ir::{Hazard, Operation, uri};

pub(crate) use self::tools::lower;
use crate::site::Site;

/// How sure it is that a call has an effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Certainty {
    /// It counts like any request.
    Sure,
    /// It counts only if a rule that names it stops it.
    Maybe,
    /// Only a name is looked at, so it counts only if a locked rule stops it.
    Glance,
}

/// Which files a recursive search leaves out.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Filter {
    pub skips_hidden: bool,
    pub skips_ignored: bool,
    /// Globs of names.
    pub excluded: Vec<String>,
    /// Globs of file names. If there are any, other files are left out.
    pub included: Vec<String>,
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

/// The effects of one call.
pub(crate) struct Effects<'s> {
    pub site: &'s Site,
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
            acts: Vec::new(),
            losses: Vec::new(),
            sql: Vec::new(),
            is_outbound: false,
            doomed: Vec::new(),
            seen: Default::default(),
        }
    }

    pub fn add(&mut self, operation: Operation, object: Object, certainty: Certainty) {
        let act = Act { operation, object, certainty };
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

    pub fn path(&mut self, operation: Operation, path: PathBuf, extent: Extent, certainty: Certainty) {
        if let Ok(device) = path.strip_prefix("/dev") {
            let mut names = device.iter().filter_map(|name| name.to_str());
            match names.next().unwrap_or_default() {
                "tcp" | "udp" => return self.connect(names.next().unwrap_or_default()),
                "null" | "zero" | "full" | "random" | "urandom" | "stdin" | "stdout" | "stderr" | "tty" | "fd"
                | "pts" => return,
                name if operation != Operation::Read && destruction::is_disk(name) => self.hazard(Hazard::WipeSystem),
                _ => {}
            }
        }
        self.add(operation, Object::Path(path, extent), certainty);
    }

    pub fn read(&mut self, path: PathBuf) {
        self.path(Operation::Read, path, Extent::One, Certainty::Sure);
    }

    pub fn write(&mut self, path: PathBuf) {
        self.path(Operation::Write, path, Extent::One, Certainty::Sure);
    }

    pub fn search(&mut self, path: PathBuf, filter: Filter) {
        self.path(Operation::Read, path, Extent::Search(filter), Certainty::Sure);
    }

    /// A rename is also a delete of its source and a write of its target.
    pub fn rename(&mut self, from: PathBuf, to: PathBuf) {
        self.note_destruction(&from, true);
        for operation in [Operation::Delete, Operation::RenameFrom] {
            self.path(operation, from.clone(), Extent::Tree, Certainty::Sure);
        }
        for operation in [Operation::Write, Operation::RenameTo] {
            self.path(operation, to.clone(), Extent::CopyOf(from.clone()), Certainty::Sure);
        }
        // A secret under a new name could be read freely.
        self.path(Operation::Read, from, Extent::Search(Filter::default()), Certainty::Maybe);
    }

    /// Reaches the host of a URL, or of `host`, `host:port` or `user@host:path`.
    pub fn connect(&mut self, address: &str) {
        let url = match address.split_once("://") {
            Some(_) => url::Url::parse(address),
            None if address.starts_with('[') => url::Url::parse(&format!("http://{address}")),
            None => url::Url::parse(&format!("http://{}", address.split(':').next().unwrap_or(address))),
        };
        if let Some(path) =
            url.as_ref().ok().filter(|url| url.scheme() == "file").and_then(|url| url.to_file_path().ok())
        {
            return self.read(path);
        }
        let host = url.ok().and_then(|url| Some(url.host_str()?.trim_end_matches('.').to_ascii_lowercase()));
        let host = host.filter(|host| !host.is_empty());
        self.is_outbound |= !host.as_deref().is_some_and(is_loopback);
        self.note_console_call(address, false);
        if let Some(host) = host {
            self.add(Operation::Connect, Object::Uri(format!("net://{host}")), Certainty::Sure);
        }
    }

    /// The console's write routes are for a person. `is_write` says that the request is no GET.
    pub fn note_console_call(&mut self, text: &str, is_write: bool) {
        const USUAL_PORT: u16 = 7878;
        for (at, _) in text.match_indices("/api/") {
            let start = text[..at]
                .rfind(|c: char| c.is_whitespace() || "\"'`(=".contains(c))
                .map_or(0, |before| text.ceil_char_boundary(before + 1));
            let authority = text[start..at].rsplit("://").next().unwrap_or_default();
            let Ok(url) = url::Url::parse(&format!("http://{authority}")) else { continue };
            let route =
                text[at..].split(|c: char| c.is_whitespace() || c == '"' || c == '\'').next().unwrap_or_default();
            let changes =
                is_write || ["unlock", "approve", "reject", "revoke", "save"].iter().any(|word| route.contains(word));
            let is_console = |port| port == USUAL_PORT || self.site.console_ports().contains(&port);
            if changes && url.host_str().is_some_and(is_loopback) && url.port().is_some_and(is_console) {
                self.hazard(Hazard::GuardTamper);
            }
        }
    }

    /// Starts a program. `known` is how many of the words are names that hold nothing of the user's.
    pub fn execute(&mut self, words: &[&str], known: usize, certainty: Certainty) {
        let object = Object::Command { uri: uri::command(words), label: uri::command(&words[..known]) };
        self.add(Operation::Execute, object, certainty);
    }

    /// A path from a tool's arguments.
    fn locate(&self, text: &str) -> PathBuf {
        let path = Path::new(text);
        self.site.places.expand_home(path).unwrap_or_else(|| self.site.cwd.join(path))
    }
}

pub(crate) fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<std::net::IpAddr>();
    host == "localhost"
        || host.ends_with(".localhost")
        || address.is_ok_and(|ip| ip.to_canonical().is_loopback() || ip.is_unspecified())
}
