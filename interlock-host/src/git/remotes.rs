//! A repository's remotes, and the settings with which git reaches them.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use gix_config::file::{Metadata, includes, init};
use gix_config::{File, path};

use super::config::{Environment, unreadable};
use super::error::GitError;
use super::repo::Repo;

/// The sections that say how a remote is reached.
const TRANSPORT_SECTIONS: [&str; 4] = ["credential", "http", "ssh", "url"];

/// One remote, as a config file has it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Remote {
    /// Its name.
    pub name: String,
    /// Its URLs. Git fetches from the first.
    pub urls: Vec<String>,
    /// The URLs that take their place for a push.
    pub push_urls: Vec<String>,
}

impl Remote {
    /// Its URLs of both kinds.
    pub fn all_urls(&self) -> impl Iterator<Item = &String> {
        self.urls.iter().chain(&self.push_urls)
    }
}

impl Repo {
    /// The web address of its `origin`, which is the same by SSH and by HTTPS, and holds no credential.
    pub fn origin(&self) -> Result<Option<String>, GitError> {
        let url = self.config_value(&[], "remote.origin.url")?;
        Ok(url.and_then(|url| web_address(&url)))
    }
}

/// It is `None` for a path.
fn web_address(remote: &str) -> Option<String> {
    let url = match remote.split_once(':')? {
        (_, rest) if rest.starts_with("//") => url::Url::parse(remote),
        (host, path) if !host.contains('/') => url::Url::parse(&format!("ssh://{host}/{path}")),
        _ => return None,
    };
    let url = url.ok()?;
    let path = url.path().trim_matches('/');
    let path = path.strip_suffix(".git").unwrap_or(path);
    Some(format!("https://{}/{path}", url.host_str()?.to_lowercase()))
}

/// The text of a repository's config file. Files that it includes are not read.
pub struct LocalConfig(File);

/// What a git in another folder lacks in order to reach a repository's remotes as git there would.
#[derive(Debug, Default)]
pub struct TransportSettings {
    /// Sections of a config file.
    pub sections: Vec<u8>,
    /// `core.sshCommand`, wherever it is set.
    pub ssh_command: Option<String>,
    /// Whether an `insteadOf` may apply.
    pub rewrites_urls: bool,
}

impl LocalConfig {
    /// Text that git could not read sets nothing.
    pub fn parse(text: &[u8]) -> Self {
        let read =
            File::from_bytes_no_includes(text, Metadata::default(), init::Options::default());
        Self(read.unwrap_or_default())
    }

    /// Every value of a key.
    pub fn values(&self, key: &str) -> Vec<String> {
        let values = self.0.strings(key).unwrap_or_default();
        values.iter().map(ToString::to_string).collect()
    }

    /// Its remotes, but for those that have a helper of their own.
    pub fn remotes(&self) -> Vec<Remote> {
        let mut remotes = self.all_remotes();
        remotes.retain(|remote| {
            self.values(&format!("remote.{}.vcs", remote.name))
                .is_empty()
        });
        remotes
    }

    /// Every URL of every remote.
    pub fn remote_urls(&self) -> Vec<String> {
        self.all_remotes()
            .iter()
            .flat_map(Remote::all_urls)
            .cloned()
            .collect()
    }

    fn all_remotes(&self) -> Vec<Remote> {
        let mut remotes: Vec<Remote> = Vec::new();
        for section in self.0.sections_by_name("remote").into_iter().flatten() {
            let Some(name) = section.header().subsection_name().map(ToString::to_string) else {
                continue;
            };
            let values = |key| self.values(&format!("remote.{name}.{key}"));
            if !remotes.iter().any(|known| known.name == name) {
                remotes.push(Remote {
                    urls: values("url"),
                    push_urls: values("pushurl"),
                    name,
                });
            }
        }
        remotes
    }

    /// Its own settings, after those that the user's files include for the repository in `git_dir`.
    pub fn transport_settings(&self, git_dir: &Path) -> Result<TransportSettings, GitError> {
        let mut files = Environment::default().files();
        files.retain(|(file, _)| file.is_file());
        let described = files
            .into_iter()
            .map(|(file, source)| Metadata::from(source).at(file));
        let read = File::from_paths_metadata(described, init::Options::default());
        let mut anywhere = read.map_err(unreadable)?.unwrap_or_default();
        let mut here = anywhere.clone();
        resolve_includes(&mut anywhere, Path::new("/"))?;
        resolve_includes(&mut here, git_dir)?;

        let is_read_anywhere = |file: &Metadata| {
            anywhere
                .sections()
                .any(|other| other.meta().path == file.path)
        };
        let included = here
            .sections()
            .filter(|section| !is_read_anywhere(section.meta()));
        let mut settings = TransportSettings::default();
        for section in included.chain(self.0.sections()) {
            let name = section.header().name().to_string();
            if TRANSPORT_SECTIONS.contains(&&*name.to_ascii_lowercase()) {
                settings.sections.extend_from_slice(&section.to_bstring());
                settings.sections.push(b'\n');
            }
        }
        let command = [&self.0, &here]
            .into_iter()
            .find_map(|file| file.string("core.sshCommand"));
        settings.ssh_command = command.map(|command| command.to_string());
        let has_rewrites = |file: &File| {
            file.sections_by_name("url")
                .is_some_and(|mut found| found.next().is_some())
        };
        settings.rewrites_urls = has_rewrites(&self.0)
            || has_rewrites(&here)
            || std::env::var_os("GIT_CONFIG_COUNT").is_some();
        Ok(settings)
    }
}

fn resolve_includes(config: &mut File, git_dir: &Path) -> Result<(), GitError> {
    let home = std::env::home_dir();
    let includes = includes::Options::follow(
        path::interpolate::Context {
            home_dir: home.as_deref(),
            ..Default::default()
        },
        includes::conditional::Context {
            git_dir: Some(git_dir),
            branch_name: None,
        },
    );
    let options = init::Options {
        includes,
        ..Default::default()
    };
    config.resolve_includes(options).map_err(unreadable)
}

/// The text that git has put in C's quotes, or has left as it is.
pub fn unquoted(text: &str) -> Option<String> {
    let (plain, _) = gix_quote::ansi_c::undo(text.into()).ok()?;
    Some(plain.to_string())
}

/// The variables that give git these settings, after those that this process has been given in that way.
pub fn numbered_settings(
    settings: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>,
) -> Vec<(String, OsString)> {
    let given = std::env::var("GIT_CONFIG_COUNT")
        .ok()
        .and_then(|count| count.parse().ok());
    let mut count = given.unwrap_or(0_usize);
    let mut variables = Vec::new();
    for (key, value) in settings {
        variables.push((format!("GIT_CONFIG_KEY_{count}"), key.as_ref().into()));
        variables.push((format!("GIT_CONFIG_VALUE_{count}"), value.as_ref().into()));
        count += 1;
    }
    variables.push(("GIT_CONFIG_COUNT".into(), count.to_string().into()));
    variables
}
