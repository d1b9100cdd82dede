use std::path::PathBuf;

use anyhow::Result;
use interlock_broker::gate::{self, Finding, Question, Scope, Verdict};
use interlock_broker::git::Repo;
use interlock_broker::project;
use interlock_ir::text::{counted, inert};

use crate::diff_report;
use crate::exit::Exit;
use crate::ui::{self, markdown_code};

/// The most findings that text and markdown spell out. JSON has them all.
const MOST_SHOWN: usize = 200;

/// Judge a change by the policy of its base, for CI
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  interlock gate --base origin/main --regenerate")]
pub struct Args {
    /// The commit that the change is to merge into, whose policy decides
    #[arg(long, value_name = "REV")]
    base: String,
    /// The commit to judge
    #[arg(long, value_name = "REV", default_value = "HEAD")]
    head: String,
    /// Who is taken to have made the change
    #[arg(long, default_value = interlock_ir::AGENT)]
    actor: String,
    /// Run the base's generators, confined, on the head; nothing else runs code from the change
    #[arg(long)]
    regenerate: bool,
    /// Vouch that this person approved the head; an empty name vouches for nobody
    #[arg(long, value_name = "NAME")]
    approved_by: Option<String>,
    /// Split the work between two jobs: one judges only generated files, and one skips them
    #[arg(long, value_enum)]
    generated: Option<Generated>,
    /// The policy's file, from the repository's root [default: .interlock/policy.json]
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// How to write the report
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Generated {
    Only,
    Skip,
}

#[derive(Clone, Copy, Debug, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    Markdown,
    /// Annotations for GitHub Actions
    Github,
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let policy = project::normalize(&self.policy.clone().unwrap_or_else(|| project::policy_path("".as_ref())));
        let question = Question {
            base: &self.base,
            head: &self.head,
            actor: &self.actor,
            policy: &policy,
            regenerate: self.regenerate,
            approved_by: self.approved_by.as_deref().map(str::trim).filter(|name| !name.is_empty()),
            scope: match self.generated {
                None => Scope::All,
                Some(Generated::Only) => Scope::Generated,
                Some(Generated::Skip) => Scope::NotGenerated,
            },
        };
        let spinner = ui::spinner(if self.regenerate { "regenerating" } else { "judging the change" });
        let repo = Repo::discover(&project::current_dir()?)?;
        let mut verdict = gate::judge(&repo, &question)?;
        drop(spinner);
        // A misspelt path would let everything through.
        let is_unheard_of = self.policy.is_some() && verdict.policy_hash.is_none() && verdict.policy_change.is_none();
        if is_unheard_of && repo.revision(&self.head)?.bytes(&policy)?.is_none() {
            let (base, policy) = (&self.base, policy.display());
            return Err(
                Exit::UNREADABLE.because(format!("`{base}` has no {policy}; give its path from the repository's root"))
            );
        }
        verdict.findings.sort_by_key(|finding| finding.passed_by.is_some());
        match if self.json { Format::Json } else { self.format } {
            Format::Json => ui::json(&verdict),
            Format::Text => print(&verdict),
            Format::Markdown => ui::document(markdown(&verdict)),
            Format::Github => ui::document(annotations(&verdict)),
        }
        Ok(Exit::yes_if(verdict.passed))
    }
}

fn totals(verdict: &Verdict) -> String {
    let stopped = verdict.findings.iter().filter(|finding| finding.passed_by.is_none()).count();
    let mut text = format!(
        "{} changed, {} protected, {stopped} stopped",
        counted(verdict.changed, "path"),
        verdict.findings.len()
    );
    text.extend(verdict.approved_by.iter().map(|name| format!(", approved by {name}")));
    text.extend(verdict.policy_hash.is_none().then_some(", and the base has no policy in force"));
    text
}

fn why(finding: &Finding) -> String {
    finding.rule.as_ref().map_or_else(|| finding.reason.clone(), |rule| format!("rule `{rule}`: {}", finding.reason))
}

fn way(finding: &Finding) -> String {
    finding.passed_by.map_or_else(|| format!("to pass: {}", finding.remedy), |way| format!("passes: {way}"))
}

fn left_out(verdict: &Verdict) -> Option<String> {
    let more = verdict.findings.len().saturating_sub(MOST_SHOWN);
    (more > 0).then(|| format!("and {more} more, which --json lists"))
}

