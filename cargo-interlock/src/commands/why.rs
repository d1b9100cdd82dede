use std::path::{Path, PathBuf};

use anyhow::Result;
use interlock_host::home::Home;
use interlock_host::places::Places;
use interlock_host::project;
use interlock_engine::vectors::Vector;
use interlock_engine::{Decision, Outcome, Request, decide, explain, monitors};
use interlock_ops::inquiry;
use interlock_ir::text::inert_json;
use interlock_ir::{AGENT, Domain, Operation, Operations, canonical, suggest, uri};
use serde_json::json;

use crate::exit::Exit;
use crate::ui;

/// Say what the policy answers to one request, and why
#[derive(Debug, clap::Args)]
#[command(after_help = "Exits 0 only if the request is allowed.

Example:
  interlock why agent write src/lib.rs
  interlock why agent push main
  interlock why agent execute 'terraform destroy'
  interlock why agent read .env --as-test >> .interlock/tests.jsonl")]
pub struct Args {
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
    pub fn run(self) -> Result<Exit> {
        let requests = self.requests()?;
        let policy = super::load_policy(self.policy.clone())?.policy;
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
            decisions.iter().for_each(print_vector);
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
                compare_with_hook(&requests, decision.outcome);
            }
            if !near_misses.is_empty() {
                say!();
                say!(ui::BOLD, "Near misses");
            }
            near_misses
                .iter()
                .for_each(|miss| say!("  {}: {} ({})", miss.rule_id, miss.text, miss.why_not));
        }
        Ok(Exit::yes_if(decision.outcome == Outcome::Allow))
    }

    fn requests(&self) -> Result<Vec<Request<'_>>> {
        let operations = Operations::from_word(&self.verb).ok_or_else(|| {
            let help = suggest("verb", &self.verb, Operations::all_verbs());
            Exit::USAGE.because(format!("unknown verb `{}`; {help}", self.verb))
        })?;
        let requests = operations.iter().map(|operation| {
            let uri = match operation.domain() {
                Domain::Path if uri::split(&self.target).0.is_empty() => {
                    path_uri(Path::new(&self.target))?
                }
                domain => uri::from_shorthand(domain, &self.target),
            };
            Ok(Request::new(self.actor.as_str(), operation, uri))
        });
        requests.collect()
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
    decision
        .rule
        .inspect(|rule| say!(ui::DIM, "  rule   ", "{}: {}", rule.id, explain::rule(rule)));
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
    super::explain::unknown_actor(decision.policy, actor)
        .inspect(|problem| say!(ui::WARN, "  note   ", "{problem}"));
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

/// The hook also goes by the user's own policy, their trust, pauses and git, and so may answer otherwise.
fn compare_with_hook(requests: &[Request<'_>], outcome: Outcome) {
    let Some(home) = Home::find()
        .ok()
        .filter(|home| home.policy().exists() && outcome != Outcome::Fault)
    else {
        return;
    };
    let asked: Vec<_> = requests
        .iter()
        .filter_map(|request| {
            Some((
                Operation::from_name(&request.operation)?,
                &*request.resource.uri,
            ))
        })
        .filter(|(operation, _)| *operation != Operation::Publish)
        .collect();
    match project::current_dir().and_then(|here| inquiry::ask(&home, &here, &asked)) {
        Ok(answer)
            if asked.is_empty()
                || answer
                    .stop
                    .as_ref()
                    .map_or(Outcome::Allow, |stop| stop.outcome)
                    == outcome => {}
        Ok(answer) => {
            let said = answer.stop.map_or("lets it pass.".into(), |stop| {
                format!("stops it. {}", stop.describe())
            });
            say!(ui::WARN, "  hook   ", "Here and now, the hook {said}");
            answer
                .remarks
                .iter()
                .for_each(|remark| say!("          {remark}"));
        }
        Err(error) => say!(ui::WARN, "  hook   ", "The hook denies every call: {error}"),
    }
}

pub fn path_uri(path: &Path) -> Result<String> {
    let here = project::current_dir()?;
    let places = Places::of_this_user(vec![project::root(&here).into()]);
    let absolute = project::normalize(&places.expand_home(path).unwrap_or_else(|| here.join(path)));
    let is_folder = absolute.is_dir() || path.to_string_lossy().ends_with('/');
    Ok(places.names(&absolute, is_folder).swap_remove(0))
}
