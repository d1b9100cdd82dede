//! Other scanners. Each is credited with a secret if it reports anything at all in its file.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::support::process::Scratch;

pub struct Peer {
    pub program: &'static str,
    arguments: &'static [&'static str],
    flagged: fn(&Value) -> Option<Vec<&str>>,
}

pub const PEERS: [Peer; 2] = [
    Peer {
        program: "secretlint",
        arguments: &[
            "--secretlintrcJSON",
            r#"{"rules":[{"id":"@secretlint/secretlint-rule-preset-recommend"}]}"#,
            "--format=json",
            "--output=../report.json",
            "*",
        ],
        flagged: |report| {
            let mut paths = Vec::new();
            for file in report.as_array()? {
                if !file["messages"].as_array()?.is_empty() {
                    paths.push(file["filePath"].as_str()?);
                }
            }
            Some(paths)
        },
    },
    Peer {
        program: "detect-secrets",
        // Without `--no-verify` it would send what it finds to the vendors.
        arguments: &["--cores=1", "scan", "--all-files", "--no-verify"],
        flagged: |report| {
            Some(
                report["results"]
                    .as_object()?
                    .keys()
                    .map(String::as_str)
                    .collect(),
            )
        },
    },
];

impl Peer {
    /// The names of the files in which it finds something, or nothing if it is not installed.
    pub fn scan(&self, scratch: &Scratch) -> Result<Option<BTreeSet<String>>> {
        let output = match scratch.command(self.program).args(self.arguments).output() {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            output => output?,
        };
        let failed = || {
            format!(
                "{} gave no report: {}",
                self.program,
                String::from_utf8_lossy(&output.stderr)
            )
        };
        let report = if self.program == "secretlint" {
            std::fs::read(scratch.path("../report.json")).with_context(failed)?
        } else {
            output.stdout.clone()
        };
        let report: Value = serde_json::from_slice(&report).with_context(failed)?;
        let mut names = BTreeSet::new();
        for path in (self.flagged)(&report).with_context(failed)? {
            let name = Path::new(path).file_name().with_context(failed)?;
            names.insert(name.to_string_lossy().into_owned());
        }
        Ok(Some(names))
    }
}
