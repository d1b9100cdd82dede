//! Sorts the environment into what is withheld, what is lent and what goes in as it is.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use interlock_host::files::FileError;
use interlock_host::home::Home;
use interlock_host::paths::RealPath;
use interlock_host::secrets::names::{Role, role};
use interlock_host::settings::Settings;
use interlock_sandbox::Equipment;
use serde::Serialize;

use super::loan::{Borrower, BorrowerError, Loan, Source};
use super::{files, stand_in, usual_loans};

/// Gives the parts of a variable's value that are secret, from its name and its value.
pub type FindSecrets = fn(&str, &str) -> Vec<String>;

/// What takes a secret's place within a longer text.
pub(super) const WITHHELD: &str = "withheld";
/// A shorter value would also be found in places where it is no secret.
const MIN_SEARCHED_BYTES: usize = 8;
/// The shape of a token that `gh` gets when it logs in.
const GH_LOGIN_SHAPE: &str = "gho_xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx";

/// What becomes of each secret. It serialises without any value.
#[derive(Clone, Default, Serialize)]
pub struct Credentials {
    /// The variables that are left out, or lose a part.
    pub withheld: Vec<String>,
    /// The variables that hold a stand-in.
    pub lent: Vec<Loan>,
    /// The secret variables that the user lets through.
    pub passed: Vec<String>,
    /// The files that are shown without the secrets that they hold.
    pub cleaned: Vec<PathBuf>,
    /// Each withheld variable, with what is left of it.
    #[serde(skip)]
    remains: Vec<(OsString, Option<OsString>)>,
    #[serde(skip)]
    secrets: Vec<String>,
    /// The text of each of the cleaned files.
    #[serde(skip)]
    texts: Vec<(RealPath, String)>,
}

impl Credentials {
    /// For this process's environment. It changes nothing.
    pub fn plan(settings: &Settings, find: FindSecrets) -> Result<Self, BorrowerError> {
        let mut plan = Self::of_variables(env::vars_os().collect(), settings, find)?;
        let has_token = ["GH_TOKEN", "GITHUB_TOKEN"]
            .iter()
            .any(|name| env::var_os(name).is_some());
        if !has_token && files::has_gh_login(&settings.home) {
            let hosts = hosts_for("GH_TOKEN", settings, &|_| None)?.unwrap_or_default();
            plan.lent.push(Loan::new(
                "GH_TOKEN",
                hosts,
                Source::GhLogin(Default::default()),
            ));
        }
        for (file, text) in files::start_up_files(settings) {
            // A shell that is started inside would set a variable that this process never had.
            plan.secrets.extend(find("", &text));
            for (name, value) in files::assignments(&text) {
                plan.secrets
                    .extend(secrets_in(name, value, |_, _| Vec::new()));
            }
            if files::cleaned(&text, &plan.replacements()) != text {
                plan.cleaned.push(file.to_path_buf());
                plan.texts.push((file, text));
            }
        }
        Ok(plan)
    }

    fn of_variables(
        variables: BTreeMap<OsString, OsString>,
        settings: &Settings,
        find: FindSecrets,
    ) -> Result<Self, BorrowerError> {
        let others = |name: &str| {
            Some(
                variables
                    .get(&OsString::from(name))?
                    .to_str()
                    .filter(|value| !value.is_empty())?
                    .into(),
            )
        };
        let mut plan = Self::default();
        for (key, value) in variables.iter().filter(|(_, value)| !value.is_empty()) {
            let (name, value) = (key.to_string_lossy(), value.to_string_lossy());
            let hosts = hosts_for(&name, settings, &others)?;
            let secrets = secrets_in(&name, &value, find);
            if hosts.is_none() && secrets.is_empty() {
                continue;
            }
            if settings.pass_env.iter().any(|passed| *passed == name) {
                plan.passed.push(name.into());
            } else if let Some(hosts) = hosts {
                plan.lent
                    .push(Loan::new(&name, hosts, Source::Value(value.trim().into())));
            } else {
                plan.remains.push((
                    key.clone(),
                    remains_of(&name, &value, &secrets).map(OsString::from),
                ));
                plan.withheld.push(name.into());
                plan.secrets.extend(secrets);
            }
        }
        Ok(plan)
    }

    /// Whether any host is to get a real value.
    pub fn lends(&self) -> bool {
        self.lent.iter().any(|loan| !loan.hosts.is_empty())
    }

    /// Each value to look for in a file, with what takes its place.
    fn replacements(&self) -> Vec<(&str, &str)> {
        let mut pairs = Vec::new();
        for loan in &self.lent {
            if let Source::Value(value) = &loan.source {
                pairs.push((value.as_str(), loan.stand_in.as_str()));
            }
        }
        pairs.extend(
            self.secrets
                .iter()
                .map(|secret| (secret.as_str(), WITHHELD)),
        );
        pairs.retain(|(secret, _)| secret.len() >= MIN_SEARCHED_BYTES);
        pairs
    }

