//! Answers DNS queries with made-up addresses. No query is passed on, so none carries anything out.

use std::net::{IpAddr, Ipv4Addr};

use interlock_sandbox::OWN_ADDRESS;
use rustc_hash::FxHashMap;
use simple_dns::rdata::RData;
use simple_dns::{CLASS, OPCODE, Packet, PacketFlag, QTYPE, RCODE, ResourceRecord, TYPE};

/// They are in 198.18.0.0/15, which no network routes.
const FIRST: u32 = OWN_ADDRESS.to_bits() + 1;
const MAX_NAMES: usize = 65_000;
/// An address stands for one name until the run ends.
const TTL_SECONDS: u32 = 3_600;

/// The names that have been asked for.
#[derive(Default)]
pub(super) struct Names {
    addresses: FxHashMap<String, Ipv4Addr>,
    in_order: Vec<String>,
}

impl Names {
    /// It is `None` once there are too many.
    pub(super) fn address_of(&mut self, name: &str) -> Option<Ipv4Addr> {
        if name == "localhost" || name.ends_with(".localhost") {
            return Some(Ipv4Addr::LOCALHOST);
        }
        if !self.addresses.contains_key(name) && self.in_order.len() < MAX_NAMES {
            self.addresses.insert(
                name.into(),
                Ipv4Addr::from_bits(FIRST + self.in_order.len() as u32),
            );
            self.in_order.push(name.into());
        }
        self.addresses.get(name).copied()
    }

    pub(super) fn name_of(&self, address: IpAddr) -> Option<&str> {
        let IpAddr::V4(address) = address.to_canonical() else {
            return None;
        };
        self.in_order
            .get(address.to_bits().checked_sub(FIRST)? as usize)
            .map(String::as_str)
    }

    /// The reply to a datagram, unless it is no query.
    pub(super) fn answer(&mut self, datagram: &[u8]) -> Option<Vec<u8>> {
        let query = Packet::parse(datagram).ok()?;
        let ([question], false, OPCODE::StandardQuery) = (
            &query.questions[..],
            query.has_flags(PacketFlag::RESPONSE),
            query.opcode(),
        ) else {
            return None;
        };
        let mut reply = Packet::new_reply(query.id());
        reply.set_flags(PacketFlag::RECURSION_DESIRED | PacketFlag::RECURSION_AVAILABLE);
        reply.questions.push(question.clone());
        let name = question.qname.to_string().to_ascii_lowercase();
        if !is_host_name(&name) {
            *reply.rcode_mut() = RCODE::NameError;
        } else if question.qtype == QTYPE::TYPE(TYPE::A) {
            match self.address_of(&name) {
                Some(address) => reply.answers.push(ResourceRecord::new(
                    question.qname.clone(),
                    CLASS::IN,
                    TTL_SECONDS,
                    RData::A(address.into()),
                )),
                None => *reply.rcode_mut() = RCODE::ServerFailure,
            }
        }
        reply.build_bytes_vec_compressed().ok()
    }
}

/// A resolver takes a name that ends in a number for an address, under one of its many spellings.
pub(super) fn is_host_name(name: &str) -> bool {
    let is_label = |label: &str| {
        (1..64).contains(&label.len())
            && label
                .bytes()
                .all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_'))
    };
    let last = name.rsplit('.').next().unwrap_or(name);
    let is_number = last.bytes().all(|byte| byte.is_ascii_digit()) || last.starts_with("0x");
    name.len() <= 253 && name.split('.').all(is_label) && !is_number
}

#[cfg(test)]
pub(super) mod tests {
    use simple_dns::{Name, Question};

    use super::*;

    pub(in crate::network) fn query(name: &str, kind: TYPE) -> Vec<u8> {
        let mut packet = Packet::new_query(7);
        packet.questions.push(Question::new(
            Name::new_unchecked(name),
            kind.into(),
            CLASS::IN.into(),
            false,
        ));
        packet.build_bytes_vec().unwrap()
    }

    fn ask(names: &mut Names, name: &str, kind: TYPE) -> (RCODE, Option<IpAddr>) {
        let bytes = names.answer(&query(name, kind)).unwrap();
        let reply = Packet::parse(&bytes).unwrap();
        let address = reply.answers.first().map(|record| match &record.rdata {
            RData::A(found) => Ipv4Addr::from_bits(found.address).into(),
            other => panic!("{other:?}"),
        });
        (reply.rcode(), address)
    }

    #[test]
    fn a_name_keeps_its_address_and_nothing_else_is_answered() {
        let names = &mut Names::default();
        let first = ask(names, "A.test", TYPE::A).1.unwrap();
        assert_ne!(ask(names, "b.test", TYPE::A).1, Some(first));
        assert_eq!(ask(names, "a.TEST", TYPE::A).1, Some(first));
        assert_eq!(names.name_of(first), Some("a.test"));
        assert_eq!(names.name_of(OWN_ADDRESS.into()), None);
        assert_eq!(
            ask(names, "app.localhost", TYPE::A).1,
            Some(Ipv4Addr::LOCALHOST.into())
        );
        for kind in [TYPE::AAAA, TYPE::TXT, TYPE::SRV] {
            assert_eq!(ask(names, "a.test", kind), (RCODE::NoError, None));
        }
        for name in [
            "a b.test",
            "a.test:80",
            "*.test",
            "10.0.0.1",
            "2852039166",
            "0xa9fea9fe",
        ] {
            assert_eq!(
                ask(names, name, TYPE::A),
                (RCODE::NameError, None),
                "{name}"
            );
        }
    }

    #[test]
    fn a_full_table_gives_no_address_twice() {
        let names = &mut Names::default();
        let all = Vec::from_iter(
            (0..MAX_NAMES).map(|number| names.address_of(&format!("n{number}")).unwrap()),
        );
        assert_eq!(ask(names, "more", TYPE::A), (RCODE::ServerFailure, None));
        assert_eq!(names.address_of("n0"), Some(all[0]));
        assert_eq!(all[MAX_NAMES - 1].octets()[..2], [198, 18]);
    }
}