/// What to do about the change of policy, or nothing if that passes.
fn policy_remedy(verdict: &Verdict) -> &'static str {
    if verdict.is_stopped_by_policy_change() {
        "To pass, have someone with write access approve this commit."
    } else {
        ""
    }
}

fn label(passes: bool) -> &'static str {
    if passes { "PASS" } else { "FAIL" }
}

fn style(passes: bool) -> anstyle::Style {
    if passes { ui::GOOD } else { ui::BAD }
}

fn level(passes: bool) -> &'static str {
    if passes { "notice" } else { "error" }
}

fn print(verdict: &Verdict) {
    for finding in verdict.findings.iter().take(MOST_SHOWN) {
        let passes = finding.passed_by.is_some();
        say!(style(passes), label(passes), "{} ({}): {}", finding.path, finding.change, why(finding));
        say!("     {}", way(finding));
        finding.diff.iter().flat_map(|diff| diff.lines()).for_each(|line| say!("     | {line}"));
    }
    left_out(verdict).inspect(|more| say!("{more}"));
    if let Some(change) = &verdict.policy_change {
        let (passes, text) = (!verdict.is_stopped_by_policy_change(), change.summary());
        say!(style(passes), label(passes), "{}", format!("{text} {}", policy_remedy(verdict)).trim_end());
        change.diff().inspect(diff_report::print_aside);
    }
    say!(style(verdict.passed), &format!("RESULT: {}", label(verdict.passed)), " ({})", totals(verdict));
}

fn markdown(verdict: &Verdict) -> String {
    let cell = |text: &str| markdown_code(&text.replace('`', "\""));
    let mut text = format!("## Interlock gate: {}\n\n{}\n\n", label(verdict.passed), cell(&totals(verdict)));
    let shown = &verdict.findings[..verdict.findings.len().min(MOST_SHOWN)];
    if !shown.is_empty() {
        text += "| Result | Path | Change | Why | Way through |\n|---|---|---|---|---|\n";
    }
    for finding in shown {
        let result = label(finding.passed_by.is_some());
        text += &format!(
            "| {result} | {} | {} | {} | {} |\n",
            markdown_code(&finding.path),
            finding.change,
            cell(&why(finding)),
            cell(&way(finding))
        );
    }
    text.extend(left_out(verdict).map(|more| format!("\n…{more}.\n")));
    for (finding, diff) in shown.iter().filter_map(|finding| Some((finding, finding.diff.as_ref()?))) {
        // An indented block cannot be closed by anything in it.
        text += &format!("\n{}\n\n", markdown_code(&finding.path));
        text.extend(diff.lines().map(|line| format!("    {}\n", inert(line))));
    }
    if let Some(change) = &verdict.policy_change {
        let remedy = policy_remedy(verdict);
        text += &format!("\n{} {remedy}\n\n", cell(&change.summary()));
        text.extend(
            change
                .diff()
                .map(|diff| diff.map_or_else(|undecided| undecided.to_string(), |diff| diff_report::markdown(&diff))),
        );
    }
    text
}

fn annotations(verdict: &Verdict) -> String {
    let data = |text: &str| text.lines().map(|line| inert(line).replace('%', "%25")).collect::<Vec<_>>().join("%0A");
    let property = |text: &str| data(&inert(text)).replace(':', "%3A").replace(',', "%2C");
    let mut text = String::new();
    for finding in &verdict.findings {
        let level = level(finding.passed_by.is_some());
        let message = format!(
            "{}: {}\n{}\n{}",
            finding.change,
            why(finding),
            way(finding),
            finding.diff.as_deref().unwrap_or_default()
        );
        text += &format!("::{level} file={},title=Interlock::{}\n", property(&finding.path), data(&message));
    }
    if let Some(change) = &verdict.policy_change {
        let (level, remedy) = (level(!verdict.is_stopped_by_policy_change()), policy_remedy(verdict));
        let diff = change.diff().and_then(Result::ok);
        let examples = diff.iter().flat_map(|diff| &diff.changes).take(MOST_SHOWN);
        let examples: String = examples
            .map(|one| format!("\n{}: {}", one.change, inert(&interlock_engine::explain::changed_request(one))))
            .collect();
        text += &format!("::{level} title=Interlock::{}\n", data(&format!("{} {remedy}{examples}", change.summary())));
    }
    text + &format!("::notice title=Interlock gate::{}\n", data(&totals(verdict)))
}
