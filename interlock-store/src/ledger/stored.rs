//! Converts entries to their stored fields and back.
//!
//! Version 1 keeps some facts only in the sentence in `note`. So these sentences are part of the
//! format, and this is the only module that writes or reads them.

use std::borrow::Cow;

use interlock_engine::Outcome;
use interlock_ir::text::counted;

use super::decided::{Caller, Decided, Enforced, unless_empty};
use super::entry::{
    Entry, Event, Loss, Pause, Publish, PublishChange, Settlement, Snapshot, Trust, TrustChange,
};
use super::wire::{Kind, List, Unrecognised, Wire};
use crate::status::Status;

const UNJUDGED: &str = "the call could not be judged";
const REMOVAL: &str = "removed";
const PUBLISH_REFUSED: &str = "the broker refused the evidence or the target";
const PUBLISH_FAILED: &str = "the publish failed";
const RESUMED: &str = "resumed";
const UNWRITTEN: &str = "records could not be written";
const HEAD_MISSING: &str = "the head was missing, so records may have been cut from the end";
const HIDDEN: &str = " was in sight of a run until now";
const ROTATED: &str = "the records before this one are in an earlier file";

impl Entry<'_> {
    /// Interlock's own words about it, to show to a person. Code asks [`Entry::event`] instead.
    pub fn remark(&self) -> Option<Cow<'_, str>> {
        let remark = match &self.event {
            Event::Call(_) | Event::Result(_) | Event::Request(_) => return None,
            Event::Unjudged(_) => UNJUDGED.into(),
            Event::Publish(publish) => match &publish.change {
                PublishChange::Staged(hash) => hash.as_str().into(),
                PublishChange::Removal => REMOVAL.into(),
                PublishChange::Refused => PUBLISH_REFUSED.into(),
                PublishChange::Failed => PUBLISH_FAILED.into(),
            },
            Event::Snapshot(Snapshot { id, files, .. }) => {
                format!("{id} holds {}", counted(*files, "file")).into()
            }
            Event::Review(Settlement { status, person, .. }) => {
                format!("{status} by {person}").into()
            }
            Event::Pause(Pause { person, until, .. }) => {
                format!("paused by {person} until {until:.0}").into()
            }
            Event::Resume { .. } => RESUMED.into(),
            Event::Trust(Trust {
                change,
                subject,
                by,
            }) => format!("{subject} {change} by {by}").into(),
            Event::Hide { path } => format!("{path}{HIDDEN}").into(),
            Event::Repair { torn_bytes } => {
                format!("a torn line of {torn_bytes} bytes was removed").into()
            }
            Event::Loss(Loss::Unwritten { .. }) => UNWRITTEN.into(),
            Event::Loss(Loss::HeadMissing) => HEAD_MISSING.into(),
            Event::Rotation => ROTATED.into(),
            Event::Other(other) => lent(Some(&other.0.note)),
        };
        unless_empty(remark)
    }
}

fn lent<'a>(text: Option<&'a Cow<'_, str>>) -> Cow<'a, str> {
    Cow::Borrowed(text.map_or("", AsRef::as_ref))
}

impl<'a> From<&'a Entry<'_>> for Wire<'a> {
    fn from(entry: &'a Entry<'_>) -> Self {
        let time = entry.time;
        let lost = match &entry.event {
            Event::Other(other) => {
                let fields = Wire::clone(&other.0);
                return Wire { time, ..fields };
            }
            Event::Loss(Loss::Unwritten { count }) => *count,
            _ => 0,
        };
        let caller = entry.caller();
        let decided = entry.decided();
        Wire {
            time,
            kind: entry.kind(),
            repo: lent(entry.repo.as_ref()),
            agent: lent(caller.map(|caller| &caller.agent)),
            session: lent(caller.and_then(|caller| caller.session.as_ref())),
            call: lent(caller.and_then(|caller| caller.call.as_ref())),
            tool: lent(decided.and_then(|decided| decided.tool.as_ref())),
            epoch: lent(decided.and_then(|decided| decided.epoch.as_ref())),
            digest: lent(decided.and_then(|decided| decided.digest.as_ref())),
            effects: List::Lent(decided.map_or(&[], |decided| &decided.effects)),
            rule: entry.rule().unwrap_or_default().into(),
            said: decided.map(|decided| decided.said),
            enforced: decided.map(|decided| decided.enforced),
            monitored: List::Lent(decided.map_or(&[], |decided| &decided.monitored)),
            review: entry.review().unwrap_or_default().into(),
            micros: decided.map_or(0, |decided| decided.micros),
            lost,
            note: entry.remark().unwrap_or_default(),
        }
    }
}

