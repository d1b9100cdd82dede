//! Starts the commands of one sandbox.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use interlock_host::files::IoContext;
use interlock_host::paths::{RealPath, normalize};
use interlock_host::sys;

use super::cleaner::Cleaner;
use super::closing::Closing;
use super::duties::{Duties, GuardedPaths};
use super::entry::{ENTER, interrupts};
use super::git_settings::GitSettings;
use super::hiding::Hiding;
use super::network::SocketMaker;
use super::placeholders::Placeholders;
use super::program::Bubblewrap;
use super::spawn::spawn_with_only;
use super::view::View;
use super::watch::Watch;
use super::{arguments, streams};
use crate::access::Access;
use crate::backend::Mechanism;
use crate::bubblewrap::mount_table::MountTable;
use crate::confinement::Confinement;
use crate::equipment::Equipment;
use crate::error::{SandboxError, Unsupported};
use crate::job::{Job, Streams};
use crate::options::{Network, Options, Purpose, Tier};
use crate::owner::Owner;
use crate::supervisor::{Assignment, Supervisor};

/// Runs in different projects share the agents' settings, so there is one list for all.
const PLACEHOLDER_LIST: &str = "stand-ins.jsonl";

/// The back end before there is a plan.
pub(crate) struct Launcher {
    bubblewrap: Bubblewrap,
    /// Joined before planning, so that no other run removes a placeholder that the plan counts on.
    placeholders: Placeholders,
}

pub(crate) struct Runner {
    bubblewrap: Bubblewrap,
    work_dir: PathBuf,
    git_settings: GitSettings,
    hiding: Hiding,
    closing: Closing,
    /// Dropped before the placeholders, in which it has a share.
    cleaner: Cleaner,
    placeholders: Placeholders,
}

impl Launcher {
    pub(crate) fn new(options: &Options) -> Result<Self, SandboxError> {
        let bubblewrap = Bubblewrap::find(&options.chosen_dirs())?;
        let dir = options.home.work_dirs();
        sys::private_dir().create(&dir).doing("make", &dir)?;
        let placeholders = Placeholders::join(dir.join(PLACEHOLDER_LIST))?;
        Ok(Self {
            bubblewrap,
            placeholders,
        })
    }

    pub(crate) fn start(
        self,
        confinement: &Confinement,
        options: &Options,
        work_dir: &Path,
    ) -> Result<Runner, SandboxError> {
        let Self {
            bubblewrap,
            placeholders,
        } = self;
        let Mechanism::Bubblewrap(table) = confinement.mechanism();
        let git_settings = match (options.tier, options.purpose) {
            (Tier::Supervisor, _) | (_, Purpose::ScratchCheckout) => {
                GitSettings::unwatched(work_dir)
            }
            (Tier::Mounts, _) => GitSettings::read(table, work_dir)?,
        };
        let cleaner = Cleaner::start(&placeholders).doing("start", "this program")?;
        let mut runner = Runner {
            bubblewrap,
            work_dir: work_dir.into(),
            git_settings,
            hiding: Hiding::new(confinement, options, work_dir),
            closing: Closing::new().doing("make", "an event")?,
            cleaner,
            placeholders,
        };
        for placeholder in &table.placeholders {
            runner
                .placeholders
                .make(placeholder)
                .doing("prepare", &placeholder.path)?;
        }
        Ok(runner)
    }
}

impl Runner {
    pub(crate) fn close(&self) {
        self.closing.close();
    }

