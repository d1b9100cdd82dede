//! The verdict on one connection.

#![cfg_attr(
    not(target_os = "linux"),
    allow(dead_code, reason = "no connection is carried on this system")
)]

use std::collections::BTreeSet;
use std::fmt;

use interlock_host::in_force::InForce;
use interlock_ir::{Operation, Rule, Uri, View, uri};

use super::approvals::Claimant;
use super::held::{Answer, HeldPolicies};
use super::obstacle::{Ask, BUILT_IN, Obstacle};
use super::shared::{Supervision, Unsettled};
use super::subject::{Need, Scope};

/// The names by which a rule can mean the host's own ports.
const OWN_NAMES: [&str; 3] = ["localhost", "127.0.0.1", "[::1]"];

/// Where a connection goes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Endpoint {
    /// A name or an address, as a URI spells it.
    pub host: String,
    pub port: u16,
}

impl Endpoint {
    fn uri(&self) -> Uri {
        Uri::port(&self.host, self.port)
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

/// How near to this machine a name may lead. The more a rule spells out, the nearer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reach {
    Public,
    Private,
    Loopback,
}

/// The policies' leave to connect.
#[derive(Clone, Debug)]
pub(crate) struct Admission {
    pub reach: Reach,
    rule: Option<String>,
    review: Option<String>,
}

/// The rules about hosts.
pub(crate) struct HostRules {
    policies: HeldPolicies,
    is_monitored: bool,
}

impl HostRules {
    pub(crate) fn new(in_force: &InForce, actor: &str) -> Self {
        let mut rules = in_force
            .layers_for(actor)
            .flat_map(|layer| layer.unpaused.rules());
        Self {
            policies: HeldPolicies::new(in_force, actor, Operation::Connect.into()),
            is_monitored: rules.any(|rule| {
                rule.actor == actor
                    && rule.monitor
                    && !rule.hook_only
                    && rule.operations.contains(Operation::Connect)
            }),
        }
    }

    /// Whether any host is denied or asked about.
    pub(crate) fn restrict(&self) -> bool {
        !self.policies.is_empty()
    }

    /// Whether each connection must be seen, in order to stop it or to record it.
    pub(crate) fn need_a_broker(&self) -> bool {
        self.restrict() || self.is_monitored
    }

    fn answers(&self, to: &Endpoint) -> Vec<Answer<'_>> {
        let ask = || Ask {
            need: Need::Scope(Scope::Host(to.host.clone())),
            details: vec![format!("Connections to {}, until this run ends", to.host)],
        };
        self.policies.answers(
            Operation::Connect,
            &to.uri(),
            &format!("connecting to {to}"),
            &ask,
        )
    }

    /// The host's own ports that a command may reach, at once or on approval, of those that a rule names and those in use.
    fn own_ports(&self, in_use: &dyn Fn() -> BTreeSet<u16>) -> Vec<Endpoint> {
        let named = self
            .policies
            .allowing(Operation::Connect)
            .flat_map(spellings);
        let named = Vec::from_iter(
            named
                .filter(|(host, _)| OWN_NAMES.contains(&&**host))
                .map(|(_, port)| port),
        );
        let mut ports = BTreeSet::from_iter(named.iter().flatten().copied());
        if !self.restrict() || named.contains(&None) {
            ports.extend(in_use());
        }
        let is_open = |to: &Endpoint| {
            self.answers(to).iter().all(|answer| match answer {
                Answer::Allow(rule) => reach_of(rule, to) == Reach::Loopback,
                Answer::Stop(obstacle) => {
                    let mut rules = self.policies.allowing(Operation::Connect);
                    obstacle.ask.is_some()
                        && rules.any(|rule| {
                            Some(&rule.id) == obstacle.rule.as_ref()
                                && reach_of(rule, to) == Reach::Loopback
                        })
                }
            })
        };
        let open_name = |port| {
            OWN_NAMES
                .iter()
                .map(|name| Endpoint {
                    host: (*name).into(),
                    port,
                })
                .find(is_open)
        };
        ports.into_iter().filter_map(open_name).collect()
    }
}

