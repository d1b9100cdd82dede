//! Decides each update of a push, and makes those that are allowed.

use interlock_host::git::{Commit, Commits, Outgoing};
use interlock_ir::Hash;
use interlock_ir::text::{counted, inert};

use super::error::RemoteError;
use super::inspection::{FindSecrets, Inspection, short};
use super::listing::{Listing, is_ref_name};
use super::location::without_login;
use super::outbox::{self, Outbox};
use super::protocol::{Channel, Frames, Outcome, Push, RefUpdate};
use crate::server::RunContext;
use crate::supervision::{Update, UpdateKind};

/// A review lists so many commits.
const MAX_LISTED: usize = 50;
/// Each is an argument of git's, twice.
const MAX_UPDATES: usize = 5_000;

pub(super) struct Pusher<'p> {
    pub run: &'p RunContext,
    pub commits: &'p Commits,
    pub outbox: &'p Outbox<'p>,
    pub url: &'p str,
    /// As the broker itself has had it from the remote.
    pub listing: &'p Listing,
    pub frames: &'p Frames<'p>,
}

impl Pusher<'_> {
    pub(super) fn push(
        &self,
        push: &Push,
        find_secrets: FindSecrets<'_>,
    ) -> Result<Vec<Outcome>, RemoteError> {
        if push.updates.len() > MAX_UPDATES {
            return Err(RemoteError::Malformed("it has more than 5,000 refs"));
        }
        let names =
            std::collections::BTreeSet::from_iter(push.updates.iter().map(|update| &update.name));
        if names.len() < push.updates.len() || !names.iter().all(|name| is_ref_name(name)) {
            return Err(RemoteError::Malformed(
                "a ref is named twice, or not in full",
            ));
        }
        let mut inspection = Inspection::new(self.outgoing(push), &self.run.git, find_secrets);
        let mut verdicts = Vec::new();
        for change in &push.updates {
            let update = self.examine(&mut inspection, change, &push.options)?;
            verdicts.push(match self.run.supervision.admit_update(&update) {
                Ok(review) => Ok((update, review)),
                Err((rule, text)) => Err(self.refuse(rule, &text)),
            });
        }
        let is_stopped = push.is_atomic && verdicts.iter().any(Result::is_err);
        let mut outcomes: Vec<Outcome> = Vec::new();
        for verdict in verdicts {
            outcomes.push(verdict.and_then(|(update, review)| {
                match (is_stopped, push.is_dry_run) {
                    (true, _) => Err("atomic push failed".into()),
                    (false, true) => Ok(()),
                    (false, false) => (self
                        .run
                        .supervision
                        .record_update(&update, review.as_deref()))
                    .map_err(|text| self.refuse(None, &text)),
                }
            }));
        }
        if outcomes.iter().any(Result::is_ok) {
            // A refused update's objects may be among these, and git sends only what the others need.
            inspection.outgoing.write_to(self.outbox.path())?;
            self.send(push, &mut outcomes)?;
        }
        Ok(outcomes)
    }

    fn outgoing(&self, push: &Push) -> Outgoing<'_> {
        let moved = push
            .updates
            .iter()
            .filter(|update| update.name.starts_with("refs/notes/"));
        let notes = moved.filter_map(|update| self.listing.refs.get(&update.name).copied());
        Outgoing::new(self.commits, self.listing.published().chain(notes))
    }

    /// Tells the user, and gives the words that git prints beside the ref.
    fn refuse(&self, rule: Option<String>, text: &str) -> String {
        // The outcome says so too.
        _ = self
            .frames
            .send(Channel::Errors, format!("{text}\n").as_bytes());
        rule.map_or("denied by Interlock".into(), |rule| {
            format!("denied by Interlock's rule `{}`", inert(&rule))
        })
    }

    fn examine(
        &self,
        inspection: &mut Inspection<'_, '_>,
        change: &RefUpdate,
        options: &[String],
    ) -> Result<Update, RemoteError> {
        let RefUpdate { name, old, new } = change;
        let names = self.listing.names_of(name);
        let kind = match (old, new) {
            (_, None) => UpdateKind::Deletion,
            // A tag is not meant to move at all.
            (Some(old), Some(new))
                if old != new
                    && (name.starts_with("refs/tags/")
                        || !inspection.outgoing.is_fast_forward(*old, *new)?) =>
            {
                UpdateKind::Rewrite
            }
            _ => UpdateKind::Advance,
        };
        let how = match (old, new) {
            (_, None) => "Delete".into(),
            (None, Some(new)) => format!("Make, at {},", short(*new)),
            (Some(old), Some(new)) => format!(
                "{} from {} to {}:",
                if kind == UpdateKind::Rewrite {
                    "Rewrite"
                } else {
                    "Advance"
                },
                short(*old),
                short(*new)
            ),
        };
        let mut details = vec![format!("{how} {name} of {}", without_login(self.url))];
        details.extend(
            options
                .iter()
                .map(|option| format!("With the option {option}")),
        );
        let mut doubts = Vec::new();
        if let Some(new) = *new {
            let commits = inspection.outgoing.add_tip(new)?;
            let secrets;
            (doubts, secrets) = inspection.doubts(new, &commits)?;
            details.extend(
                secrets
                    .into_iter()
                    .take(MAX_LISTED)
                    .map(|place| format!("A secret may be at {place}")),
            );
            // A person wants to see what the ref gains and loses, whether or not the remote has it elsewhere.
            let gained = match old {
                Some(old) if self.commits.commit(*old).is_ok() => {
                    inspection.outgoing.between(*old, new)?
                }
                _ => commits,
            };
            details.extend(list(&inspection.outgoing, "gains", &gained)?);
            if let (Some(old), UpdateKind::Rewrite) = (old, kind) {
                match inspection.outgoing.between(new, *old) {
                    Ok(lost) => details.extend(list(&inspection.outgoing, "loses", &lost)?),
                    Err(_) => {
                        details.push("It loses commits that this clone has not fetched".into())
                    }
                }
            }
        }
        Ok(Update {
            is_default_branch: self
                .listing
                .default_branch()
                .is_some_and(|branch| names.contains(branch)),
            identity: Hash::of_value(&(self.url, name, old, new, options), &mut Vec::new()),
            names,
            kind,
            details,
            doubts,
        })
    }

    /// Each update has a lease on its old value, so what lands is what was judged.
    fn send(&self, push: &Push, outcomes: &mut [Outcome]) -> Result<(), RemoteError> {
        let mut command = self.outbox.git()?;
        command.args([
            "push",
            "--porcelain",
            "--no-verify",
            "--no-thin",
            "--no-signed",
            "--no-follow-tags",
            "--recurse-submodules=no",
        ]);
        for (flag, is_set) in [
            ("--atomic", push.is_atomic),
            ("--dry-run", push.is_dry_run),
            ("--progress", push.shows_progress),
        ] {
            command.args(is_set.then_some(flag));
        }
        command.args(
            push.options
                .iter()
                .map(|option| format!("--push-option={option}")),
        );
        let mut allowed = Vec::from_iter(
            push.updates
                .iter()
                .zip(outcomes)
                .filter(|(_, outcome)| outcome.is_ok()),
        );
        let hex = |id: Option<_>| id.as_ref().map(ToString::to_string).unwrap_or_default();
        command.args(
            allowed.iter().map(|(update, _)| {
                format!("--force-with-lease={}:{}", update.name, hex(update.old))
            }),
        );
        command.args(["--", self.url]);
        command.args(
            allowed
                .iter()
                .map(|(update, _)| format!("{}:{}", hex(update.new), update.name)),
        );
        let (printed, _) = outbox::run(command, self.frames)?;
        let printed = String::from_utf8_lossy(&printed);
        let reports = rustc_hash::FxHashMap::from_iter(printed.lines().filter_map(report_in));
        for (update, outcome) in &mut allowed {
            **outcome = reports
                .get(&*update.name)
                .cloned()
                .unwrap_or_else(|| Err("the remote gave no answer".into()));
        }
        Ok(())
    }
}

fn list(
    outgoing: &Outgoing<'_>,
    verb: &str,
    commits: &[Commit],
) -> Result<Vec<String>, RemoteError> {
    let mut lines = vec![format!("It {verb} {}", counted(commits.len(), "commit"))];
    for commit in commits.iter().take(MAX_LISTED) {
        lines.push(format!(
            "  {} {}",
            short(commit.id),
            outgoing.subject(commit.id)?
        ));
    }
    Ok(lines)
}

/// A ref with its outcome, from a line of `git push --porcelain`.
fn report_in(line: &str) -> Option<(&str, Outcome)> {
    let [flag, refs, summary] = line.splitn(3, '\t').collect::<Vec<_>>()[..] else {
        return None;
    };
    let reason = summary
        .split_once(" (")
        .and_then(|(_, rest)| rest.strip_suffix(')'));
    let outcome = if flag == "!" {
        Err(reason.unwrap_or(summary).into())
    } else {
        Ok(())
    };
    Some((refs.split_once(':')?.1, outcome))
}