    /// Makes the stand-ins, and takes the secrets out of what a sandbox's jobs get.
    pub(crate) fn equip(
        mut self,
        equipment: &mut Equipment,
        home: &Home,
    ) -> Result<Vec<Loan>, FileError> {
        equipment.variables.append(&mut self.remains);
        if !self.lent.is_empty() {
            let salt = stand_in::salt(&home.work_dirs())?;
            for loan in &mut self.lent {
                let secret = match &loan.source {
                    Source::Value(value) => value,
                    Source::GhLogin(_) => GH_LOGIN_SHAPE,
                };
                loan.stand_in = stand_in::stand_in(secret, &salt);
                equipment.set(&loan.variable, &loan.stand_in);
            }
        }
        // `gh` does not start if it cannot read its list of logins.
        if files::has_gh_login(home) {
            equipment.set("GH_CONFIG_DIR", "/tmp/gh");
        }
        for (file, text) in &self.texts {
            equipment.files.push((
                file.to_path_buf(),
                files::cleaned(text, &self.replacements()).into(),
            ));
        }
        Ok(self.lent)
    }
}

/// The variables that send this process through a proxy.
pub(crate) fn proxy_variables() -> impl Iterator<Item = String> {
    let names = ["http_proxy", "https_proxy", "all_proxy"]
        .into_iter()
        .flat_map(|name| [name.into(), name.to_ascii_uppercase()]);
    names.filter(|name| env::var_os(name).is_some_and(|value| !value.is_empty()))
}

fn hosts_for(
    variable: &str,
    settings: &Settings,
    others: &dyn Fn(&str) -> Option<String>,
) -> Result<Option<Vec<Borrower>>, BorrowerError> {
    match settings.lend.get(variable) {
        Some(hosts) => hosts
            .iter()
            .map(|host| Borrower::parse(host))
            .collect::<Result<_, _>>()
            .map(Some),
        None => Ok(usual_loans::hosts_for(variable, others)),
    }
}

/// A name that says "secret" is believed, even of a value that is too short or too plain to mask.
fn secrets_in(name: &str, value: &str, find: FindSecrets) -> Vec<String> {
    let is_path = || Path::new(value).is_absolute() && Path::new(value).exists();
    let is_switch = ["0", "1", "true", "false", "yes", "no", "on", "off"]
        .iter()
        .any(|word| value.eq_ignore_ascii_case(word));
    let is_count = name.ends_with("TOKENS") && value.parse::<u32>().is_ok();
    if role(name) == Role::Secret && !is_switch && !is_count && !value.contains("://") && !is_path()
    {
        return vec![value.into()];
    }
    let mut secrets = find(name, value);
    // A proxy's password opens a way out, however plain it is.
    if name.to_ascii_lowercase().ends_with("_proxy") {
        secrets.extend(files::passwords_in_urls(value).map(|range| value[range].to_owned()));
    }
    secrets
}

/// A URL stays, or a program would go to a public registry in place of a private one. Git does not start
/// if one of its numbered settings is missing.
fn remains_of(name: &str, value: &str, secrets: &[String]) -> Option<String> {
    let parts = secrets.iter().filter(|secret| *secret != value);
    let rest = parts.fold(value.to_owned(), |text, secret| {
        text.replace(secret, WITHHELD)
    });
    if value.contains("://") && rest != value {
        return Some(rest);
    }
    name.starts_with("GIT_CONFIG_VALUE_").then(String::new)
}

#[cfg(all(test, unix))]
mod tests {
    use interlock_host::settings::Flags;

    use super::*;

    #[test]
    fn each_variable_is_withheld_lent_or_left_alone() {
        let file = r#"{"version":1,"pass_env":["SEEN_TOKEN"],"lend":{"NPM_TOKEN":["npm.test"],"OPENAI_API_KEY":[]}}"#;
        let settings = Settings::new(
            Home::at(Path::new("/h")).unwrap(),
            Flags::default(),
            serde_json::from_str(file).unwrap(),
        );
        let given = "EDITOR=vi DB_PASSWORD=abc SEEN_TOKEN=abcdefgh NPM_TOKEN=x GH_TOKEN=y OPENAI_API_KEY=z MAX_TOKENS=800 NO_AUTH=true \
            PIP_INDEX_URL=https://me:plum@pypi.test/simple https_proxy=http://me:pw@proxy.test EMPTY_TOKEN=";
        let variables = given
            .split_whitespace()
            .map(|pair| pair.split_once('=').unwrap());
        let find: FindSecrets =
            |_, value| Vec::from_iter(value.contains("plum").then(|| "plum".into()));
        let plan = Credentials::of_variables(
            variables
                .map(|(name, value)| (name.into(), value.into()))
                .collect(),
            &settings,
            find,
        )
        .unwrap();
        assert_eq!(plan.passed, ["SEEN_TOKEN"]);
        assert_eq!(
            plan.withheld,
            ["DB_PASSWORD", "PIP_INDEX_URL", "https_proxy"]
        );
        let remains = Vec::from_iter(
            plan.remains
                .iter()
                .map(|(_, rest)| rest.as_ref().and_then(|rest| rest.to_str())),
        );
        assert_eq!(
            remains,
            [
                None,
                Some("https://me:withheld@pypi.test/simple"),
                Some("http://me:withheld@proxy.test")
            ]
        );
        let lent = Vec::from_iter(plan.lent.iter().map(|loan| {
            (
                &*loan.variable,
                loan.hosts.first().map(|first| &*first.host),
            )
        }));
        assert_eq!(
            lent,
            [
                ("GH_TOKEN", Some("api.github.com")),
                ("NPM_TOKEN", Some("npm.test")),
                ("OPENAI_API_KEY", None)
            ]
        );
    }
}
