//! The files that a patch touches.

use std::path::Path;

use super::Effects;

/// Codex's format. Says whether the text names any file.
pub(crate) fn agent_patch(effects: &mut Effects<'_>, folder: &Path, text: &str) -> bool {
    let mut updated = None;
    let mut is_patch = false;
    // Codex trims a header's line, so an indented one counts too.
    for (action, name) in text
        .lines()
        .filter_map(|line| line.trim().strip_prefix("*** ")?.split_once(':'))
    {
        let path = folder.join(name.trim());
        match action {
            "Add File" => effects.write(path),
            "Update File" => effects.write(updated.insert(path).clone()),
            "Delete File" => effects.delete(path, false),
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
    folder: &Path,
    text: &str,
    strip: Option<usize>,
) {
    let locate = |header: &str| {
        let name = header
            .split('\t')
            .next()
            .unwrap_or(header)
            .trim()
            .trim_matches('"');
        let strip = strip.unwrap_or(usize::from(
            name.starts_with("a/") || name.starts_with("b/"),
        ));
        name.splitn(strip.saturating_add(1), '/')
            .last()
            .filter(|_| name != "/dev/null")
            .map(|name| folder.join(name))
    };
    let mut previous = "";
    for line in text.lines() {
        if let Some((old, new)) = previous.strip_prefix("--- ").zip(line.strip_prefix("+++ ")) {
            match (locate(old), locate(new)) {
                (_, Some(new)) => effects.write(new),
                (Some(old), None) => effects.delete(old, false),
                (None, None) => {}
            }
        } else if let Some((from, to)) = previous
            .strip_prefix("rename from ")
            .zip(line.strip_prefix("rename to "))
        {
            effects.rename(
                folder.join(from.trim_matches('"')),
                folder.join(to.trim_matches('"')),
            );
        }
        previous = line;
    }
}