    pub(crate) fn run(
        &self,
        table: &MountTable,
        owner: &Owner,
        mut job: Job,
    ) -> Result<u8, SandboxError> {
        self.closing.check_is_open()?;
        let current = self.hiding.current(table)?;
        let view = View::new(&current, &mut job)?;
        let assignment = table.supervised.clone().map(|rules| Assignment {
            judge: Arc::clone(&owner.judge),
            gateway: owner.gateway.clone(),
            rules,
            stops: job.stops(),
            kept: job
                .kept()
                .filter(|path| view.table.mounted(path) != Some(Access::Hidden))
                .map(Into::into)
                .collect(),
            checks_commands: matches!(job.streams, crate::job::Streams::Inherited),
            substitutions: job
                .substitutions
                .iter()
                .map(|made| (normalize(&made.dir), RealPath::resolve(&made.copy).into()))
                .collect(),
        });
        let forwarded = job.is_interactive().then(interrupts);
        let (status, status_writer) = io::pipe().doing("make", "a pipe")?;
        let mut named = vec![("--json-status-fd", status_writer.into())];
        let mut brokered = None;
        if let (Network::Brokered, Some(gateway)) = (table.network, &owner.gateway) {
            // The command waits until this is closed.
            let (barrier, release) = io::pipe().doing("make", "a pipe")?;
            named.push(("--block-fd", barrier.into()));
            brokered = Some((
                gateway,
                SocketMaker::start().doing("start", "this program")?,
                release,
            ));
        }
        let (command, passed) = self.command(&view, job, &owner.equipment, named)?;
        let guarded = GuardedPaths::of(&view.table);
        let spawn = move || spawn_with_only(command, passed);
        let started = match assignment {
            Some(assignment) => {
                Supervisor::start(assignment, spawn).map(|(child, own)| (child, Some(own)))
            }
            None => spawn().map(|child| (child, None)),
        };
        let (child, _supervisor) = started.doing("run", self.bubblewrap.path())?;

        let mut undone = Vec::new();
        let duties = Duties {
            guarded,
            hiding: &self.hiding,
            observer: owner.observer.as_deref(),
            git_settings: &self.git_settings,
            undone: &mut undone,
        };
        let mut _serving = None;
        let mut watch = Watch::new(child, status, &self.closing);
        if let Some((gateway, sockets, _release)) = brokered
            && let Some(init) = watch.until_started()?
        {
            let network = init
                .network_namespace()
                .and_then(|namespace| sockets.set_up(&namespace, table.tier() == Tier::Supervisor));
            match network.and_then(|network| gateway.serve(network)) {
                Ok(serving) => _serving = Some(serving),
                Err(cause) => {
                    // This kills the command before it is released.
                    drop(watch);
                    self.bubblewrap.probe()?;
                    return Err(Unsupported::NoNetwork(cause.to_string()).into());
                }
            }
        }
        let ended = watch.until_exit(forwarded, duties);
        // Only now is no process left that could write the settings again.
        if let Err(SandboxError::StoppedForGitSettings(earlier)) = ended {
            undone = earlier;
            self.git_settings.undo_unsafe_changes(&mut undone)?;
            return Err(SandboxError::StoppedForGitSettings(undone));
        }
        self.git_settings.undo_unsafe_changes(&mut undone)?;
        let code = ended?;
        if !undone.is_empty() {
            return Err(SandboxError::GitSettingsUndone(undone));
        }
        let Some(code) = code else {
            self.bubblewrap.probe()?;
            return Err(SandboxError::NotSetUp);
        };
        Ok(code)
    }

    /// The bubblewrap that runs a job, with the descriptors that it names. `named` are some, each with its flag.
    fn command(
        &self,
        view: &View<'_>,
        job: Job,
        equipment: &Equipment,
        mut named: Vec<(&str, OwnedFd)>,
    ) -> Result<(Command, Vec<OwnedFd>), SandboxError> {
        let mut command = self.bubblewrap.isolated();
        arguments::add_mounts(&mut command, view, &self.work_dir).doing("write", &self.work_dir)?;
        let mut passed = arguments::add_files(&mut command, view, equipment)
            .doing("make", "a file in memory")?;
        if view.table.network != Network::Host {
            command.arg("--unshare-net");
        }
        command.arg("--chdir").arg(&job.dir);
        arguments::set_variables(&mut command, view, equipment, job.variables);

        let info = self.cleaner.info_descriptor();
        named.push(("--info-fd", info.doing("reach", "the clean-up process")?));
        match job.streams {
            Streams::Captured { output, errors } => {
                command.arg("--new-session");
                command.stdin(Stdio::null()).stdout(output).stderr(errors);
            }
            Streams::Inherited => {
                command.stdin(streams::safe_input(&view.table)?);
                // A process can type only into its controlling terminal, which this opens if there is one.
                if File::open("/dev/tty").is_ok() {
                    let filter =
                        streams::terminal_filter().doing("make", "the terminal's filter")?;
                    named.push(("--seccomp", filter));
                }
            }
        }
        for (flag, descriptor) in named {
            command.arg(flag).arg(descriptor.as_raw_fd().to_string());
            passed.push(descriptor);
        }
        command.arg("--");
        if let Some(program) = &view.entry_program {
            command.arg(program).arg(ENTER);
        }
        command.args(job.command);
        Ok((command, passed))
    }
}
