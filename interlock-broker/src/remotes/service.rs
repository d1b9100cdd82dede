//! The remotes that a run started with, and the answer to each request about one.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use interlock_host::git::{Commits, LocalConfig, Remote};
use interlock_host::paths::RealPath;
use interlock_host::sys::UnixStream;
use interlock_sandbox::{Network, Sandbox};
use rustc_hash::FxHashMap;

use super::error::RemoteError;
use super::fetch;
use super::inspection::FindSecrets;
use super::listing::Listing;
use super::location::{Location, without_login};
use super::outbox::{self, Outbox};
use super::protocol::{Action, Frames, RemoteRequest};
use super::push::Pusher;
use crate::git_window::{GitWindows, WindowError};
use crate::server::{EncodedReply, RunContext};
use crate::users_programs::UsersPrograms;

/// The remotes that the broker talks to for a run.
pub struct Remotes {
    pub(super) served: Vec<Remote>,
    pub(super) git_dir: RealPath,
    /// The repository's settings as they were at the start.
    config: Vec<u8>,
    root: RealPath,
    work_dir: PathBuf,
    /// The latest listing of each URL.
    listings: Mutex<FxHashMap<String, Arc<Listing>>>,
}

impl Remotes {
    /// Those that the user has set, and that a confined command could not reach by itself.
    pub(crate) fn at_start(sandbox: &Sandbox, git: &GitWindows) -> Result<Self, WindowError> {
        let (git_dir, config, mut served) = git.users_remotes()?;
        let programs = programs_for(sandbox);
        let is_served = |url: &String| match Location::of(url) {
            Some(Location::Path(path)) => {
                !programs.may_write_repository(&sandbox.root().join(path))
            }
            Some(_) => sandbox.confinement().network() != Network::Off,
            None => false,
        };
        served.retain(|remote| {
            !remote.name.contains(char::is_control)
                && !remote.urls.is_empty()
                && remote.all_urls().all(is_served)
        });
        Ok(Self {
            served,
            git_dir,
            config,
            root: sandbox.root().clone(),
            work_dir: sandbox.work_dir().into(),
            listings: Mutex::default(),
        })
    }

    /// Whether the project has remotes, and a push to any of them goes through the broker.
    pub fn are_all_served(&self) -> bool {
        !self.served.is_empty()
            && self.served.len() == LocalConfig::parse(&self.config).remotes().len()
    }

    fn listings(&self) -> MutexGuard<'_, FxHashMap<String, Arc<Listing>>> {
        self.listings.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn answer<'a>(
        &self,
        run: &'a RunContext,
        request: &RemoteRequest,
        helper: &UnixStream,
        find_secrets: impl FnOnce() -> Result<FindSecrets<'a>, String>,
    ) -> Result<EncodedReply, RemoteError> {
        let name = &request.name;
        let remote = self.served.iter().find(|remote| remote.name == *name);
        let remote = remote.ok_or_else(|| RemoteError::Unknown(name.clone()))?;
        let frames = &Frames(Mutex::new(helper));
        let programs = programs_for(&run.sandbox);
        let commits = Commits::open(&self.git_dir)?;
        let transport = LocalConfig::parse(&self.config).transport_settings(&self.git_dir)?;
        let outbox = Outbox::new(
            &self.work_dir,
            &programs,
            remote,
            &transport,
            commits.object_format(),
        )?;

        let is_fetch = matches!(request.action, Action::Fetch);
        let mut urls = if is_fetch || remote.push_urls.is_empty() {
            remote.urls.clone()
        } else {
            remote.push_urls.clone()
        };
        if transport.rewrites_urls {
            let mut command = outbox.git()?;
            command.args(["remote", "--verbose"]);
            let (start, end) = (
                format!("{name}\t"),
                if is_fetch { " (fetch)" } else { " (push)" },
            );
            let printed = outbox::run(command, frames)?.0;
            let listed = String::from_utf8_lossy(&printed);
            urls = listed
                .lines()
                .filter_map(|line| Some(line.strip_prefix(&start)?.strip_suffix(end)?.into()))
                .collect();
        }
        let url = urls
            .into_iter()
            .find(|url| without_login(url) == without_login(&request.url));
        let mut url = url.ok_or_else(|| RemoteError::Unknown(name.clone()))?;
        let location = Location::of(&url).ok_or_else(|| {
            RemoteError::Unsupported(name.clone(), "it is not over SSH, HTTP or a path")
        })?;
        if let Location::Path(path) = &location {
            let path = RealPath::resolve(&self.root.join(path));
            if programs.may_write_repository(&path) {
                return Err(RemoteError::Unsupported(
                    name.clone(),
                    "it lies where the run can write",
                ));
            }
            url = path.to_string_lossy().into();
        }

        match &request.action {
            Action::Fetch => {
                fetch::pass_through(&outbox, name, &url, &location, helper, frames)?;
                Ok(EncodedReply::new(&()))
            }
            Action::List => {
                let mut command = outbox.git()?;
                command.args(["ls-remote", "--symref", "--", &url]);
                let (printed, true) = outbox::run(command, frames)? else {
                    return Err(RemoteError::Failed(name.clone()));
                };
                let mut listing = Listing::parse(&printed);
                listing.is_head_missing =
                    listing.head.is_some_and(|id| commits.commit(id).is_err());
                listing.object_format = commits.object_format().into();
                let reply = EncodedReply::new(&listing);
                self.listings().insert(url, listing.into());
                Ok(reply)
            }
            Action::Push(push) => {
                let listing = self.listings().get(&url).cloned();
                let listing =
                    listing.ok_or(RemoteError::Malformed("the refs have not been listed"))?;
                let pusher = Pusher {
                    run,
                    commits: &commits,
                    outbox: &outbox,
                    url: &url,
                    listing: &listing,
                    frames,
                };
                Ok(EncodedReply::new(&pusher.push(
                    push,
                    find_secrets().map_err(RemoteError::NoScanner)?,
                )?))
            }
        }
    }
}

fn programs_for(sandbox: &Sandbox) -> UsersPrograms {
    UsersPrograms::avoiding(sandbox.confinement().rules().writable_places())
}
