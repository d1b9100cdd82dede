//! Puts the gateway into a sandbox, with the files and variables that lead programs to it.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::{env, fs};

use hyper_util::client::proxy::matcher::Matcher;
use interlock_host::files::{FileError, IoContext};
use interlock_host::paths::{AbsPath, RealPath};
use interlock_sandbox::{Access, Network, Sandbox};

use super::dns::{self, Names};
use super::gateway::{Relay, Shared};
use super::lending::Lender;
use crate::credentials::{Loan, proxy_variables};
use crate::supervision::Supervision;
use crate::users_programs::UsersPrograms;

const HOSTS_FILE: &str = "/etc/hosts";
const RESOLVER_FILE: &str = "/etc/resolv.conf";
/// Where Debian, Fedora, SUSE and Alpine keep their roots.
const SYSTEM_BUNDLES: [&str; 4] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
];
/// Programs that bring roots of their own obey these.
const BUNDLE_VARIABLES: [&str; 3] = ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"];
/// These outrank the others where they are set.
const OWN_BUNDLE_VARIABLES: [&str; 5] = [
    "CODEX_CA_CERTIFICATE",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "NIX_SSL_CERT_FILE",
    "PIP_CERT",
];

/// Does nothing for a sandbox that has no connection to carry.
pub(crate) fn install(
    sandbox: &mut Sandbox,
    supervision: &Arc<Supervision>,
    loans: Vec<Loan>,
    passed: &[AbsPath],
) -> Result<(), FileError> {
    let network = sandbox.confinement().network();
    let hosts = Vec::from_iter(
        loans
            .iter()
            .flat_map(|loan| &loan.hosts)
            .map(|lent| lent.host.clone()),
    );
    let mut names = Names::default();
    let on_host = fs::read_to_string(HOSTS_FILE).unwrap_or_default();
    match network {
        Network::Brokered => {
            replace(sandbox, HOSTS_FILE, own_names(&on_host));
            replace(sandbox, RESOLVER_FILE, "nameserver 127.0.0.1\n".into());
            for name in proxy_variables() {
                sandbox.equipment().unset(name);
            }
        }
        Network::Host if !hosts.is_empty() => {
            replace(sandbox, HOSTS_FILE, diverting(&on_host, &hosts, &mut names))
        }
        Network::Host | Network::Off => return Ok(()),
    }
    let mut lender = None;
    if !hosts.is_empty() {
        let programs = UsersPrograms::avoiding(sandbox.confinement().rules().writable_places());
        let made = lender.insert(Lender::new(loans, programs).doing("make", "a certificate")?);
        trust(sandbox, &made.authority.pem);
    }
    let shared = Shared {
        supervision: Arc::clone(supervision),
        names: Mutex::new(names),
        proxies: Matcher::from_env(),
        lender,
        restricts_hosts: supervision.restricts_hosts(),
        listening: Default::default(),
        turns: Mutex::default(),
    };
    sandbox.set_gateway(Arc::new(Relay {
        shared: shared.into(),
        network,
        passed: passed.into(),
        runtime: Mutex::default(),
        diversion: Mutex::default(),
    }));
    Ok(())
}

/// A resolver that finds no such file asks loopback, and knows no name of its own.
fn replace(sandbox: &mut Sandbox, file: &str, text: String) {
    if Path::new(file).is_file() {
        sandbox
            .equipment()
            .files
            .push((RealPath::resolve(Path::new(file)).into(), text.into()));
    }
}

/// Each line's address and names.
fn entries(hosts_file: &str) -> impl Iterator<Item = (&str, Vec<&str>)> {
    hosts_file.lines().filter_map(|line| {
        let mut words = line.split('#').next()?.split_whitespace();
        Some((words.next()?, words.collect()))
    })
}

/// The names by which programs find their own machine. Any other must get a made-up address.
fn own_names(on_host: &str) -> String {
    let mut text = String::from("127.0.0.1 localhost\n::1 localhost ip6-localhost ip6-loopback\n");
    let own = fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default();
    text += &format!("127.0.0.1 {}\n", own.trim());
    // A name that the user has blocked in this way stays blocked.
    for (address, names) in entries(on_host) {
        if address
            .parse::<IpAddr>()
            .is_ok_and(|address| address.is_unspecified())
        {
            text += &format!("{address} {}\n", names.join(" "));
        }
    }
    text
}

/// The host's file, with made-up addresses for these hosts.
fn diverting(on_host: &str, hosts: &[String], made_up: &mut Names) -> String {
    let mut text = String::new();
    let diverted = BTreeMap::from_iter(
        hosts
            .iter()
            .filter(|host| dns::is_host_name(host))
            .filter_map(|host| Some((host, made_up.address_of(host)?))),
    );
    for (host, address) in &diverted {
        text += &format!("{address} {host}\n");
    }
    for (address, mut names) in entries(on_host) {
        names.retain(|name| !diverted.contains_key(&name.to_ascii_lowercase()));
        if !names.is_empty() {
            text += &format!("{address} {}\n", names.join(" "));
        }
    }
    text
}

/// Adds a certificate to the system's bundle, and to each one that a variable names.
fn trust(sandbox: &mut Sandbox, certificate: &str) {
    let system = SYSTEM_BUNDLES
        .iter()
        .map(PathBuf::from)
        .find(|file| file.is_file());
    let mut bundles: BTreeMap<RealPath, Vec<&str>> = BTreeMap::new();
    bundles.extend(
        system
            .iter()
            .map(|file| (RealPath::resolve(file), Vec::new())),
    );
    let own = sandbox.confinement().own_dir();
    for variable in BUNDLE_VARIABLES.into_iter().chain(OWN_BUNDLE_VARIABLES) {
        // Python's requests would have read curl's variable, had its own stayed unset.
        let outranked =
            || env::var_os("CURL_CA_BUNDLE").filter(|_| variable == "REQUESTS_CA_BUNDLE");
        let named = env::var_os(variable)
            .or_else(outranked)
            .map(PathBuf::from)
            .filter(|file| file.is_absolute() && file.is_file());
        if named.is_some() || BUNDLE_VARIABLES.contains(&variable) {
            let file = named.or(system.clone()).unwrap_or_else(|| own.join("none"));
            bundles
                .entry(RealPath::resolve(&file))
                .or_default()
                .push(variable);
        }
    }
    let system = system.map(|file| RealPath::resolve(&file));
    for (number, (file, variables)) in bundles.into_iter().enumerate() {
        let confinement = sandbox.confinement();
        let is_readable =
            confinement.is_private(&file) || confinement.access(&file) != Access::Hidden;
        let known = fs::read_to_string(&file)
            .ok()
            .filter(|text| is_readable && !text.contains("PRIVATE KEY"));
        let inside = match Some(&file) == system.as_ref() {
            true => file.into(),
            false => own.join(format!("roots-{number}.pem")),
        };
        let equipment = sandbox.equipment();
        for variable in variables {
            equipment.set(variable, inside.as_os_str());
        }
        equipment.files.push((
            inside,
            format!("{}\n{certificate}", known.unwrap_or_default()).into(),
        ));
    }
}
