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
pub struct Args {
    /// One detector
    name: Option<String>,
    /// Write the catalogue as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let unknown = |name: &str| {
            Exit::NO.because(format!(
                "unknown detector `{name}`; {}",
                suggest("detector", name, Hazard::names())
            ))
        };
        match self
            .name
            .map(|name| {
                Hazard::from_name(&name)
                    .map(catalogue::entry)
                    .ok_or_else(|| unknown(&name))
            })
            .transpose()?
        {
            Some(detector) if self.json => ui::json(&detector),
            Some(detector) => show(&detector),
            None if self.json => ui::json(&catalogue::all()),
            None => {
                let mut all = catalogue::all();
                all.sort_by_key(|detector| detector.category as u8);
                for group in all.chunk_by(|a, b| a.category == b.category) {
                    say!(ui::BOLD, &format!("{:?}", group[0].category));
                    group
                        .iter()
                        .for_each(|detector| say!("  {:<22}{}", detector.name, detector.about));
                }
            }
        }
        Ok(Exit::YES)
    }
}

fn show(detector: &Detector) {
    say!(ui::BOLD, &detector.name.uri(), "({:?})", detector.category);
    say!("{}", detector.about);
    detector.parameters.iter().for_each(|parameter| {
        say!(
            ui::DIM,
            "  parameter",
            "{} = {}: {}",
            parameter.name,
            json!(parameter.default),
            parameter.about
        )
    });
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
