//! The review queue as a read-only MCP server.

pub fn serve(_: std::path::PathBuf) -> anyhow::Result<()> {
    anyhow::bail!("unwritten")
}
