//! The review queue as a read-only MCP server, so that an agent can see whether to retry.

use std::path::PathBuf;
use std::time::Duration;

use interlock_store::reviews::{Queue, QueueError, Review, Status};
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{Implementation, ServerCapabilities, ServerConfig};
use rmcp::{ServerHandler, ServiceExt, tool, tool_handler, tool_router};
use serde::Deserialize;
use serde_json::{Value, json};

use super::runtime::block_on;

const MAX_WAIT_SECONDS: u64 = 120;
const MAX_LISTED: usize = 50;
const POLL_INTERVAL: Duration = Duration::from_millis(250);

/// The session with the client broke down.
#[derive(Debug, thiserror::Error)]
#[error("the MCP session failed: {0}")]
pub struct SessionError(Box<dyn std::error::Error + Send + Sync>);

impl SessionError {
    fn new(cause: impl std::error::Error + Send + Sync + 'static) -> Self {
        Self(Box::new(cause))
    }
}

#[derive(Clone)]
struct Reviews(PathBuf);

#[derive(Deserialize, schemars::JsonSchema)]
struct Asked {
    /// The id that the denial gave, such as r-1a2b3c4d.
    id: String,
    /// How many seconds to wait while it is pending, up to 120.
    #[serde(default)]
    wait_seconds: u64,
}

/// The queue holds other sessions' calls too, so their arguments are left out.
fn shown(review: &Review) -> Value {
    json!({"id": review.id, "status": review.status, "rule": review.question.rule, "tool": review.question.tool, "expires_at": review.expires_at, "note": review.note.as_deref().unwrap_or_default()})
}

#[tool_router]
impl Reviews {
    #[tool(
        description = "Says where a review stands. Once it is approved, make the identical call again.",
        annotations(read_only_hint = true)
    )]
    async fn review_status(
        &self,
        Parameters(Asked { id, wait_seconds }): Parameters<Asked>,
    ) -> Result<String, String> {
        let deadline =
            tokio::time::Instant::now() + Duration::from_secs(wait_seconds.min(MAX_WAIT_SECONDS));
        loop {
            let review = self
                .read(|queue| queue.get(&id))?
                .ok_or_else(|| format!("there is no review `{id}`"))?;
            if review.status != Status::Pending || tokio::time::Instant::now() >= deadline {
                return Ok(shown(&review).to_string());
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }

    #[tool(
        description = "Lists the newest reviews, the pending ones first. Only a person can settle one.",
        annotations(read_only_hint = true)
    )]
    async fn list_reviews(&self) -> Result<String, String> {
        // Without a queue there are no reviews.
        let all = self
            .read(|queue| queue.list(None, MAX_LISTED))?
            .unwrap_or_default();
        Ok(all.iter().map(shown).collect::<Value>().to_string())
    }
}

impl Reviews {
    /// Asks the queue, if there is one yet. An error is the text that the client is shown.
    fn read<T>(&self, ask: impl Fn(&Queue) -> Result<T, QueueError>) -> Result<Option<T>, String> {
        let queue = Queue::open_if_there(&self.0);
        let answer = queue.and_then(|queue| queue.as_ref().map(ask).transpose());
        answer.map_err(|error| error.to_string())
    }
}

#[tool_handler]
impl ServerHandler for Reviews {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build()).with_server_info(
            Implementation::new("interlock-reviews", interlock_ir::VERSION),
        )
    }
}

/// Serves the queue in this file on standard input and output, until the client leaves.
pub fn serve(queue: PathBuf) -> Result<(), SessionError> {
    let session = async {
        let started = Reviews(queue).serve(rmcp::transport::stdio()).await;
        started
            .map_err(SessionError::new)?
            .waiting()
            .await
            .map_err(SessionError::new)?;
        Ok(())
    };
    block_on(session).map_err(SessionError::new)?
}
