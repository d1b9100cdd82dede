//! The flags of the commands that confine.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use interlock_broker::credentials::Borrower;
use interlock_broker::proposal::Verifier;
use interlock_broker::session::{SessionError, SessionRequest, Setup};
use interlock_broker::signing::Signer;
use interlock_host::paths::RealPath;
use interlock_host::project;
use interlock_host::settings::Settings;
use interlock_sandbox::{Network, Purpose, Tier};

use super::inputs::note_if_uncompiled;
use super::shared::open_signer;
use crate::exit::ResultExt;
use crate::ui;

/// What to confine a command with.
#[derive(Debug, clap::Args)]
pub(crate) struct ConfineArgs {
    /// The project's policy [default: .interlock/policy.json]
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Whose rules apply
    #[arg(long, default_value = interlock_ir::AGENT)]
    actor: String,
    /// Another folder that may be written, as far as the policies permit
    #[arg(long, value_name = "DIR")]
    writable: Vec<PathBuf>,
    /// Insist on what holds the rules about files [default: the supervisor, where it works]
    #[arg(long, value_parser = tier_parser())]
    tier: Option<Tier>,
    /// Let the command read this hidden file as it is, secrets and all, or connect to this Unix socket
    #[arg(long, value_name = "FILE")]
    pass_through: Vec<PathBuf>,
    /// Let the command have this secret variable as it is
    #[arg(long, value_name = "NAME")]
    pass_env: Vec<String>,
    /// Give the command a stand-in for this variable, and put the real value into its requests to this host
    #[arg(long, value_name = "NAME=HOST", value_parser = parse_loan)]
    lend: Vec<(String, String)>,
    /// Cut the network off
    #[arg(long)]
    no_network: bool,
    /// Sign a record of each publish with this SSH key, for the gate
    #[arg(long, value_name = "KEY")]
    sign: Option<PathBuf>,
}

fn tier_parser() -> impl TypedValueParser<Value = Tier> {
    PossibleValuesParser::new(Tier::names())
        .try_map(|name| Tier::from_name(&name).ok_or("there is no such tier"))
}

fn parse_loan(text: &str) -> Result<(String, String)> {
    let (name, host) = text
        .split_once('=')
        .context("write the variable's name, `=` and a host")?;
    Borrower::parse(host)?;
    ensure!(
        std::env::var_os(name).is_some_and(|value| !value.is_empty()),
        "`{name}` is not set"
    );
    Ok((name.into(), host.into()))
}

impl ConfineArgs {
    /// The session that these flags ask for in the current folder.
    pub(crate) fn setup(
        &self,
        settings: &Settings,
        purpose: Purpose,
        verifiers: Vec<Verifier>,
        command: &[OsString],
    ) -> Result<Setup> {
        let cwd = RealPath::current_dir()?;
        if self.policy.is_none() {
            note_if_uncompiled(&ui::short(&project::find_policy(&cwd)?));
        }
        let request = SessionRequest {
            actor: self.actor.clone(),
            policy: self.policy.clone(),
            writable: self.writable.clone(),
            network: if self.no_network {
                Network::Off
            } else {
                Network::Host
            },
            signing_key: self.sign.clone(),
            verifiers,
            purpose,
            tier: self.tier,
            command: command.into(),
            find_secrets: interlock_guard::masking::secrets_in_variable,
        };
        for name in self
            .pass_env
            .iter()
            .filter(|name| std::env::var_os(name).is_none())
        {
            note!("`{name}` is not set, so --pass-env passes nothing");
        }
        for file in self.pass_through.iter().filter(|file| !file.exists()) {
            note!(
                "{} does not exist, so --pass-through passes nothing yet",
                file.display()
            );
        }
        let mut settings = settings.clone();
        settings.pass_through.extend_from_slice(&self.pass_through);
        settings.pass_env.extend_from_slice(&self.pass_env);
        settings
            .lend
            .retain(|name, _| self.lend.iter().all(|(flagged, _)| flagged != name));
        for (name, host) in &self.lend {
            settings
                .lend
                .entry(name.clone())
                .or_default()
                .push(host.clone());
        }
        Setup::load(&settings, &cwd, request).exit_no_if(SessionError::is_refusal)
    }

    /// The key that `--sign` names. It may ask for a passphrase.
    pub(crate) fn signer(&self) -> Result<Option<Signer>> {
        self.sign.as_deref().map(open_signer).transpose()
    }
}
