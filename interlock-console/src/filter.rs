//! The one filter over the ledger's records. Every number on a screen links to its records with one.

use interlock_ir::Domain;
use interlock_store::ledger::class::Class;
use interlock_store::ledger::search::Search;
use interlock_store::ledger::timeline::Period;
use interlock_store::ledger::{Enforced, Kind};
use interlock_store::reviews::Status;

use crate::visit::Visit;
use crate::widgets::link;

/// The most records that one page looks through.
const MAX_SCANNED: usize = 10_000;

/// Each class that can be chosen, with its name in an address and its title.
pub(crate) const CLASSES: [(Class, &str, &str); 17] = [
    (Class::Verdict(Enforced::Pass), "pass", "Passed"),
    (Class::Verdict(Enforced::Rewrite), "rewrite", "Rewritten"),
    (Class::Verdict(Enforced::Ask), "ask", "Asked"),
    (Class::Verdict(Enforced::Deny), "deny", "Denied"),
    (Class::Stopped, "stopped", "Rewritten, asked or denied"),
    (Class::Monitored, "observed", "Monitor findings"),
    (
        Class::Refused(Domain::Path),
        "files",
        "Sandbox: files refused",
    ),
    (
        Class::Refused(Domain::Process),
        "commands",
        "Sandbox: commands refused",
    ),
    (
        Class::Refused(Domain::Host),
        "hosts",
        "Sandbox: hosts refused",
    ),
    (
        Class::Refused(Domain::Branch),
        "pushes",
        "Sandbox: pushes refused",
    ),
    (Class::Kind(Kind::Publish), "publish", "Publishes"),
    (Class::Kind(Kind::Review), "review", "Reviews"),
    (
        Class::Settled(Status::Approved),
        "approved",
        "Reviews: approved",
    ),
    (
        Class::Settled(Status::Rejected),
        "rejected",
        "Reviews: rejected",
    ),
    (
        Class::Settled(Status::Revoked),
        "revoked",
        "Reviews: revoked",
    ),
    (Class::Kind(Kind::Pause), "pause", "Pauses"),
    (Class::Probe, "probe", "Doctor's probes"),
];

/// Which records are wanted. The default is all of them.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Filter<'f> {
    pub(crate) class: Option<Class>,
    pub(crate) rule: Option<&'f str>,
    /// Words that must all occur.
    pub(crate) words: &'f str,
    pub(crate) period: Period,
}

/// A place in the filtered records.
#[derive(Clone, Copy, Default)]
pub(crate) struct Place {
    /// The page holds records with lower numbers than this.
    pub(crate) before: Option<u64>,
    /// The record that is open.
    pub(crate) record: Option<u64>,
}

/// A number in an address or a form, where a missing one is empty.
pub(crate) fn digits(number: Option<impl ToString>) -> String {
    number.map(|number| number.to_string()).unwrap_or_default()
}

impl<'f> Filter<'f> {
    pub(crate) fn of(visit: &'f Visit) -> Self {
        let mut classes = CLASSES.iter();
        let chosen = classes.find(|(_, name, _)| *name == visit.text("show"));
        Self {
            class: chosen.map(|(class, ..)| *class),
            rule: visit.field("rule"),
            words: visit.text("q").trim(),
            period: Period {
                from: visit.number("from"),
                until: visit.number("until"),
            },
        }
    }

    pub(crate) fn during(self, period: Period) -> Self {
        Self { period, ..self }
    }

    pub(crate) fn in_class(self, class: Class) -> Self {
        let class = Some(class);
        Self { class, ..self }
    }

    pub(crate) fn with_rule(self, rule: &'f str) -> Self {
        let rule = Some(rule);
        Self { rule, ..self }
    }

    pub(crate) fn class_name(&self) -> &'static str {
        let mut classes = CLASSES.iter();
        let chosen = classes.find(|(class, ..)| Some(*class) == self.class);
        chosen.map_or("", |(_, name, _)| name)
    }

    /// The address of the newest of these records.
    pub(crate) fn address(&self) -> String {
        self.address_at(Place::default())
    }

    pub(crate) fn address_at(&self, place: Place) -> String {
        link(
            "audit",
            &[
                ("show", self.class_name()),
                ("rule", self.rule.unwrap_or_default()),
                ("q", self.words),
                ("from", &digits(self.period.from)),
                ("until", &digits(self.period.until)),
                ("before", &digits(place.before)),
                ("record", &digits(place.record)),
            ],
        )
    }

    /// The search for the newest of them. The words are left to the caller, who knows what a tab may see.
    pub(crate) fn search(&self, limit: usize) -> Search<'f> {
        Search {
            class: self.class,
            rule: self.rule,
            period: self.period,
            before: None,
            limit,
            max_scanned: MAX_SCANNED,
        }
    }
}
