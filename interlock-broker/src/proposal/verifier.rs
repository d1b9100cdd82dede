//! A command that the broker runs on its own copy of a candidate, to make an envelope.

use std::path::Path;
use std::str::FromStr;

use interlock_ir::Requirement;

use super::Reach;
use super::footprint::Footprint;
use interlock_host::project::{normalize, resolve};
use interlock_sandbox::{Access, Bind, Job, Plan, Sandbox, Transcript, outermost};
use crate::{Error, Result};

/// Arguments that make a Python fail if it is too old to know `PYTHONSAFEPATH`.
const PYTHON_CHECK: &str = "-I -c 'import sys; sys.version_info >= (3, 11) or \
    sys.exit(\"before 3.11, Python imports from the work tree; give it -I\")'";

/// `SCHEMA:STATUS=COMMAND`
#[derive(Clone, Debug)]
pub struct Verifier {
    pub(super) schema: String,
    pub(super) status: String,
    command: String,
}

impl FromStr for Verifier {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts = text
            .split_once('=')
            .and_then(|(claim, command)| Some((claim.rsplit_once(':')?, command)));
        match parts {
            Some(((schema, status), command))
                if ![schema, status, command.trim()].contains(&"") =>
            {
                Ok(Self {
                    schema: schema.into(),
                    status: status.into(),
                    command: command.into(),
                })
            }
            _ => Err("write SCHEMA:STATUS=COMMAND"),
        }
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

    /// Refuses a command that names a program which the agent could rewrite. It errs towards refusing.
    pub fn check_is_out_of_reach(&self, reach: &Reach<'_>) -> Result<()> {
        let Footprint {
            code,
            programs,
            is_opaque,
            ..
        } = Footprint::of(&self.command, &reach.plan.root);
        let rewritable = code
            .iter()
            .chain(&programs)
            .find(|path| reach.can_rewrite(path));
        let why =
            match rewritable.or_else(|| code.iter().find(|path| reach.has_writable_link(path))) {
                Some(path) => format!("runs what the agent can rewrite in {}", path.display()),
                None if is_opaque => {
                    "works out what to run as it goes, so the agent might rewrite that".into()
                }
                None => return Ok(()),
            };
        let help = "keep the check outside the work tree, or in a tree that the policy protects, and name it in full";
        Err(Error::Refused(format!(
            "the verifier `{}` {why}; {help}",
            self.command
        )))
    }

    /// Whether publishing this path would change what it runs.
    pub(super) fn depends_on(&self, plan: &Plan, path: &Path) -> bool {
        let Footprint { code, programs, .. } = Footprint::of(&self.command, &plan.root);
        code.iter()
            .chain(&programs)
            .any(|own| path.starts_with(resolve(own)))
    }

    /// Runs it, confined. Unless it accepts the candidate, this gives its rejection, for the agent to read.
    pub(super) fn rejection(
        &self,
        sandbox: &Sandbox,
        reach: &Reach<'_>,
        candidate: &Path,
        uri: &str,
    ) -> Result<Option<String>> {
        let plan = &sandbox.plan;
        let Footprint {
            code,
            data,
            pythons,
            ..
        } = Footprint::of(&self.command, &plan.root);
        // Python imports from its script's folder, or the current one, before its own library.
        let (exposed, safe): (Vec<_>, Vec<_>) = pythons
            .into_iter()
            .partition(|(_, at)| reach.can_rewrite(at));
        let checks = exposed
            .iter()
            .map(|(python, _)| format!("'{python}' {PYTHON_CHECK} || exit\n"));
        let script: String = checks.chain([self.command.clone()]).collect();

        let transcript = Transcript::new(&sandbox.workspace)?;
        let inside = plan
            .own_folder()
            .join("candidate")
            .join(candidate.file_name().unwrap_or_default());
        let mut job = Job::script(&script, &plan.root, transcript.output()?);
        job.variables = vec![
            ("INTERLOCK_CANDIDATE", inside.clone().into()),
            ("INTERLOCK_RESOURCE", uri.into()),
            ("PATH", reach.trusted_path("PATH", None)),
            ("PYTHONSAFEPATH", "1".into()),
            (
                "PYTHONPATH",
                reach.trusted_path("PYTHONPATH", safe.into_iter().map(|(_, folder)| folder)),
            ),
        ];
        job.binds.push(Bind {
            source: candidate.into(),
            destination: inside,
            access: Access::ReadOnly,
        });
        // The temporary folders are private, so what it names in the host's has to be brought in.
        let mut named: Vec<_> = code
            .iter()
            .chain(&data)
            .flat_map(|path| [normalize(path), resolve(path)])
            .collect();
        named.retain(|path| plan.is_out_of_sight(path) && (path.is_file() || path.is_dir()));
        named.retain(|path| {
            plan.is_out_of_sight(&resolve(path)) && plan.beneath(path).next().is_none()
        });
        job.binds
            .extend(outermost(named).into_iter().map(Bind::in_place));
        let (code, Self { schema, status, .. }) = (sandbox.run(job)?, self);
        Ok((code != 0).then(|| {
            format!(
                "the verifier for `{schema}:{status}` exited with {code}{}",
                transcript.ending()
            )
        }))
    }
}
