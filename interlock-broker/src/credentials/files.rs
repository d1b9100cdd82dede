//! The files and sockets through which a secret would get in, besides those that a policy hides.

use std::collections::BTreeSet;
use std::env;
use std::ffi::OsString;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use interlock_agents::{Agent, Client};
use interlock_host::home::Home;
use interlock_host::paths::RealPath;
use interlock_host::settings::Settings;
use interlock_host::sys;

use super::plan::WITHHELD;

/// Where people set variables, git's URLs and registries' logins, from the home folder. Programs inside need the rest of each.
const START_UP_FILES: &str = ".profile .bash_profile .bash_login .bashrc .bash_aliases .zshenv .zprofile .zshrc .pam_environment \
    .config/fish/config.fish .config/fish/fish_variables .gitconfig .config/git/config .config/pip/pip.conf \
    .bunfig.toml .yarnrc.yml .m2/settings.xml .gradle/gradle.properties .config/uv/uv.toml .local/share/uv/credentials/credentials.toml";
/// Words in the path of a socket that signs, logs in or runs programs for whoever connects.
const CREDENTIAL_WORDS: [&str; 8] = [
    "ssh",
    "agent",
    "credential",
    "keyring",
    "1password",
    "docker",
    "podman",
    "tmux",
];

/// Those that exist as text and are not passed through, each with that text.
pub(super) fn start_up_files(settings: &Settings) -> Vec<(RealPath, String)> {
    let mut files = Vec::new();
    for path in START_UP_FILES
        .split_whitespace()
        .map(|name| settings.home.user.join(name))
    {
        if let Ok(bytes) = fs::read(&path) {
            files.push((
                RealPath::resolve(&path),
                String::from_utf8_lossy(&bytes).into_owned(),
            ));
        }
    }
    files.retain(|(file, _)| !is_among(file, &settings.pass_through));
    files
}

fn is_among(file: &RealPath, written: &[PathBuf]) -> bool {
    written
        .iter()
        .any(|path| RealPath::resolve_from_cwd(path).is_ok_and(|real| real == *file))
}

/// Each `name = value` or `name: value` whose value is one plain word.
pub(super) fn assignments(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.split(['\n', ',']).filter_map(|part| {
        let (before, after) = part.split_once(['=', ':'])?;
        let name = before.split_whitespace().next_back()?;
        let value = after.split_whitespace().next()?.trim_matches(['"', '\'']);
        let is_plain = !name.contains('$') && !value.contains(['$', '`', '~']);
        is_plain.then_some((name, value))
    })
}

/// Where each URL in a text has a password.
pub(super) fn passwords_in_urls(text: &str) -> impl Iterator<Item = Range<usize>> {
    text.match_indices("://").filter_map(|(at, mark)| {
        let start = at + mark.len();
        let authority = text[start..]
            .split(|c: char| c.is_whitespace() || "/\"'".contains(c))
            .next()?;
        let (login, _) = authority.rsplit_once('@')?;
        let (user, password) = login.split_once(':')?;
        (!password.is_empty() && !password.starts_with('$'))
            .then(|| start + user.len() + 1..start + login.len())
    })
}

/// The text with other values in place of these, and with no password in a URL.
pub(super) fn cleaned(text: &str, replacements: &[(&str, &str)]) -> String {
    let mut text = text.to_owned();
    for range in Vec::from_iter(passwords_in_urls(&text)).into_iter().rev() {
        text.replace_range(range, WITHHELD);
    }
    for (secret, other) in replacements {
        text = text.replace(secret, other);
    }
    text
}

/// Whether `gh` has logged in to github.com.
pub(super) fn has_gh_login(home: &Home) -> bool {
    let logins = fs::read_to_string(gh_logins(home));
    logins.is_ok_and(|text| text.lines().any(|line| line.trim_end() == "github.com:"))
}

fn gh_logins(home: &Home) -> PathBuf {
    let named = |variable| {
        env::var_os(variable)
            .filter(|dir| !dir.is_empty())
            .map(PathBuf::from)
    };
    let usual = || {
        named("XDG_CONFIG_HOME")
            .unwrap_or_else(|| home.user.join(".config"))
            .join("gh")
    };
    named("GH_CONFIG_DIR")
        .unwrap_or_else(usual)
        .join("hosts.yml")
}

/// The logins to hide: `gh`'s, and those of the agents that a command does not start. If it names no
/// agent, any may be started inside, so each keeps its own.
pub(crate) fn agents_logins(command: &[OsString], settings: &Settings) -> Vec<RealPath> {
    let started = Client::started_by(command);
    let mut files = vec![gh_logins(&settings.home)];
    for (_, client) in Agent::clients() {
        if !started.is_empty() && !started.iter().any(|own| own.program == client.program) {
            files.extend((client.login_file)(&settings.home));
        }
    }
    let real = files
        .iter()
        .filter(|file| file.is_file())
        .map(|file| RealPath::resolve(file));
    real.filter(|file| !is_among(file, &settings.pass_through))
        .collect()
}

/// The Unix sockets that programs outside listen on: all of them, or those that lend the user's credentials.
pub(crate) fn sockets_to_cover(are_all_covered: bool, settings: &Settings) -> Vec<RealPath> {
    // Only Linux has this table, and only Linux can confine.
    let table = fs::read("/proc/net/unix").unwrap_or_default();
    let table = String::from_utf8_lossy(&table);
    let mut paths: BTreeSet<_> = table
        .lines()
        .filter_map(|line| Some(&line[line.find(" /")? + 1..]))
        .collect();
    paths.retain(|path| {
        are_all_covered
            || CREDENTIAL_WORDS
                .iter()
                .any(|word| path.to_ascii_lowercase().contains(word))
    });
    let agent = env::var_os("SSH_AUTH_SOCK")
        .map(PathBuf::from)
        .filter(|path| path.is_absolute());
    let paths = paths.into_iter().map(Path::new).chain(agent.as_deref());
    let sockets = paths.filter(|path| {
        path.metadata()
            .is_ok_and(|found| sys::may_be_socket(&found))
    });
    sockets
        .map(RealPath::resolve)
        .filter(|socket| !is_among(socket, &settings.pass_through))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_start_up_file_loses_its_secrets_and_nothing_else() {
        let text = "export A=plum-Orchard\n[url \"https://me:p@ss@git.test/\"]\nB=https://me:$PW@a.test ssh://git@a.test:22/x http://a.test:80/@b";
        let expected = text
            .replace("plum-Orchard", "other")
            .replace("p@ss", WITHHELD);
        assert_eq!(cleaned(text, &[("plum-Orchard", "other")]), expected);
    }
}