impl<'a> From<Wire<'a>> for Entry<'a> {
    fn from(wire: Wire<'a>) -> Self {
        let (time, repo) = (wire.time, unless_empty(wire.repo.clone()));
        let event = match (wire.kind, wire.said.zip(wire.enforced)) {
            (Kind::Call, Some(verdict)) if wire.note == UNJUDGED => {
                Event::Unjudged(decided(wire, verdict))
            }
            (Kind::Call, Some(verdict)) => Event::Call(decided(wire, verdict)),
            (Kind::Result, Some(verdict)) => Event::Result(decided(wire, verdict)),
            (Kind::Request, Some(verdict)) => Event::Request(decided(wire, verdict)),
            (Kind::Publish, Some(verdict)) => match publish_change(&wire.note) {
                Some(change) => Event::Publish(Publish {
                    decided: decided(wire, verdict),
                    change,
                }),
                None => other(wire),
            },
            _ => event_in_note(&wire).unwrap_or_else(|| other(wire)),
        };
        Self { time, repo, event }
    }
}

fn other(wire: Wire<'_>) -> Event<'_> {
    Event::Other(Unrecognised(Box::new(wire)))
}

fn decided(wire: Wire<'_>, (said, enforced): (Outcome, Enforced)) -> Decided<'_> {
    Decided {
        caller: Caller {
            agent: wire.agent,
            session: unless_empty(wire.session),
            call: unless_empty(wire.call),
        },
        tool: unless_empty(wire.tool),
        epoch: unless_empty(wire.epoch),
        digest: unless_empty(wire.digest),
        effects: wire.effects.into_vec(),
        rule: unless_empty(wire.rule),
        said,
        enforced,
        monitored: wire.monitored.into_vec(),
        review: unless_empty(wire.review),
        micros: wire.micros,
    }
}

fn publish_change(note: &str) -> Option<PublishChange> {
    match note {
        REMOVAL => Some(PublishChange::Removal),
        PUBLISH_REFUSED => Some(PublishChange::Refused),
        PUBLISH_FAILED => Some(PublishChange::Failed),
        hash => hash.parse().ok().map(PublishChange::Staged),
    }
}

/// The event of a record that holds no decision, or `None` if its note is not that of its kind.
fn event_in_note<'a>(wire: &Wire<'a>) -> Option<Event<'a>> {
    let note = &*wire.note;
    let event = match wire.kind {
        Kind::Snapshot => {
            let (id, count) = note.rsplit_once(" holds ")?;
            Event::Snapshot(Snapshot {
                caller: Caller {
                    agent: wire.agent.clone(),
                    session: unless_empty(wire.session.clone()),
                    call: unless_empty(wire.call.clone()),
                },
                id: id.to_owned().into(),
                files: count.split_once(' ')?.0.parse().ok()?,
            })
        }
        Kind::Review => {
            let (status, person) = note.split_once(" by ")?;
            Event::Review(Settlement {
                review: wire.review.clone(),
                rule: wire.rule.clone(),
                status: Status::from_name(status)?,
                person: person.to_owned().into(),
            })
        }
        Kind::Pause if note == RESUMED => Event::Resume {
            rule: wire.rule.clone(),
        },
        Kind::Pause => {
            let (person, until) = note.strip_prefix("paused by ")?.rsplit_once(" until ")?;
            Event::Pause(Pause {
                rule: wire.rule.clone(),
                person: person.to_owned().into(),
                until: until.parse().ok()?,
            })
        }
        Kind::Trust => {
            let (what, by) = note.split_once(" by ")?;
            let (subject, change) = what.split_once(' ')?;
            Event::Trust(Trust {
                change: TrustChange::from_name(change)?,
                subject: subject.to_owned().into(),
                by: by.to_owned().into(),
            })
        }
        Kind::Hide => Event::Hide {
            path: note.strip_suffix(HIDDEN)?.to_owned().into(),
        },
        Kind::Repair => {
            let rest = note.strip_prefix("a torn line of ")?;
            let torn_bytes = rest.strip_suffix(" bytes was removed")?.parse().ok()?;
            Event::Repair { torn_bytes }
        }
        // The count alone tells the two apart, so no wording can hide a missing head.
        Kind::Loss if wire.lost == 0 => Event::Loss(Loss::HeadMissing),
        Kind::Loss => Event::Loss(Loss::Unwritten { count: wire.lost }),
        Kind::Rotation => Event::Rotation,
        Kind::Call | Kind::Result | Kind::Request | Kind::Publish => return None,
    };
    Some(event)
}

#[cfg(test)]
mod tests {
    use interlock_ir::{Hash, Operation};
    use jiff::Timestamp;

    use super::super::decided::RecordedEffect;
    use super::*;

