use std::path::{Path, PathBuf};

use anyhow::Result;
use interlock_engine::vectors::Vector;
use interlock_engine::{Decision, Outcome, Request, decide, explain, monitors};
use interlock_host::home::Home;
use interlock_host::paths::{PathKind, RealPath};
use interlock_host::places::{Location, Places};
use interlock_host::settings::{Flags, Settings, UserPolicy};
use interlock_host::{organisation, project};
use interlock_ir::text::inert_json;
use interlock_ir::{AGENT, Domain, Operation, Operations, Uri, canonical, suggest, uri};
use interlock_ops::inquiry::{self, Inquiry};
use serde_json::json;

use super::inputs::{load_policy, unknown_actor};
use super::shared::load_settings;
use crate::exit::{self, Exit};
use crate::ui;

/// Say what the policy answers to one request, and why
#[derive(Debug, clap::Args)]
#[command(after_help = "Exits 0 only if the request is allowed.

Example:
  interlock why agent write src/lib.rs
  interlock why agent push main
  interlock why agent execute 'terraform destroy'
  interlock why agent read .env --as-test >> .interlock/tests.jsonl")]
pub(crate) struct Args {
    /// Who asks
    actor: String,
    /// A verb, such as read, write, modify, push or execute
    verb: String,
    /// A URI, or a path, branch, host or command
    #[arg(value_name = "PATH-OR-URI")]
    target: String,
    /// A policy file or builtin:NAME [default: the project's]
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Write the answer as JSON
    #[arg(long)]
    json: bool,
    /// Write the request and its answer as a line for tests.jsonl, and exit 0
    #[arg(long, conflicts_with = "json")]
    as_test: bool,
}

impl Args {
    pub(crate) fn run(self) -> Result<Exit> {
        let asked = self.asked()?;
        if asked[0].0 == Operation::Execute && joins_commands(&self.target) {
            return Err(Exit::USAGE.because(
                format!("`{}` is several commands; the hook judges each on its own, so ask about one at a time", interlock_ir::text::inert(&self.target)),
            ));
        }
        let requests: Vec<_> = asked
            .iter()
            .map(|(operation, uri)| Request::new(self.actor.as_str(), *operation, uri))
            .collect();
        let policy = load_policy(self.policy.clone())?.policy;
        // `modify` is four requests, and is only as permitted as the strictest.
        let decisions: Vec<_> = requests
            .iter()
            .map(|request| decide(&policy, request))
            .collect();
        let decision = decisions
            .iter()
            .max_by_key(|decision| decision.outcome)
            .expect("a verb has an operation");
        if self.as_test {
            for decision in &decisions {
                print_vector(decision);
            }
            return Ok(Exit::YES);
        }
        let near_misses = explain::near_misses(decision);
        if self.json {
            let mut answer = json!(decision);
            answer["request"] = json!(decision.request);
            answer["near_misses"] = json!(near_misses);
            answer["monitors"] = monitors(decision)
                .iter()
                .map(|rule| rule.id.as_str())
                .collect();
            ui::json(&answer);
        } else {
            print(decision);
            if self.policy.is_none() && self.actor == AGENT {
                compare_with_hook(&asked, decision.outcome);
            }
            if !near_misses.is_empty() {
                say!();
                say!(ui::BOLD, "Near misses");
            }
            for miss in &near_misses {
                say!("  {}: {} ({})", miss.rule_id, miss.text, miss.why_not);
            }
        }
        Ok(Exit::yes_if(decision.outcome == Outcome::Allow))
    }

    /// Each of the verb's operations, with the target's URI.
    fn asked(&self) -> Result<Vec<(Operation, Uri)>> {
        let operations = Operations::from_word(&self.verb).ok_or_else(|| {
            let help = suggest("verb", &self.verb, Operations::all_verbs());
            Exit::USAGE.because(format!("unknown verb `{}`; {help}", self.verb))
        })?;
        let mut asked = Vec::new();
        for operation in operations.iter() {
            let uri = match operation.domain() {
                Domain::Path if uri::split(&self.target).0.is_empty() => {
                    path_uri(Path::new(&self.target))?
                }
                domain => Uri::new(uri::from_shorthand(domain, &self.target)),
            };
            asked.push((operation, uri));
        }
        Ok(asked)
    }
}

