//! The messages that the sidecar adds to the broker's.

use interlock_broker::server::{AnswerError, EncodedReply, Extension, Server};
use interlock_broker::supervision::CommandForm;
use interlock_host::paths::RealPath;

use super::guard::Sidecar;
use super::pitot::{Controller, DEFAULT_CONTROLLER_ID};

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

    fn mask(&self, text: &str) -> String {
        interlock_guard::detect::mask_secrets(text)
    }
}
