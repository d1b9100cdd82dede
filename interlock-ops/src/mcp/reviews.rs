//! The review queue as a read-only MCP server, so that an agent can see whether to retry.

use std::path::PathBuf;
use std::time::Duration;

use interlock_store::reviews::{Queue, Review, Status};
use interlock_broker::{Error, Result};
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{Implementation, ServerCapabilities, ServerConfig};
use rmcp::{ServerHandler, ServiceExt, tool, tool_handler, tool_router};
use serde::Deserialize;
use serde_json::{Value, json};

const LONGEST_WAIT: u64 = 120;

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
    json!({"id": review.id, "status": review.status, "rule": review.question.rule, "tool": review.question.tool, "expires_at": review.expires_at, "note": review.note})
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
            tokio::time::Instant::now() + Duration::from_secs(wait_seconds.min(LONGEST_WAIT));
        loop {
            let review = Queue::open_if_there(&self.0)
                .and_then(|queue| queue.map(|queue| queue.get(&id)).transpose());
            let review = review
                .map_err(|error| error.to_string())?
                .ok_or_else(|| format!("there is no review `{id}`"))?;
            if review.status != Status::Pending || tokio::time::Instant::now() >= deadline {
                return Ok(shown(&review).to_string());
            }
            tokio::time::sleep(Duration::from_millis(250)).await;
        }
    }

    #[tool(
        description = "Lists the newest reviews, the pending ones first. Only a person can settle one.",
        annotations(read_only_hint = true)
    )]
    async fn list_reviews(&self) -> Result<String, String> {
        let all = Queue::open_if_there(&self.0)
            .and_then(|queue| queue.map(|queue| queue.list(None, 50)).transpose());
        Ok(all
            .map_err(|error| error.to_string())?
            .iter()
            .flatten()
            .map(shown)
            .collect::<Value>()
            .to_string())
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
pub fn serve(queue: PathBuf) -> Result<()> {
    let failed = |error: &dyn std::fmt::Display| {
        Error::Unavailable(format!("the MCP session failed: {error}"))
    };
    super::block_on(async {
        let session = Reviews(queue)
            .serve(rmcp::transport::stdio())
            .await
            .map_err(|error| failed(&error))?;
        session
            .waiting()
            .await
            .map(drop)
            .map_err(|error| failed(&error))
    })
}
