//! What the program says when it is given no command.

use anyhow::Result;
use interlock_host::places::Location;
use interlock_host::programs;
use interlock_host::settings::Flags;
use interlock_ir::text::{counted, list};
use interlock_ops::overview::{LayerSummary, Overview, OverviewError};

use super::shared::load_settings;
use crate::exit::Exit;
use crate::ui;

const MAX_RULES: usize = 12;

pub(super) fn run(json: bool) -> Result<Exit> {
    if programs::broker_socket().is_some() {
        return Err(Exit::NO.because(
            "the sandbox hides your settings and reviews; `interlock explain` lists the project's rules",
        ));
    }
    let settings = load_settings(Flags::default())?;
    let overview = Overview::of(&settings, &Location::here(&settings.home)?);
    if let Err(OverviewError::InForce(_)) = overview {
        note!("the hook denies every call here until this is mended");
    }
    let overview = overview?;
    if json {
        ui::json(&overview);
    } else {
        print(&overview);
    }
    Ok(Exit::YES)
}

fn print(overview: &Overview) {
    say!(
        ui::BOLD,
        "Rules",
        "for agents in {}",
        overview.root.display()
    );
    for layer in &overview.layers {
        print_layer(layer);
    }
    say!();
    say!(ui::BOLD, "Enforced by");
    match &overview.hooked_agents[..] {
        [] => say!(
            ui::WARN,
            "  hook   ",
            "not installed, so no agent's calls are checked"
        ),
        agents => say!(
            ui::GOOD,
            "  hook   ",
            "installed for {}",
            list(agents, "and")
        ),
    }
    match &overview.sandbox_problem {
        None => say!(
            ui::GOOD,
            "  sandbox",
            "ready, for commands that `interlock run` starts"
        ),
        Some(problem) => say!(ui::WARN, "  sandbox", "not available: {problem}"),
    }
    match overview.gate {
        Some(file) => say!(
            ui::GOOD,
            "  gate   ",
            "in {file}, once that is merged and a required check"
        ),
        None => say!(
            ui::WARN,
            "  gate   ",
            "no workflow found; `interlock init --ci github` writes one"
        ),
    }
    say!();
    let is_idle = overview.pending_reviews == 0 && overview.notices.is_empty();
    say!(
        ui::BOLD,
        "Waiting",
        "{}",
        if is_idle {
            "for you: nothing"
        } else {
            "for you"
        }
    );
    if overview.pending_reviews > 0 {
        say!("  {}", counted(overview.pending_reviews, "review"));
    }
    for notice in &overview.notices {
        say!("  {notice}");
    }
    say!();
    let next = &overview.next;
    say!(
        ui::BOLD,
        "Next:",
        "`{}` {}. `interlock --help` lists the commands.",
        next.command,
        next.purpose
    );
}

fn print_layer(layer: &LayerSummary) {
    say!("  the {} layer, `{}`", layer.owner, layer.policy);
    for rule in layer.rules.iter().take(MAX_RULES) {
        say!(ui::DIM, &format!("    {}:", rule.id), "{}", rule.text);
    }
    if layer.rules.len() > MAX_RULES {
        say!("    and {} more", layer.rules.len() - MAX_RULES);
    }
    if layer.default_rules > 0 {
        let rules = counted(layer.default_rules, "restriction");
        say!(
            "    {rules} of the default pack, against dangerous commands, lost work and leaked secrets"
        );
    }
    if layer.denies_the_rest {
        say!("    whatever no rule allows is denied");
    }
}
