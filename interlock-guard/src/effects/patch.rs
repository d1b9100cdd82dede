//! The files that a patch touches.

use std::path::{Path, PathBuf};

use super::collector::Effects;
use super::destruction::Recursion;

/// Notes the effects of a patch in the `*** Begin Patch` format, and says whether it names any file.
pub(crate) fn agent_patch(effects: &mut Effects<'_>, dir: &Path, text: &str) -> bool {
    let mut updated = None;
    let mut is_patch = false;
    // The tool trims a header's line, so an indented one counts too.
    for (action, name) in text
        .lines()
        .filter_map(|line| line.trim().strip_prefix("*** ")?.split_once(':'))
    {
        let path = dir.join(name.trim());
        match action {
            "Add File" => effects.write(path),
            "Update File" => effects.write(updated.insert(path).clone()),
            "Delete File" => effects.delete(path, Recursion::Flat),
            "Move to" => match updated.take() {
                Some(from) => effects.rename(from, path),
                None => effects.write(path),
            },
            _ => continue,
        }
        is_patch = true;
    }
    is_patch
}

/// A unified diff, with this many leading names dropped from each path, or `None` for git's `a/` and `b/`.
pub(crate) fn unified_diff(
    effects: &mut Effects<'_>,
    dir: &Path,
    text: &str,
    strip: Option<usize>,
) {
    let locate = |header| file_in_header(dir, header, strip);
    let mut previous = "";
    for line in text.lines() {
        if let Some((old, new)) = previous.strip_prefix("--- ").zip(line.strip_prefix("+++ ")) {
            match (locate(old), locate(new)) {
                (_, Some(new)) => effects.write(new),
                (Some(old), None) => effects.delete(old, Recursion::Flat),
                (None, None) => {}
            }
        } else if let Some((from, to)) = previous
            .strip_prefix("rename from ")
            .zip(line.strip_prefix("rename to "))
        {
            effects.rename(
                dir.join(from.trim_matches('"')),
                dir.join(to.trim_matches('"')),
            );
        }
        previous = line;
    }
}

/// The file that a `---` or `+++` line names, or `None` for `/dev/null`.
fn file_in_header(dir: &Path, header: &str, strip: Option<usize>) -> Option<PathBuf> {
    let before_time = header.split('\t').next()?;
    let name = before_time.trim().trim_matches('"');
    if name == "/dev/null" {
        return None;
    }
    let has_git_prefix = name.starts_with("a/") || name.starts_with("b/");
    let strip = strip.unwrap_or(usize::from(has_git_prefix));
    let rest = name.splitn(strip.saturating_add(1), '/').last()?;
    Some(dir.join(rest))
}
