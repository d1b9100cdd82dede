use anyhow::Result;
use interlock_guard::detect::catalogue::{self, Detector, Example};
use interlock_ir::{Hazard, suggest};
use serde_json::json;

use crate::exit::Exit;
use crate::ui;

/// List the detectors, or show one with its parameters and examples
#[derive(Debug, clap::Args)]
#[command(
    after_help = "A rule names one as hazard://NAME.\n\nExample:\n  interlock detectors fetch-and-execute"
)]
pub(crate) struct Args {
    /// One detector
    name: Option<String>,
    /// Write the catalogue as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(crate) fn run(self) -> Result<Exit> {
        let Some(name) = self.name else {
            if self.json {
                ui::json(&catalogue::all());
            } else {
                list();
            }
            return Ok(Exit::YES);
        };
        let Some(hazard) = Hazard::from_name(&name) else {
            let help = suggest("detector", &name, Hazard::names());
            return Err(Exit::NO.because(format!("unknown detector `{name}`; {help}")));
        };
        let detector = catalogue::entry(hazard);
        if self.json {
            ui::json(&detector);
        } else {
            show(&detector);
        }
        Ok(Exit::YES)
    }
}

fn list() {
    let mut all = catalogue::all();
    all.sort_by_key(|detector| detector.category);
    for group in all.chunk_by(|a, b| a.category == b.category) {
        say!(ui::BOLD, &format!("{:?}", group[0].category));
        for detector in group {
            say!("  {:<22}{}", detector.name, detector.about);
        }
    }
}

fn show(detector: &Detector) {
    say!(ui::BOLD, &detector.name.uri(), "({:?})", detector.category);
    say!("{}", detector.about);
    for parameter in detector.parameters {
        let default = json!(parameter.default);
        say!(
            ui::DIM,
            "  parameter",
            "{} = {default}: {}",
            parameter.name,
            parameter.about
        );
    }
    if !detector.parameters.is_empty() {
        say!(ui::DIM, "  examples ", "with {}", detector.example_settings);
    }
    for (style, label, examples) in [
        (ui::BAD, "  fires on ", detector.fires),
        (ui::GOOD, "  passes   ", detector.passes),
    ] {
        for example in examples {
            match example {
                Example::Command(command) => say!(style, label, "$ {command}"),
                Example::Session(commands) => {
                    say!(style, label, "$ {}", commands.join("   then $ "))
                }
                Example::Result(text) => say!(style, label, "the result: {text}"),
            }
        }
    }
}
