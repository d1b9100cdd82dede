//! Which network a command gets.

use std::fmt;

use interlock_sandbox::Tier;

use crate::credentials::{Credentials, proxy_variables};
use crate::supervision::HostRules;

/// Why a command gets a network of its own, whose connections the broker makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WhyBrokered {
    /// A rule denies, asks about or monitors a host.
    Rules,
    /// The proxy's password stays outside.
    ProxyPassword,
    /// A secret is lent, and the connections that need it cannot be picked out on the host's network.
    Lending,
}

impl fmt::Display for WhyBrokered {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Rules => "a policy has rules about hosts",
            Self::ProxyPassword => "the proxy has a password",
            Self::Lending => "a secret is lent, under mounts or through a proxy",
        })
    }
}

/// It is `None` if the host's own network will do, where all that is not TCP works too.
pub(super) fn why_brokered(
    rules: &HostRules,
    credentials: &Credentials,
    tier: Tier,
) -> Option<WhyBrokered> {
    let proxies = Vec::from_iter(proxy_variables());
    if rules.need_a_broker() {
        Some(WhyBrokered::Rules)
    } else if proxies
        .iter()
        .any(|name| credentials.withheld.contains(name))
    {
        Some(WhyBrokered::ProxyPassword)
    } else {
        (credentials.lends() && (tier == Tier::Mounts || !proxies.is_empty()))
            .then_some(WhyBrokered::Lending)
    }
}
