//! Git's remote helper inside a sandbox. It needs no trust, since the broker checks all that it says.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Write};
use std::net::Shutdown;
use std::path::Path;
use std::process::{Command, Stdio};

use interlock_host::files::{FileError, IoContext};
use interlock_host::git::{ObjectId, unquoted};
use interlock_host::programs::{self, REMOTE_HELPER};
use serde::de::DeserializeOwned;

use super::listing::Listing;
use super::location::Location;
use super::protocol::{Action, Outcome, Push, RefUpdate, RemoteRequest, forward, receive_frames};
use crate::server::{Client, ClientError};

/// Why the helper could not do its part.
#[derive(Debug, thiserror::Error)]
pub enum HelperError {
    /// It was not started by git, inside a run.
    #[error("this is git's remote helper inside `interlock run`, and is not run by hand")]
    Misused,
    /// Git asks for what no helper of this kind can do.
    #[error("git asked `{0}`, which the broker does not handle")]
    Unexpected(String),
    /// Git cannot be spoken to.
    #[error(transparent)]
    File(#[from] FileError),
    /// The broker did not do it.
    #[error(transparent)]
    Broker(#[from] ClientError),
}

/// Whether this program was started under the helper's name.
pub fn is_called(arguments: &[OsString]) -> bool {
    let name = arguments
        .first()
        .and_then(|first| Path::new(first).file_name()?.to_str());
    name.and_then(|name| name.strip_prefix("git-remote-")) == Some(REMOTE_HELPER)
}

/// Answers git, which has given it a remote's name and URL.
pub fn run(arguments: &[OsString]) -> Result<(), HelperError> {
    let ([name, url], Some(socket)) = (arguments, programs::broker_socket()) else {
        return Err(HelperError::Misused);
    };
    let mut helper = Helper {
        socket: &socket,
        name: name.to_string_lossy().into(),
        url: url.to_string_lossy().into(),
        listing: Listing::default(),
        push: Push::default(),
    };
    loop {
        let line = read_line()?;
        let reply = match line.split_once(' ').unwrap_or((&line, "")) {
            ("", _) => return Ok(()),
            ("capabilities", _) => {
                let fetches = if Location::of(&helper.url) == Some(Location::Http) {
                    "stateless-connect"
                } else {
                    "connect"
                };
                format!("{fetches}\npush\noption\nobject-format\n")
            }
            ("option", setting) => helper.set_option(setting).into(),
            ("connect" | "stateless-connect", "git-upload-pack") => return helper.fetch(),
            ("connect" | "stateless-connect", _) => "fallback".into(),
            ("list", "for-push") => helper.list()?,
            ("push", first) => helper.push(first)?,
            _ => return Err(HelperError::Unexpected(line)),
        };
        say(&reply)?;
    }
}

fn read_line() -> Result<String, FileError> {
    let mut line = String::new();
    io::stdin()
        .lock()
        .read_line(&mut line)
        .doing("hear from", "git")?;
    Ok(line.trim_end_matches('\n').into())
}

fn say(text: &str) -> Result<(), FileError> {
    writeln!(io::stdout(), "{text}").doing("answer", "git")
}

struct Helper<'h> {
    socket: &'h Path,
    name: String,
    url: String,
    listing: Listing,
    push: Push,
}

impl Helper<'_> {
    fn set_option(&mut self, setting: &str) -> &'static str {
        let (name, value) = setting.split_once(' ').unwrap_or((setting, ""));
        let is_on = value == "true";
        match (name, unquoted(value)) {
            ("atomic", _) => self.push.is_atomic = is_on,
            ("dry-run", _) => self.push.is_dry_run = is_on,
            ("progress", _) => self.push.shows_progress = is_on,
            ("push-option", Some(text)) => self.push.options.push(text),
            // Git has checked the first two against the list, and every update gets a lease on what was listed.
            ("cas" | "force-if-includes" | "object-format" | "verbosity", _) => {}
            ("pushcert", _) if !is_on => {}
            _ => return "unsupported",
        }
        "ok"
    }

    fn request(&self, action: Action) -> Result<Client, ClientError> {
        let mut client = Client::connect(self.socket, None)?;
        let (name, url) = (self.name.clone(), self.url.clone());
        client.send_remote(RemoteRequest { name, url, action })?;
        Ok(client)
    }

    fn reply<T: DeserializeOwned>(&self, mut client: Client) -> Result<T, HelperError> {
        receive_frames(client.input()).doing("get an answer from", self.socket)?;
        Ok(client.receive()?)
    }

    fn fetch(&self) -> Result<(), HelperError> {
        let mut client = self.request(Action::Fetch)?;
        let input: &mut BufReader<_> = client.input();
        let mut broker = input.get_ref().try_clone().doing("write to", self.socket)?;
        say("")?;
        std::thread::spawn(move || {
            // The remote speaks first, so the broker has read the request by now. It reports any failure.
            _ = forward(io::stdin(), &mut broker);
            _ = broker.shutdown(Shutdown::Write);
        });
        self.reply(client)
    }

    fn list(&mut self) -> Result<String, HelperError> {
        self.listing = self.reply(self.request(Action::List)?)?;
        // Without the remote's newest commit, the whole history would count as new. The push is judged either way.
        if let (Some(head), true) = (self.listing.head, self.listing.is_head_missing) {
            let mut fetch = Command::new("git");
            fetch.args([
                "fetch",
                "--quiet",
                "--no-tags",
                "--no-write-fetch-head",
                "--no-recurse-submodules",
                "--no-auto-gc",
                "--refmap=",
            ]);
            _ = fetch
                .args(["--", &self.name, &head.to_string()])
                .stdin(Stdio::null())
                .output();
        }
        let mut text = format!(":object-format {}\n", self.listing.object_format);
        for (name, id) in &self.listing.refs {
            text += &format!("{id} {name}\n");
        }
        Ok(text)
    }

    fn push(&mut self, first: &str) -> Result<String, HelperError> {
        let mut specs = vec![first.to_owned()];
        while let Some(spec) = read_line()?.strip_prefix("push ") {
            specs.push(spec.into());
        }
        let pairs = specs.iter().map(|spec| {
            spec.trim_start_matches('+')
                .rsplit_once(':')
                .ok_or_else(|| HelperError::Unexpected(spec.clone()))
        });
        let pairs = pairs.collect::<Result<Vec<_>, _>>()?;
        let mut ids = resolve(
            pairs
                .iter()
                .map(|(source, _)| *source)
                .filter(|source| !source.is_empty()),
        )?
        .into_iter();
        let mut push = std::mem::take(&mut self.push);
        for (source, name) in &pairs {
            let new = if source.is_empty() {
                None
            } else {
                Some(
                    ids.next()
                        .ok_or_else(|| HelperError::Unexpected((*source).into()))?,
                )
            };
            push.updates.push(RefUpdate {
                name: (*name).into(),
                old: self.listing.refs.get(*name).copied(),
                new,
            });
        }
        let outcomes: Vec<Outcome> = self.reply(self.request(Action::Push(push))?)?;
        let mut text = String::new();
        for ((_, name), outcome) in pairs.iter().zip(outcomes) {
            text += &match outcome {
                Ok(()) => format!("ok {name}\n"),
                Err(why) => format!("error {name} {why}\n"),
            };
        }
        Ok(text)
    }
}

/// The id of each revision.
fn resolve<'r>(revisions: impl Iterator<Item = &'r str>) -> Result<Vec<ObjectId>, HelperError> {
    let revisions = Vec::from_iter(revisions);
    let mut command = Command::new("git");
    let done = command
        .arg("rev-parse")
        .args(&revisions)
        .stdin(Stdio::null())
        .output()
        .doing("run", "git")?;
    let ids = Vec::from_iter(
        done.stdout
            .split(|byte| *byte == b'\n')
            .filter_map(ObjectId::from_hex),
    );
    if ids.len() != revisions.len() {
        return Err(HelperError::Unexpected(revisions.join(" ")));
    }
    Ok(ids)
}
