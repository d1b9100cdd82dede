//! A command that the broker runs on its own copy of a candidate, to make an envelope.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use interlock_ir::Requirement;

use crate::project::resolve;
use crate::sandbox::{Access, INSIDE, Job, Plan, Sandbox, Transcript};
use crate::{Error, Result, sys};

/// Programs that run the file named after them.
const INTERPRETERS: &[&str] = &[
    "sh", "bash", "dash", "zsh", "ksh", ".", "source", "python", "node", "deno", "bun", "tsx", "ruby", "perl", "php",
    "lua", "awk", "java",
];
const SCRIPT_ENDINGS: &[&str] =
    &["sh", "bash", "py", "js", "mjs", "cjs", "ts", "rb", "pl", "php", "lua", "awk", "jq", "jar", "mk"];
/// Programs that run what the folder that they start in tells them to.
const TASK_RUNNERS: &[&str] = &[
    "make", "just", "task", "npm", "npx", "pnpm", "yarn", "cargo", "go", "pytest", "tox", "nox", "uv", "poetry",
    "gradle", "mvn", "rake", "bundle", "composer", "dotnet",
];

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
        let parts = text.split_once('=').and_then(|(claim, command)| Some((claim.rsplit_once(':')?, command)));
        match parts {
            Some(((schema, status), command)) if ![schema, status, command.trim()].contains(&"") => {
                Ok(Self { schema: schema.into(), status: status.into(), command: command.into() })
            }
            _ => Err("write SCHEMA:STATUS=COMMAND"),
        }
    }
}

/// The folders on `PATH` that a confined command cannot add a program to.
fn trusted_path(plan: &Plan) -> OsString {
    let folders = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect::<Vec<_>>();
    let trusted = folders.into_iter().filter(|folder| folder.is_absolute() && !can_be_rewritten(plan, folder));
    std::env::join_paths(trusted).unwrap_or_default()
}

/// Whether a confined command can change a file, or any symlink on the way to it.
fn can_be_rewritten(plan: &Plan, path: &Path) -> bool {
    let links = path.ancestors().filter(|above| above.is_symlink()).map(|link| resolve(&link.with_file_name("")));
    links.chain([resolve(path)]).any(|place| plan.access(&place) == Access::Writable)
}

impl Verifier {
    /// What its envelope satisfies.
    pub fn requirement(&self) -> Requirement {
        Requirement::ReceiptStatus { receipt: self.schema.clone(), status: self.status.clone() }
    }

    /// Refuses a command that names a program which the agent could rewrite. It errs towards refusing.
    pub fn check_is_out_of_reach(&self, plan: &Plan) -> Result<()> {
        let (mut folder, home) = (plan.root.clone(), std::env::home_dir().unwrap_or_default());
        let command =
            self.command.replace("${HOME}", "~").replace("$HOME", "~").replace("${PWD}", ".").replace("$PWD", ".");
        for simple in command.split([';', '|', '&', '(', ')', '`', '\n']) {
            let words: Vec<_> =
                simple.split([' ', '\t', '"', '\'', '<', '=']).filter(|word| !word.is_empty()).collect();
            let mut is_program = true;
            for (at, word) in words.iter().enumerate() {
                let path = word.strip_prefix("~/").map_or_else(|| folder.join(word), |rest| home.join(rest));
                let name = word
                    .rsplit('/')
                    .next()
                    .unwrap_or(word)
                    .trim_end_matches(|c: char| c.is_ascii_digit() || c == '.' && *word != ".");
                let is_script = path.extension().is_some_and(|end| SCRIPT_ENDINGS.iter().any(|known| end == *known));
                let is_executable = path.metadata().is_ok_and(|found| found.is_file() && sys::is_executable(&found));
                let is_inline = at > 0 && matches!(words[at - 1], "-c" | "-e");
                let is_file_to_run =
                    is_program && !is_inline && !word.starts_with(['-', '$']) && (at > 0 || word.contains('/'));
                let mut suspects: Vec<PathBuf> =
                    which::which(word).into_iter().filter(|_| !word.contains('/')).collect();
                suspects.extend((is_script || is_executable || is_file_to_run).then(|| path.clone()));
                let moves = words.iter().any(|word| matches!(*word, "-C" | "-f" | "--manifest-path"));
                suspects.extend((TASK_RUNNERS.contains(&name) && !moves || *word == "-m").then(|| folder.clone()));
                if let Some(suspect) = suspects.iter().find(|suspect| can_be_rewritten(plan, suspect)) {
                    let help = "keep the check outside the work tree, or in a tree that the policy protects";
                    return Err(Error::Refused(format!(
                        "the verifier `{}` runs what the agent can rewrite in {}; {help}",
                        self.command,
                        suspect.display()
                    )));
                }
                if at == 1 && words[0] == "cd" {
                    folder = path;
                }
                let takes_file = INTERPRETERS.contains(&name)
                    || moves && matches!(*word, "-C" | "-f" | "--manifest-path") && TASK_RUNNERS.contains(&words[0]);
                is_program = takes_file || is_program && word.starts_with('-');
            }
        }
        Ok(())
    }

    /// Runs it, confined. The inner error is its rejection, for the agent to read.
    pub(super) fn run(&self, sandbox: &Sandbox, candidate: &Path, uri: &str) -> Result<Result<(), String>> {
        let transcript = Transcript::new(&sandbox.workspace)?;
        let inside = Path::new(INSIDE).join("candidate").join(candidate.file_name().unwrap_or_default());
        let mut job = Job::script(&self.command, &sandbox.plan.root, transcript.output()?);
        job.variables = vec![
            ("INTERLOCK_CANDIDATE", inside.clone().into()),
            ("INTERLOCK_RESOURCE", uri.into()),
            ("PATH", trusted_path(&sandbox.plan)),
            // Python would otherwise import from the work tree before its own library.
            ("PYTHONSAFEPATH", "1".into()),
        ];
        job.binds.push((candidate.into(), inside, false));
        Ok(match sandbox.run(job)? {
            0 => Ok(()),
            code => Err(format!(
                "the verifier for `{}:{}` exited with {code}{}",
                self.schema,
                self.status,
                transcript.ending()
            )),
        })
    }
}
