//! The messages that the sidecar adds to the broker's.

use interlock_broker::remotes::FindSecrets;
use interlock_broker::server::{AnswerError, EncodedReply, Extension, RunContext, Server};
use interlock_broker::supervision::CommandForm;
use interlock_guard::Site;
use interlock_guard::masking::scanner_inside;
use interlock_host::paths::RealPath;
use interlock_host::places::Location;

use super::guard::Sidecar;
use super::pitot::{Controller, DEFAULT_CONTROLLER_ID};
use super::sandbox::SandboxView;

impl Extension for Sidecar {
    fn answer(
        &self,
        server: &Server,
        kind: &str,
        message: &str,
    ) -> Result<Option<EncodedReply>, AnswerError> {
        let reply = match kind {
            "hook" => EncodedReply::new(&self.answer_hook(server, serde_json::from_str(message)?)),
            "control.requested" => {
                let controller = Controller::new(
                    server,
                    self,
                    DEFAULT_CONTROLLER_ID,
                    RealPath::current_dir()?,
                );
                EncodedReply::new(&controller.answer(message))
            }
            _ => return Ok(None),
        };
        Ok(Some(reply))
    }

    fn command_forms(&self, words: &[&str]) -> Vec<CommandForm> {
        let forms = interlock_guard::command_forms(words).into_iter();
        forms
            .map(|(uri, label)| CommandForm { uri, label })
            .collect()
    }

    fn secret_finder<'s>(
        &self,
        server: &'s Server,
        run: &'s RunContext,
    ) -> Result<FindSecrets<'s>, String> {
        let home = self.home();
        let site = Site::new(home, Location::new(home, run.sandbox.root().clone(), &[]));
        let passed = run
            .passed_variables
            .iter()
            .filter_map(|name| Some((name.clone(), std::env::var(name).ok()?)));
        let scanner = scanner_inside(
            &site,
            &server.in_force(),
            &run.actor,
            &SandboxView(run),
            passed.collect(),
        );
        let scanner = scanner.map_err(|error| error.to_string())?;
        Ok(Box::new(move |text| {
            scanner
                .find(text)
                .into_iter()
                .map(|secret| (secret.range, secret.kind.into()))
                .collect()
        }))
    }

    fn mask(&self, text: &str) -> String {
        interlock_guard::detect::mask_secrets(text)
    }
}