    fn read(text: &str) -> Entry<'_> {
        serde_json::from_str::<Wire<'_>>(text).unwrap().into()
    }

    /// The event is stored as these fields, and they read back as the event.
    #[track_caller]
    fn check(event: Event<'_>, fields: &str) {
        let time = Timestamp::UNIX_EPOCH;
        let entry = Entry {
            time,
            repo: None,
            event,
        };
        let text = format!(r#"{{"time":"1970-01-01T00:00:00Z",{fields}}}"#);
        assert_eq!(serde_json::to_string(&Wire::from(&entry)).unwrap(), text);
        assert_eq!(read(&text), entry);
    }

    fn caller() -> Caller<'static> {
        Caller {
            agent: "codex".into(),
            session: Some("s".into()),
            call: Some("c".into()),
        }
    }

    #[test]
    fn decisions_are_stored_as_version_1_has_them() {
        let full = Decided {
            tool: Some("tool://Bash".into()),
            epoch: Some("e".into()),
            digest: Some("d".into()),
            effects: vec![RecordedEffect {
                operation: Operation::Write,
                resource: "repo://a".into(),
            }],
            rule: Some("keep".into()),
            monitored: vec!["watch".into()],
            review: Some("r-1".into()),
            micros: 7,
            ..Decided::new(caller(), Outcome::Deny, Enforced::Ask)
        };
        let fields = r#""agent":"codex","session":"s","call":"c","tool":"tool://Bash","epoch":"e","digest":"d","effects":[{"operation":"filesystem.write","resource":"repo://a"}],"rule":"keep","said":"deny","enforced":"ask","monitored":["watch"],"review":"r-1","micros":7"#;
        for (event, kind) in [
            (Event::Call(full.clone()), "call"),
            (Event::Result(full.clone()), "result"),
            (Event::Request(full.clone()), "request"),
        ] {
            check(event, &format!(r#""kind":"{kind}",{fields}"#));
        }
        let hash = Hash::of(b"content");
        for (change, note) in [
            (PublishChange::Staged(hash), hash.as_str()),
            (PublishChange::Removal, "removed"),
            (
                PublishChange::Refused,
                "the broker refused the evidence or the target",
            ),
            (PublishChange::Failed, "the publish failed"),
        ] {
            let decided = full.clone();
            let stored = format!(r#""kind":"publish",{fields},"note":"{note}""#);
            check(Event::Publish(Publish { decided, change }), &stored);
        }
        check(
            Event::unjudged("codex", Enforced::Deny),
            r#""kind":"call","agent":"codex","said":"fault","enforced":"deny","note":"the call could not be judged""#,
        );
    }

    #[test]
    fn other_events_are_stored_as_version_1_has_them() {
        for (files, count) in [(1, "1 file"), (5_000, "5000 files")] {
            check(
                Event::Snapshot(Snapshot {
                    caller: caller(),
                    id: "0123456789".into(),
                    files,
                }),
                &format!(
                    r#""kind":"snapshot","agent":"codex","session":"s","call":"c","note":"0123456789 holds {count}""#
                ),
            );
        }
        check(
            Event::Review(Settlement {
                review: "r-1".into(),
                rule: "keep".into(),
                status: Status::Rejected,
                person: "a by b".into(),
            }),
            r#""kind":"review","rule":"keep","review":"r-1","note":"rejected by a by b""#,
        );
        check(
            Event::Pause(Pause {
                rule: "sudo".into(),
                person: "a until b".into(),
                until: Timestamp::from_second(60).unwrap(),
            }),
            r#""kind":"pause","rule":"sudo","note":"paused by a until b until 1970-01-01T00:01:00Z""#,
        );
        check(
            Event::Resume {
                rule: "sudo".into(),
            },
            r#""kind":"pause","rule":"sudo","note":"resumed""#,
        );
        check(
            Event::Repair { torn_bytes: 12 },
            r#""kind":"repair","note":"a torn line of 12 bytes was removed""#,
        );
        check(
            Event::Loss(Loss::Unwritten { count: 3 }),
            r#""kind":"loss","lost":3,"note":"records could not be written""#,
        );
        check(
            Event::Loss(Loss::HeadMissing),
            r#""kind":"loss","note":"the head was missing, so records may have been cut from the end""#,
        );
        check(
            Event::Hide {
                path: "/p/.env".into(),
            },
            r#""kind":"hide","note":"/p/.env was in sight of a run until now""#,
        );
        check(
            Event::Trust(Trust {
                change: TrustChange::Removed,
                subject: "SHA256:a".into(),
                by: "a by b".into(),
            }),
            r#""kind":"trust","note":"SHA256:a removed by a by b""#,
        );
        check(
            Event::Rotation,
            r#""kind":"rotation","note":"the records before this one are in an earlier file""#,
        );
    }

    #[test]
    fn a_record_of_another_shape_is_kept_whole() {
        let text =
            r#"{"time":"1970-01-01T00:00:00Z","kind":"pause","agent":"x","note":"for a release"}"#;
        let entry = read(text);
        assert!(matches!(entry.event, Event::Other(_)));
        assert_eq!(entry.kind(), Kind::Pause);
        assert_eq!(entry.remark().as_deref(), Some("for a release"));
        assert_eq!(serde_json::to_string(&Wire::from(&entry)).unwrap(), text);
    }
}
