//! How git would reach a URL.

use percent_encoding::percent_decode_str;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Location {
    Path(String),
    Ssh {
        /// The host, after its user if it has one.
        login: String,
        port: Option<u16>,
        path: String,
    },
    Http,
}

/// Git takes a name for a path unless it has a colon before its first slash.
pub(crate) fn local_path(url: &str) -> Option<String> {
    let start = url.split('/').next().unwrap_or_default();
    match url.strip_prefix("file://") {
        Some(path) => Some(percent_decode_str(path).decode_utf8_lossy().into()),
        None => (!start.contains(':')).then(|| url.into()),
    }
}

impl Location {
    /// It is `None` for a transport that needs no credentials or has a helper of its own.
    pub(super) fn of(url: &str) -> Option<Self> {
        if url.starts_with('-') {
            return None;
        }
        if let Some(path) = local_path(url) {
            return Some(Self::Path(path));
        }
        let (login, port, path) = match url.split_once("://") {
            Some(("http" | "https", _)) => return Some(Self::Http),
            Some(("ssh" | "git+ssh" | "ssh+git", rest)) => {
                let rest = percent_decode_str(rest).decode_utf8().ok()?;
                let (authority, path) = rest.split_at(rest.find('/')?);
                let (login, port) = interlock_ir::uri::split_port(authority);
                let path = path
                    .strip_prefix('/')
                    .filter(|path| path.starts_with('~'))
                    .unwrap_or(path);
                (
                    login.to_owned(),
                    port.map(str::parse).transpose().ok()?,
                    path.to_owned(),
                )
            }
            Some(_) => return None,
            None => {
                let (login, path) = url.split_once("]:").or_else(|| url.split_once(':'))?;
                (login.into(), None, path.into())
            }
        };
        let is_plain = !login.starts_with('-') && !path.starts_with(['-', ':']);
        is_plain.then(|| Self::Ssh {
            login: login.replace(['[', ']'], ""),
            port,
            path,
        })
    }
}

/// A URL that can be shown, and compared with one that has lost its password.
pub(super) fn without_login(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else {
        return url.into();
    };
    let authority = rest.split('/').next().unwrap_or(rest);
    format!(
        "{scheme}://{}",
        &rest[authority.rfind('@').map_or(0, |at| at + 1)..]
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_of_url_is_read_as_git_reads_it() {
        let ssh = |login: &str, port, path: &str| {
            Some(Location::Ssh {
                login: login.into(),
                port,
                path: path.into(),
            })
        };
        for (url, expected) in [
            ("../origin", Some(Location::Path("../origin".into()))),
            ("./a:b", Some(Location::Path("./a:b".into()))),
            ("file:///srv/a%20b", Some(Location::Path("/srv/a b".into()))),
            ("https://me:pw@git.test/r", Some(Location::Http)),
            ("git@git.test:o/r.git", ssh("git@git.test", None, "o/r.git")),
            ("git@[::1]:r", ssh("git@::1", None, "r")),
            (
                "ssh://git@git.test:2222/~me/r",
                ssh("git@git.test", Some(2222), "~me/r"),
            ),
            ("ssh://[::1]/srv/r", ssh("::1", None, "/srv/r")),
            ("ssh://-oProxyCommand=x/r", None),
            ("ext::sh -c x", None),
            ("git://git.test/r", None),
            ("--upload-pack=x", None),
        ] {
            assert_eq!(Location::of(url), expected, "{url}");
        }
        assert_eq!(
            without_login("https://me:p@w@git.test/a@b"),
            "https://git.test/a@b"
        );
    }
}
