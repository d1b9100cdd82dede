use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use clap::builder::NonEmptyStringValueParser;
use interlock_broker::publish::envelope::{Envelope, signature_path};
use interlock_broker::publish::{PublishError, hash_file};
use interlock_broker::signing::Namespace;
use interlock_host::files::{self, IoContext};
use interlock_ir::{Hash, canonical};

use super::shared::open_signer;
use crate::exit::{Exit, ResultExt};
use crate::ui;

/// Write an evidence envelope for a file, and sign it with an SSH key
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:
  interlock attest app.tar --schema tests --status passed --run-id 42 --key ~/.ssh/ci -- make check
  ssh-keygen -Y verify -n interlock -f signers -I ci -s app.tar.envelope.json.sig < app.tar.envelope.json")]
pub(crate) struct Args {
    /// The file that the envelope is about
    file: PathBuf,
    /// What was checked
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    schema: String,
    /// How that went
    #[arg(long, default_value = "passed", value_parser = NonEmptyStringValueParser::new())]
    status: String,
    /// The run that it belongs to
    #[arg(long, value_name = "ID", env = "INTERLOCK_RUN_ID", value_parser = NonEmptyStringValueParser::new())]
    run_id: String,
    /// An OpenSSH private key; the signature goes beside the envelope, with .sig added
    #[arg(long, visible_alias = "sign", value_name = "KEY")]
    key: Option<PathBuf>,
    /// Where the envelope goes [default: the file's name with .envelope.json added]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// A command that must succeed first, and leave the file as it is
    #[arg(last = true)]
    command: Vec<OsString>,
}

impl Args {
    fn hash(&self) -> Result<Hash> {
        ui::while_busy("hashing", || hash_file(&self.file)).exit_no_if(PublishError::is_refusal)
    }

    pub(crate) fn run(self) -> Result<Exit> {
        let signer = self.key.as_deref().map(open_signer).transpose()?;
        let hash = self.hash()?;
        if let Some((program, arguments)) = self.command.split_first() {
            let status = Command::new(program)
                .args(arguments)
                .env("INTERLOCK_CANDIDATE", &self.file)
                .status()
                .doing("run", program)?;
            if !status.success() {
                return Err(Exit::NO.because(format!(
                    "the command failed ({status}), so no envelope was written"
                )));
            }
            if self.hash()? != hash {
                return Err(Exit::NO.because(format!(
                    "{} changed while the command ran, so no envelope was written",
                    self.file.display()
                )));
            }
        }
        let text = canonical::to_line(&Envelope {
            artifact_sha256: hash,
            run_id: self.run_id,
            schema: self.schema,
            status: self.status,
        });
        let path = self
            .output
            .unwrap_or_else(|| self.file.with_added_extension("envelope.json"));
        let signature_path = signature_path(&path);
        match &signer {
            Some(signer) => {
                let signature = signer.sign(Namespace::Envelope, text.as_bytes())?;
                files::write_all(&[
                    (&path, text.as_bytes()),
                    (&signature_path, signature.as_bytes()),
                ])?;
            }
            None => {
                files::write(&path, text)?;
                files::if_there(std::fs::remove_file(&signature_path))
                    .doing("remove", &signature_path)?;
            }
        }
        let signed = match signer {
            Some(signer) => format!("signed by {}", signer.public()),
            None => "unsigned".into(),
        };
        say!(ui::GOOD, "wrote", "{} for {hash}, {signed}", path.display());
        Ok(Exit::YES)
    }
}
