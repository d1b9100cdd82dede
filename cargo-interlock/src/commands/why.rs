use std::path::{Path, PathBuf};

use anyhow::Result;
use interlock_broker::places::Places;
use interlock_broker::project;
use interlock_engine::{Outcome, Request, decide, explain, monitors};
use interlock_ir::{Domain, Operations, suggest, uri};
use serde_json::json;

use crate::exit::Exit;
use crate::ui;

/// Say what the policy answers to one request, and why
#[derive(Debug, clap::Args)]
#[command(after_help = "Exits 0 only if the request is allowed.

Example:
  interlock why agent write src/lib.rs
  interlock why agent push main
  interlock why agent execute 'terraform destroy'")]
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
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let operations = Operations::from_word(&self.verb).ok_or_else(|| {
            Exit::USAGE.because(format!(
                "unknown verb `{}`; {}",
                self.verb,
                suggest("verb", &self.verb, Operations::all_verbs())
            ))
        })?;
        let policy = super::load_policy(self.policy)?.policy;
        let requests = operations.iter().map(|operation| {
            let uri = match operation.domain() {
                Domain::Path if uri::split(&self.target).0.is_empty() => path_uri(Path::new(&self.target))?,
                domain => uri::from_shorthand(domain, &self.target),
            };
            Ok(Request::new(self.actor.as_str(), operation, uri))
        });
        let requests: Vec<_> = requests.collect::<Result<_>>()?;
        // `modify` is four requests, and is only as permitted as the strictest.
        let decisions = requests.iter().map(|request| decide(&policy, request));
        let decision = decisions.max_by_key(|decision| decision.outcome).expect("a verb has an operation");
        let (near_misses, watching) = (explain::near_misses(&decision), monitors(&decision));

        if self.json {
            let mut answer = json!(decision);
            answer["request"] = json!(decision.request);
            answer["near_misses"] = json!(near_misses);
            answer["monitors"] = watching.iter().map(|rule| rule.id.as_str()).collect();
            ui::json(&answer);
            return Ok(Exit::yes_if(decision.outcome == Outcome::Allow));
        }
        let request = decision.request;
        say!(
            ui::style_of(decision.outcome),
            decision.outcome.name(),
            "{} {} {}",
            request.actor,
            request.operation,
            request.resource.uri
        );
        decision.rule.inspect(|rule| say!(ui::DIM, "  rule   ", "{}: {}", rule.id, explain::rule(rule)));
        say!(ui::DIM, "  reason ", "{}", decision.reason());
        decision
            .missing()
            .for_each(|needed| say!(ui::DIM, "  missing", "{} ({})", explain::requirement(needed), needed.kind()));
        super::explain::unknown_actor(&policy, &self.actor).inspect(|problem| say!(ui::WARN, "  note   ", "{problem}"));
        if !near_misses.is_empty() {
            say!();
            say!(ui::BOLD, "Near misses");
        }
        near_misses.iter().for_each(|miss| say!("  {}: {} ({})", miss.rule_id, miss.text, miss.why_not));
        Ok(Exit::yes_if(decision.outcome == Outcome::Allow))
    }
}

pub fn path_uri(path: &Path) -> Result<String> {
    let here = project::current_dir()?;
    let places = Places::of_this_user(vec![project::root(&here).into()]);
    let absolute = project::normalize(&places.expand_home(path).unwrap_or_else(|| here.join(path)));
    let is_folder = absolute.is_dir() || path.to_string_lossy().ends_with('/');
    Ok(places.names(&absolute, is_folder).swap_remove(0))
}
