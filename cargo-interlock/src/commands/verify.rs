use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use interlock_engine::diff::Diff;
use interlock_engine::vectors::{Report, Vector};
use interlock_host::{files, policy_file, project, trust};
use interlock_ir::regions::Undecided;
use interlock_ir::text::{counted, quoted_list};
use interlock_ir::{Policy, VERSION};
use serde_json::json;

use super::inputs::real_dir;
use crate::diff_report;
use crate::exit::Exit;
use crate::policy_crate::{self, Built, CargoArgs, Locking, PolicyCrate, REPEATABILITY_HELP};
use crate::proof::{self, Claim, Status};
use crate::scaffold::vendor::{self, State};
use crate::ui::{self, Format, FormatArgs, markdown_code};

const IS_VALID: &str = "The policy is valid";
const IS_THIS_DSL: &str = "The DSL is this version";
const IS_CURRENT: &str = "The committed IR is current";

/// Check that the committed IR is current and that its tests pass
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  cargo interlock verify --format markdown >> \"$GITHUB_STEP_SUMMARY\""
)]
pub(crate) struct Args {
    /// The project [default: the current directory]
    dir: Option<PathBuf>,
    /// Run and list only this program's self-checks, which need no project
    #[arg(long, conflicts_with = "dir")]
    proof_only: bool,
    /// Also prove that the project permits nothing that this policy forbids: a file, or builtin:NAME
    #[arg(long, value_name = "POLICY", conflicts_with = "proof_only")]
    within: Vec<PathBuf>,
    #[command(flatten)]
    format: FormatArgs,
    #[command(flatten)]
    cargo: CargoArgs,
}

#[derive(Default)]
struct Verification {
    claims: Vec<Claim>,
    /// The policies of `--within`.
    ceilings: Vec<Policy>,
    /// Each committed policy that is behind, with the one that its source gives.
    stale: Vec<(Policy, Policy)>,
}

impl Args {
    pub(crate) fn run(self) -> Result<Exit> {
        let mut verification = Verification::default();
        for path in &self.within {
            verification.ceilings.push(policy_file::load(path)?.policy);
        }
        if !self.proof_only {
            self.project(&mut verification)?;
        }
        let self_checks = proof::run();
        let all_hold = self_checks.iter().all(|claim| claim.status == Status::Pass);
        if all_hold && !self.proof_only && self.format.get() != Format::Json {
            let detail = format!(
                "all {}, which `verify --proof-only` lists",
                self_checks.len()
            );
            verification.claims.push(Claim::new(
                "Interlock passes its own self-checks",
                Ok(detail),
            ));
        } else {
            verification.claims.extend(self_checks);
        }
        let passed = verification
            .claims
            .iter()
            .all(|claim| claim.status != Status::Fail);
        verification.print(
            self.format.get(),
            if passed { Status::Pass } else { Status::Fail },
        );
        Ok(Exit::yes_if(passed))
    }

    fn project(&self, verification: &mut Verification) -> Result<()> {
        let start = real_dir(self.dir.as_deref())?;
        let crates = policy_crate::find(&start, &self.cargo)?;
        if crates.is_empty() {
            verification.without_crate(&ui::short(&project::find_source(&start)?));
        }
        for source in &crates {
            let copy = vendor::committed_state(&source.dir, &source.workspace)?;
            if let Some(State::Differs(file)) = &copy {
                // What an edited DSL emits proves nothing, so it is not built.
                let error = anyhow!(vendor::edit_help(file));
                verification
                    .claims
                    .push(Claim::new(IS_THIS_DSL, Err(error)));
                continue;
            }
            match source.build(&self.cargo, Locking::Locked) {
                Ok(built) => verification.of_crate(source, built, copy),
                Err(error) => verification
                    .claims
                    .push(Claim::new("The policy crate builds", Err(error))),
            }
        }
        Ok(())
    }
}

impl Verification {
    fn without_crate(&mut self, source: &Path) {
        let loaded = match policy_file::load(source) {
            Ok(loaded) => loaded,
            Err(error) => return self.claims.push(Claim::new(IS_VALID, Err(error.into()))),
        };
        self.claims.push(Claim::new(
            IS_VALID,
            Ok(format!("{} {}", loaded.policy.id(), loaded.policy.hash())),
        ));
        self.tests(super::test::beside(&loaded.policy, source));
        self.within_ceilings(&loaded.policy);
        self.signature(source, &loaded.policy);
        let path = source.with_file_name(project::POLICY);
        if path != source {
            let is_current = self.compare_ir(&path, loaded.policy);
            self.claims.push(Claim::new(
                IS_CURRENT,
                is_current.map_err(|error| anyhow!("{error}; run `interlock compile`")),
            ));
        } else if loaded.is_compiled {
            let detail = format!(
                "no source was found for {}; name its crate with --manifest-path",
                path.display()
            );
            self.claims.push(Claim {
                claim: IS_CURRENT,
                status: Status::Warn,
                detail,
            });
        }
    }

