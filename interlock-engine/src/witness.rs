//! Readable examples for the analyses.

use interlock_ir::{Domain, uri};

/// A shortest example often names a bare folder or extension. This prefers `src/x` and `x.pem`
/// where `is_alike` says that they are in the same region.
pub(crate) fn readable(domain: Domain, example: String, is_alike: impl Fn(&str) -> bool) -> String {
    let name_start = example.rfind('/').map_or(0, |slash| slash + 1);
    let (dir, name) = example.split_at(name_start);
    let candidates = match domain {
        Domain::Process if !name.is_empty() => vec![format!("{example}/")],
        Domain::Process if uri::split(&example).1.is_empty() => vec![format!("{example}x/")],
        Domain::Branch if !example.starts_with(uri::BRANCH) || name.is_empty() => {
            vec![format!("{}x", uri::BRANCH), format!("{example}x")]
        }
        Domain::Process | Domain::Branch => Vec::new(),
        _ if name.is_empty() || name.starts_with('.') => vec![format!("{dir}x{name}")],
        _ => Vec::new(),
    };
    candidates
        .into_iter()
        .find(|candidate| is_alike(candidate))
        .unwrap_or(example)
}
