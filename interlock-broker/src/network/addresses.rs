//! Which addresses a name may lead to.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use crate::supervision::Reach;

/// Where clouds serve a machine's credentials, outside the link-local range.
const METADATA: [Ipv4Addr; 3] = [
    Ipv4Addr::new(100, 100, 100, 200),
    Ipv4Addr::new(168, 63, 129, 16),
    Ipv4Addr::new(192, 0, 0, 192),
];

/// The reach that an address needs, or `None` if no rule can allow it. `is_own` knows this machine's.
pub(super) fn reach_needed(address: IpAddr, is_own: impl Fn(IpAddr) -> bool) -> Option<Reach> {
    let reach = match address {
        IpAddr::V4(address) => of_v4(address),
        IpAddr::V6(address) => of_v6(address),
    };
    reach.map(|reach| match reach {
        Reach::Public if is_own(address.to_canonical()) => Reach::Private,
        other => other,
    })
}

fn of_v4(address: Ipv4Addr) -> Option<Reach> {
    match address.octets() {
        _ if METADATA.contains(&address) => None,
        [0 | 224.., ..] | [169, 254, ..] => None,
        [127, ..] => Some(Reach::Loopback),
        [10, ..]
        | [172, 16..32, ..]
        | [192, 168, ..]
        | [100, 64..128, ..]
        | [198, 18 | 19, ..]
        | [192, 0, 0, _] => Some(Reach::Private),
        _ => Some(Reach::Public),
    }
}

fn of_v6(address: Ipv6Addr) -> Option<Reach> {
    let wrapped =
        |high: u16, low: u16| of_v4(Ipv4Addr::from_bits(u32::from(high) << 16 | u32::from(low)));
    match address.segments() {
        _ if address.is_loopback() => Some(Reach::Loopback),
        // IPv4 as it is mapped, translated, reached through NAT64, or tunnelled by 6to4 or ISATAP.
        [0, 0, 0, 0, 0, 0 | 0xffff, high, low]
        | [0, 0, 0, 0, 0xffff, 0, high, low]
        | [0x64, 0xff9b, .., high, low] => wrapped(high, low),
        [0x2002, high, low, ..] => wrapped(high, low),
        // Link-local, multicast, Teredo, and the metadata of AWS and of Google.
        [0xfe80..0xfec0 | 0xff00.., ..]
        | [0x2001, 0, ..]
        | [0xfd00, 0xec2, ..]
        | [0xfd20, 0xce, ..] => None,
        [.., 0 | 0x200, 0x5efe, high, low] => {
            wrapped(high, low).map(|reach| reach.max(Reach::Private))
        }
        [0x2000..0x4000, ..] => Some(Reach::Public),
        _ => Some(Reach::Private),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_address_needs_its_reach_however_it_is_wrapped() {
        let own: IpAddr = "203.0.113.9".parse().unwrap();
        for (expected, addresses) in [
            (
                Some(Reach::Public),
                "203.0.113.7 172.32.0.1 100.128.0.1 2606:4700::1 ::ffff:203.0.113.7 64:ff9b::cb00:7107",
            ),
            (
                Some(Reach::Private),
                "10.0.0.1 172.16.0.1 192.168.1.1 100.64.0.1 198.19.0.1 fd12::1 fec0::1 ::ffff:10.0.0.1 2002:a00:1:: 203.0.113.9 ::ffff:203.0.113.9",
            ),
            (
                Some(Reach::Loopback),
                "127.0.0.1 127.8.8.8 ::1 ::ffff:127.0.0.1 64:ff9b::7f00:1",
            ),
            (
                None,
                "169.254.169.254 169.254.170.2 100.100.100.200 168.63.129.16 192.0.0.192 0.0.0.0 224.0.0.1 255.255.255.255 :: fe80::1 ff02::1 \
                fd00:ec2::254 fd20:ce::254 ::ffff:169.254.169.254 ::169.254.169.254 ::ffff:0:a9fe:a9fe 64:ff9b::a9fe:a9fe \
                64:ff9b:1::a9fe:a9fe 2002:a9fe:a9fe:: 2001:0:1:2:3:4:5601:5601 2606:4700::5efe:a9fe:a9fe",
            ),
        ] {
            for text in addresses.split_whitespace() {
                assert_eq!(
                    reach_needed(text.parse().unwrap(), |address| address == own),
                    expected,
                    "{text}"
                );
            }
        }
    }
}
