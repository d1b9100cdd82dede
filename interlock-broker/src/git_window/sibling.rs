//! Where a new work tree may lie beside the run's own.

use std::path::{Path, PathBuf};

/// Programs look for folders of these names above a project, or in a prefix such as `/opt/x`.
const OBEYED: &[&str] = &[
    "__pycache__",
    "bin",
    "bower_components",
    "buildsrc",
    "cmake",
    "conf",
    "config",
    "etc",
    "gradle",
    "hooks",
    "include",
    "lib",
    "lib32",
    "lib64",
    "libexec",
    "node_modules",
    "plugins",
    "sbin",
    "share",
    "site-packages",
    "src",
    "vendor",
    "venv",
];

/// The start of a name that means nothing to any program.
pub(super) fn safe_prefix(root: &Path) -> String {
    format!(
        "{}-",
        root.file_name().unwrap_or_default().to_string_lossy()
    )
}

/// Whether a new folder lies beside `root`, under a name that the user's system will not obey.
pub(super) fn is_safe(path: &Path, root: &Path, home: &Path, search_path: &[PathBuf]) -> bool {
    let (Some(parent), Some(name)) = (
        path.parent(),
        path.file_name().and_then(|name| name.to_str()),
    ) else {
        return false;
    };
    let is_plain = |character: char| character.is_alphanumeric() || "-_.+@".contains(character);
    if Some(parent) != root.parent()
        || name.starts_with('.')
        || !name.chars().all(is_plain)
        || search_path.iter().any(|dir| dir.starts_with(path))
    {
        return false;
    }
    // In these, too many names have a meaning to list them.
    let is_crowded = home.starts_with(parent)
        || parent.iter().count() <= 2
        || parent
            .iter()
            .any(|name| name.as_encoded_bytes().starts_with(b"."));
    name.starts_with(&safe_prefix(root))
        || !is_crowded && !name.contains('.') && !OBEYED.contains(&&*name.to_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_a_program_could_obey_is_refused() {
        let search_path = [PathBuf::from("/home/dev/code/tools/bin")];
        for (root, path, expected) in [
            ("/home/dev/code/app", "/home/dev/code/fix-1", true),
            ("/home/dev/code/app", "/home/dev/code/app-v1.2", true),
            ("/home/dev/code/app", "/home/dev/code/node_modules", false),
            ("/home/dev/code/app", "/home/dev/code/.cargo", false),
            ("/home/dev/code/app", "/home/dev/code/go.work", false),
            ("/home/dev/code/app", "/home/dev/code/tools", false),
            ("/home/dev/code/app", "/home/dev/code/other/app-fix", false),
            ("/home/dev/app", "/home/dev/app-fix", true),
            ("/home/dev/app", "/home/dev/go", false),
            (
                "/home/dev/.config/app",
                "/home/dev/.config/autostart",
                false,
            ),
            ("/opt/app", "/opt/homebrew", false),
        ] {
            let found = is_safe(
                Path::new(path),
                Path::new(root),
                Path::new("/home/dev"),
                &search_path,
            );
            assert_eq!(found, expected, "{path}");
        }
    }
}