    fn of_crate(&mut self, source: &PolicyCrate, built: Built, copy: Option<State>) {
        let is_repeatable = source.is_repeatable(&built).and_then(|is_same| {
            anyhow::ensure!(
                is_same,
                "two runs of `{}` differ; {REPEATABILITY_HELP}",
                source.name
            );
            Ok(format!("{} twice", built.policy.id()))
        });
        self.claims.push(Claim::new(
            "The source compiles the same each time",
            is_repeatable,
        ));
        self.tests(super::test::run(
            &built.policy,
            &source.tests_path(),
            &built.emitted.tests,
        ));

        self.within_ceilings(&built.policy);
        self.signature(&source.policy_path(), &built.policy);
        let theirs = &built.emitted.version;
        let (status, detail) = match copy {
            Some(State::Earlier) => (
                Status::Warn,
                format!(
                    "version skew: the vendored DSL ({theirs}) is not this program's ({VERSION}); run `cargo interlock init --update`"
                ),
            ),
            _ if theirs != VERSION => (
                Status::Warn,
                format!("version skew: the crate has {theirs} and this program is {VERSION}"),
            ),
            _ => (Status::Pass, VERSION.into()),
        };
        self.claims.push(Claim {
            claim: IS_THIS_DSL,
            status,
            detail,
        });
        let is_current = self
            .compare(source, built)
            .map_err(|error| anyhow!("{error}; run `cargo interlock compile`"));
        self.claims.push(Claim::new(IS_CURRENT, is_current));
    }

    fn compare(&mut self, source: &PolicyCrate, built: Built) -> Result<String> {
        let hash = self.compare_ir(&ui::short(&source.policy_path()), built.policy)?;
        let path = ui::short(&source.tests_path());
        let tests = files::read_text(&path)?;
        let [old, new] = [&tests, &built.emitted.tests]
            .map(|text| files::parse_lines::<Vector<'_>>(&path, text));
        anyhow::ensure!(old? == new?, "{} is stale", path.display());
        Ok(hash)
    }

    fn compare_ir(&mut self, path: &Path, from_source: Policy) -> Result<String> {
        let committed = policy_file::load(path)?.policy;
        if committed.hash() != from_source.hash() {
            self.stale.push((committed, from_source));
            anyhow::bail!("{} is stale", path.display());
        }
        Ok(committed.hash().to_string())
    }

    /// Warns if the policy whose file is here has changed since it was signed.
    fn signature(&mut self, file: &Path, policy: &Policy) {
        let signed = file
            .parent()
            .and_then(Path::parent)
            .and_then(trust::signed_policy);
        if signed.is_some_and(|signed| signed.policy != *policy.hash()) {
            self.claims.push(Claim {
                claim: "The policy's signature",
                status: Status::Warn,
                detail: "the policy has changed since it was signed; run `interlock trust sign --key KEY`"
                    .into(),
            });
        }
    }

    fn within_ceilings(&mut self, policy: &Policy) {
        let ceilings = self.ceilings.iter();
        self.claims
            .extend(ceilings.map(|ceiling| crate::within::claim(ceiling, policy)));
    }

    fn tests(&mut self, report: Result<Report>) {
        let summary = report.and_then(|report| summarise(&report));
        self.claims
            .push(Claim::new("The policy's tests pass", summary));
    }

    fn print(&self, format: Format, result: Status) {
        let diffs: Vec<_> = self
            .stale
            .iter()
            .map(|(old, new)| diff_report::compare(old, new))
            .collect();
        match format {
            Format::Json => self.print_json(&diffs, result),
            Format::Markdown => self.print_markdown(&diffs, result),
            Format::Text => self.print_text(&diffs, result),
        }
    }

    fn print_json(&self, diffs: &[Result<Diff<'_>, Undecided>], result: Status) {
        // An undecided comparison lists no change. Its stale IR has failed a claim already.
        let changes: Vec<_> = diffs
            .iter()
            .flatten()
            .flat_map(|diff| &diff.changes)
            .collect();
        ui::json(
            &json!({"result": result, "version": VERSION, "claims": self.claims, "changes": changes}),
        );
    }

    fn print_markdown(&self, diffs: &[Result<Diff<'_>, Undecided>], result: Status) {
        let mut text = format!("## Interlock: {result}\n\n");
        text += "| Claim | Result | Evidence |\n|---|---|---|\n";
        for claim in &self.claims {
            let detail = markdown_code(&claim.detail);
            text += &format!("| {} | {} | {detail} |\n", claim.claim, claim.status);
        }
        for diff in diffs {
            text.push('\n');
            match diff {
                Ok(diff) => text += &diff_report::markdown(diff),
                Err(undecided) => text += &undecided.to_string(),
            }
        }
        ui::document(text);
    }

    fn print_text(&self, diffs: &[Result<Diff<'_>, Undecided>], result: Status) {
        for claim in &self.claims {
            let status = claim.status;
            say!(
                status.style(),
                status.name(),
                "{}: {}",
                claim.claim,
                claim.detail
            );
        }
        for diff in diffs {
            say!();
            say!("From the committed IR to its source:");
            diff_report::print_aside(diff);
        }
        say!();
        say!(
            result.style(),
            &format!("RESULT: {result}"),
            " (Interlock {VERSION})"
        );
    }
}

/// How many vectors passed, if there are some and all of them did.
fn summarise(report: &Report) -> Result<String> {
    anyhow::ensure!(
        !report.results.is_empty(),
        "there is no test vector; `interlock test` says how to add one"
    );
    let failed = report.results.iter().filter(|result| !result.passed);
    let names: Vec<_> = failed.map(|result| &result.name).collect();
    anyhow::ensure!(
        names.is_empty(),
        "{} failed; `interlock test` says why",
        quoted_list(names, "and")
    );
    Ok(counted(report.results.len(), "vector"))
}