fn print(decision: &Decision<'_, '_>) {
    let Request {
        actor,
        operation,
        resource,
        ..
    } = decision.request;
    say!(
        ui::style_of(decision.outcome),
        decision.outcome.name(),
        "{actor} {operation} {}",
        resource.uri
    );
    if let Some(rule) = decision.rule {
        say!(ui::DIM, "  rule   ", "{}: {}", rule.id, explain::rule(rule));
    }
    say!(ui::DIM, "  reason ", "{}", decision.reason());
    for needed in decision.missing() {
        say!(
            ui::DIM,
            "  missing",
            "{} ({})",
            explain::requirement(needed),
            needed.kind()
        );
    }
    if let Some(problem) = unknown_actor(decision.policy, actor) {
        say!(ui::WARN, "  note   ", "{problem}");
    }
}

fn print_vector(decision: &Decision<'_, '_>) {
    let Request {
        actor,
        operation,
        resource,
        ..
    } = decision.request;
    let vector = Vector {
        name: format!("{actor} {operation} {}", resource.uri).into(),
        request: decision.request.clone(),
        use_policy_hash: false,
        expect: decision.outcome,
        expect_rule_id: decision.rule_id().into(),
    };
    ui::document(&*inert_json(&canonical::to_line(&vector)));
}

/// Whether a line has a shell operator among its words. A lone `;` may be an argument of `find`.
fn joins_commands(line: &str) -> bool {
    line.split_whitespace().any(|word| {
        matches!(word, "&&" | "||" | "|") || word.ends_with(';') && !matches!(word, ";" | "\\;")
    })
}

/// The hook also goes by the user's own policy, their trust, pauses and git, and so may answer otherwise.
fn compare_with_hook(asked: &[(Operation, Uri)], outcome: Outcome) {
    // Publishing is the broker's to decide, and never comes before the hook.
    let mut asked = asked.to_vec();
    asked.retain(|(operation, _)| *operation != Operation::Publish);
    if asked.is_empty() || outcome == Outcome::Fault {
        return;
    }
    let Inquiry { violation, remarks } = match ask_hook(&asked) {
        Ok(Some(inquiry)) => inquiry,
        Ok(None) => return,
        Err(error) => {
            let why = exit::message(&error);
            say!(ui::WARN, "  hook   ", "The hook denies every call: {why}");
            return;
        }
    };
    let said = match violation {
        Some(violation) if violation.outcome != outcome => {
            format!("stops it. {}", violation.describe())
        }
        None if outcome != Outcome::Allow => "lets it pass.".into(),
        _ => return,
    };
    say!(ui::WARN, "  hook   ", "Here and now, the hook {said}");
    for remark in remarks {
        say!("          {remark}");
    }
}

/// The hook's answer, or `None` for a user who has not set Interlock up.
fn ask_hook(asked: &[(Operation, Uri)]) -> Result<Option<Inquiry>> {
    if Home::find().is_err() {
        return Ok(None);
    }
    let settings = load_settings(Flags::default())?;
    if !is_set_up(&settings) {
        return Ok(None);
    }
    let location = Location::here(&settings.home)?;
    Ok(Some(inquiry::ask(&settings, location, asked)?))
}

fn is_set_up(settings: &Settings) -> bool {
    !matches!(settings.policy, UserPolicy::Own)
        || settings.home.policy().symlink_metadata().is_ok()
        || organisation::may_have_policy()
        || settings.ledger.files_if_set_up().is_some()
}

/// The URI of a path that was written on the command line.
pub(crate) fn path_uri(written: &Path) -> Result<Uri> {
    let here = RealPath::current_dir()?;
    let repos = vec![project::root(&here)];
    let places = match Home::find() {
        Ok(home) => Places::new(repos, &home),
        // With no home folder, a path in the project still has its URI.
        Err(_) => Places {
            repos,
            ..Places::default()
        },
    };
    let path = here.locate(places.expand_home(written).as_deref().unwrap_or(written));
    let kind = if path.is_dir() || written.to_string_lossy().ends_with('/') {
        PathKind::Dir
    } else {
        PathKind::File
    };
    Ok(places.nearest_uri(&path, kind))
}
