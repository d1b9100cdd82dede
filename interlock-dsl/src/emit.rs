//! The end of a policy crate's `main`: validate, and hand the IR over.

use std::io::Write;
use std::process::ExitCode;
use std::{env, fmt, fs, io};

use interlock_engine::draft::{Checked, EMIT_VARIABLE, Emitted};
use interlock_ir::{Diagnostic, canonical};

use crate::Policy;

/// A finding of the validator, with the place in the source that caused it.
#[derive(Clone, Debug)]
pub struct Problem {
    /// The finding.
    pub diagnostic: Diagnostic,
    /// `file:line:column`
    pub site: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Diagnostic {
            code,
            message,
            help,
            ..
        } = &self.diagnostic;
        write!(
            f,
            "{}[{code}]: {message}\n  --> {}\n   = help: {help}",
            code.severity(),
            self.site
        )
    }
}

impl Policy {
    /// Validates the policy and proves its `never` lines.
    pub fn check(&self) -> Result<Checked, Vec<Problem>> {
        self.draft.check().map_err(|found| {
            found
                .into_iter()
                .map(|diagnostic| self.locate(diagnostic))
                .collect()
        })
    }

    fn locate(&self, diagnostic: Diagnostic) -> Problem {
        let item: Vec<_> = diagnostic.pointer.split('/').take(3).collect();
        let site = self
            .sites
            .get(&item.join("/"))
            .unwrap_or(&self.sites[""])
            .clone();
        Problem { diagnostic, site }
    }

    /// Hands the IR to `cargo interlock`, or prints it under `cargo run`. Return this from `main`.
    #[must_use = "return this from `main`"]
    pub fn emit(&self) -> ExitCode {
        let checked = match self.check() {
            Ok(checked) => checked,
            Err(problems) => {
                for problem in problems {
                    eprintln!("{problem}\n");
                }
                return ExitCode::FAILURE;
            }
        };
        if let Err(error) = self.write(checked) {
            eprintln!("error: cannot write the policy: {error}");
            return ExitCode::FAILURE;
        }
        ExitCode::SUCCESS
    }

    fn write(
        &self,
        Checked {
            policy,
            vectors,
            warnings,
        }: Checked,
    ) -> io::Result<()> {
        let emitted = Emitted {
            version: interlock_ir::VERSION.into(),
            policy: policy.canonical(),
            tests: vectors.iter().map(canonical::to_line).collect(),
            warnings: warnings
                .into_iter()
                .map(|warning| self.locate(warning).to_string())
                .collect(),
        };
        if let Some(path) = env::var_os(EMIT_VARIABLE) {
            return fs::write(path, canonical::to_line(&emitted));
        }
        for warning in &emitted.warnings {
            eprintln!("{warning}\n");
        }
        io::stdout().write_all(emitted.policy.as_bytes())
    }
}