/// Each host of a rule as it is written, with its port if it names one.
fn spellings(rule: &Rule) -> impl Iterator<Item = (String, Option<u16>)> {
    rule.patterns_for(View::Full, Operation::Connect)
        .filter_map(|pattern| {
            let text = pattern.to_string();
            let (host, port) = uri::split_port(text.strip_prefix(uri::NET)?);
            Some((host.into(), port.and_then(|port| port.parse().ok())))
        })
}

fn reach_of(rule: &Rule, to: &Endpoint) -> Reach {
    let in_full = spellings(rule).filter(|(host, _)| *host == to.host);
    let reaches =
        in_full.map(
            |(host, port)| match port == Some(to.port) || OWN_NAMES.contains(&&*host) {
                true => Reach::Loopback,
                false => Reach::Private,
            },
        );
    reaches.max().unwrap_or(Reach::Public)
}

impl Supervision {
    /// Decides a connection by its name and port, and records a refusal. It files a review if one is needed.
    pub(crate) fn admit(&self, to: &Endpoint) -> Result<Admission, Unsettled> {
        let rules = self.rules();
        let mut admission = Admission {
            reach: Reach::Loopback,
            rule: None,
            review: None,
        };
        let mut obstacles = Vec::new();
        for answer in rules.hosts(&self.actor).answers(to) {
            match answer {
                Answer::Allow(rule) => {
                    admission.reach = admission.reach.min(reach_of(rule, to));
                    admission.rule.get_or_insert_with(|| rule.id.clone());
                }
                Answer::Stop(obstacle) => obstacles.push(obstacle),
            }
        }
        obstacles.sort_by_key(|obstacle| obstacle.ask.is_some());
        for obstacle in obstacles {
            admission.review = Some(self.seek(&rules, &obstacle, Claimant::Broker, "")?);
            admission.rule = obstacle.rule;
            // A person has seen the name in full.
            if !OWN_NAMES.contains(&&*to.host) {
                admission.reach = admission.reach.min(Reach::Private);
            }
        }
        Ok(admission)
    }

    /// Records a connection that is about to be made. The error is what the agent is told.
    pub(crate) fn record_connection(
        &self,
        to: &Endpoint,
        admission: &Admission,
    ) -> Result<(), String> {
        self.record_pass(
            Operation::Connect,
            &to.uri(),
            admission.rule.as_deref(),
            admission.review.as_deref(),
        )
    }

    /// Records that a connection is stopped whatever the policies say, and gives what the agent is told.
    pub(crate) fn refuse_connection(&self, to: &Endpoint, why: &str) -> String {
        let obstacle = Obstacle {
            rule: Some(BUILT_IN.into()),
            operation: Operation::Connect,
            resource: to.uri(),
            text: format!("The sandbox stops connecting to {to}: {why}."),
            ask: None,
        };
        self.refuse(&self.rules(), &obstacle)
    }

    /// The host's own ports that a command may reach. `in_use` lists those that something listens on.
    pub(crate) fn own_ports(&self, in_use: &dyn Fn() -> BTreeSet<u16>) -> Vec<Endpoint> {
        self.rules().hosts(&self.actor).own_ports(in_use)
    }

    /// Whether any host is denied or asked about.
    pub fn restricts_hosts(&self) -> bool {
        self.rules().hosts(&self.actor).restrict()
    }

    /// Records that a Unix socket outside was not reached, and gives what the caller is told.
    pub(crate) fn refuse_socket(&self, path: &std::path::Path) -> String {
        let obstacle = Obstacle {
            rule: Some(BUILT_IN.into()),
            operation: Operation::Connect,
            resource: Uri::host("localhost"),
            text: format!(
                "The sandbox stops connecting to the socket {}: it leads outside. Ask the user for a run with `--pass-through` and its path.",
                self.shown(path)
            ),
            ask: None,
        };
        self.refuse(&self.rules(), &obstacle)
    }
}
