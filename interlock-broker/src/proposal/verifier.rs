//! A command that the broker runs on its own copy of a candidate, to make an envelope.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use interlock_engine::Evidence;
use interlock_host::paths::RealPath;
use interlock_ir::{Hash, Policy, Requirement, Uri, canonical};
use interlock_sandbox::{Access, Confinement, Job, Sandbox, SandboxError, Transcript};

use super::footprint::{
    CANDIDATE_VARIABLE, Footprint, NotUnderstood, RESOURCE_VARIABLE, footprint,
};
use super::writable::WritablePaths;
use crate::publish::envelope::Envelope;

/// Arguments that make a Python fail if it is too old to know `PYTHONSAFEPATH`.
const PYTHON_CHECK: &str = "-I -c 'import sys; sys.version_info >= (3, 11) or \
    sys.exit(\"before 3.11, Python imports from the work tree; give it -I\")'";

/// A verifier that the agent might be able to steer.
#[derive(Debug, thiserror::Error)]
#[error(
    "the verifier `{command}` {flaw}; keep the check outside the work tree, or in a tree that the policy protects, and name it in full"
)]
pub struct VerifierError {
    /// Its command.
    pub command: String,
    /// What is wrong with it.
    pub flaw: VerifierFlaw,
}

impl VerifierError {
    /// Whether the inputs were read and the answer is no, as it always is.
    pub fn is_refusal(&self) -> bool {
        true
    }
}

/// Why a verifier cannot be relied on.
#[derive(Debug, thiserror::Error)]
pub enum VerifierFlaw {
    /// The agent can change this file or folder, or where its path leads.
    #[error("runs what the agent can rewrite in {}", .0.display())]
    Rewritable(PathBuf),
    /// The command would have to make this file itself, from nobody knows what.
    #[error("runs {}, which does not exist yet", .0.display())]
    MadeInside(PathBuf),
    /// Its words do not show what it runs.
    #[error(transparent)]
    NotUnderstood(#[from] NotUnderstood),
}

/// `SCHEMA:STATUS=COMMAND`
#[derive(Clone, Debug)]
pub struct Verifier {
    schema: String,
    status: String,
    command: String,
}

impl FromStr for Verifier {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if let Some((claim, command)) = text.split_once('=')
            && let Some((schema, status)) = claim.rsplit_once(':')
            && ![schema, status, command.trim()].contains(&"")
        {
            return Ok(Self {
                schema: schema.into(),
                status: status.into(),
                command: command.into(),
            });
        }
        Err("write SCHEMA:STATUS=COMMAND")
    }
}

impl Verifier {
    /// What its envelope satisfies.
    pub fn requirement(&self) -> Requirement {
        Requirement::ReceiptStatus {
            receipt: self.schema.clone(),
            status: self.status.clone(),
        }
    }

    pub(super) fn judge<'a>(
        &'a self,
        writable: &'a WritablePaths<'a>,
    ) -> Result<Judged<'a>, VerifierError> {
        let footprint = self.footprint(writable.root())?;
        for path in &footprint.code {
            if writable.can_rewrite(path) || writable.has_writable_link(path) {
                return Err(self.error(VerifierFlaw::Rewritable(path.clone())));
            }
            if writable.is_made_inside(path) {
                return Err(self.error(VerifierFlaw::MadeInside(path.clone())));
            }
        }
        Ok(Judged {
            verifier: self,
            writable,
            footprint,
        })
    }

    /// Whether publishing this path would change what it runs.
    pub(super) fn depends_on(&self, root: &RealPath, path: &Path) -> Result<bool, VerifierError> {
        let Footprint { code, programs, .. } = self.footprint(root)?;
        Ok(code
            .iter()
            .chain(&programs)
            .any(|own| path.starts_with(RealPath::resolve(own))))
    }

    /// The evidence of its envelope about these bytes.
    pub(super) fn evidence(&self, run_id: &str, candidate: Hash) -> [Evidence<'static>; 2] {
        let envelope = Envelope {
            artifact_sha256: candidate,
            run_id: run_id.into(),
            schema: self.schema.clone(),
            status: self.status.clone(),
        };
        let text = canonical::to_line(&envelope);
        envelope.evidence(text.as_bytes())
    }

    fn footprint(&self, root: &RealPath) -> Result<Footprint, VerifierError> {
        footprint(&self.command, root).map_err(|why| self.error(why.into()))
    }

    fn error(&self, flaw: VerifierFlaw) -> VerifierError {
        VerifierError {
            command: self.command.clone(),
            flaw,
        }
    }
}

/// Refuses any verifier that runs what the agent could rewrite, or that is not understood.
/// `policy` is the project's, whose generators the broker runs.
pub(crate) fn check_verifiers(
    verifiers: &[Verifier],
    confinement: &Confinement,
    policy: &Policy,
) -> Result<(), VerifierError> {
    let writable = WritablePaths::new(confinement, policy);
    for verifier in verifiers {
        // Programs are looked at only now. One that the agent adds later is in a folder that is
        // left off the verifier's `PATH`.
        for program in verifier.judge(&writable)?.footprint.programs {
            if writable.can_rewrite(&program) {
                return Err(verifier.error(VerifierFlaw::Rewritable(program)));
            }
        }
    }
    Ok(())
}

/// A verifier that has been found out of the agent's reach. Only such a one can be run.
pub(super) struct Judged<'a> {
    verifier: &'a Verifier,
    writable: &'a WritablePaths<'a>,
    footprint: Footprint,
}

/// What a verifier made of a candidate.
pub(super) enum Inspection {
    Accepted,
    /// With what to tell the agent.
    Rejected(String),
}

impl Judged<'_> {
    /// Runs it on a candidate, confined.
    pub(super) fn inspect(
        self,
        sandbox: &Sandbox,
        candidate: &Path,
        uri: &Uri,
    ) -> Result<Inspection, SandboxError> {
        let Self {
            verifier,
            writable,
            footprint,
        } = self;
        // Python imports from its script's folder, or the current one, before its own library.
        // `PYTHONSAFEPATH` stops that, and `PYTHONPATH` gives back the folders that are safe.
        let mut script = String::new();
        let mut import_dirs = Vec::new();
        for (python, dir) in footprint.pythons {
            if writable.can_rewrite(&dir) {
                let python = python.replace('\'', r"'\''");
                script += &format!("'{python}' {PYTHON_CHECK} || exit\n");
            } else {
                import_dirs.push(dir);
            }
        }
        script += &verifier.command;

        let transcript = Transcript::new(sandbox.work_dir())?;
        let mut job = Job::script(&script, sandbox.root(), &transcript)?;
        let name = candidate
            .file_name()
            .expect("the copy has its target's name");
        let inside = sandbox.confinement().own_dir().join("candidate").join(name);
        job.supply(candidate, &inside, Access::ReadOnly);
        job.set_variable(CANDIDATE_VARIABLE, inside);
        job.set_variable(RESOURCE_VARIABLE, uri.as_str());
        job.set_variable("PATH", writable.trusted_search_path("PATH", Vec::new()));
        job.set_variable("PYTHONSAFEPATH", "1");
        job.set_variable(
            "PYTHONPATH",
            writable.trusted_search_path("PYTHONPATH", import_dirs),
        );
        // The temporary folders are private, so what it names in the host's has to be brought in.
        // The agent must not choose what that is by making a symlink.
        for path in footprint.code.iter().chain(&footprint.data) {
            if !writable.can_redirect(path) {
                job.reveal(path);
            }
        }
        let code = sandbox.run(job)?;
        if code == 0 {
            return Ok(Inspection::Accepted);
        }
        let Verifier { schema, status, .. } = verifier;
        let output = transcript.ending();
        Ok(Inspection::Rejected(format!(
            "the verifier for `{schema}:{status}` exited with {code}{output}"
        )))
    }
}
