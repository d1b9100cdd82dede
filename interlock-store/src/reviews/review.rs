//! A review, and what can be done with one.

use interlock_ir::Hash;
use jiff::Timestamp;
use serde::{Serialize, Serializer};

use crate::status::Status;

/// What a person is asked about.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Question {
    /// The hash of the policies in force.
    pub epoch: String,
    /// Who asks.
    pub agent: String,
    /// With which tool.
    pub tool: String,
    /// In which directory.
    #[serde(rename = "folder")]
    pub dir: String,
    /// The arguments, with secrets masked.
    pub preview: String,
    /// The rule that needs the approval.
    pub rule: String,
    /// Its reason.
    pub reason: String,
}

impl Question {
    /// What an approval is bound to: the tool, the arguments, the directory and the epoch.
    pub fn fingerprint(&self, arguments: &impl Serialize) -> Hash {
        let bound = (&self.tool, arguments, &self.dir, &self.epoch);
        Hash::of_value(&bound, &mut Vec::new())
    }
}

/// One row of the queue.
#[derive(Clone, Debug, Serialize)]
pub struct Review {
    /// `r-` and eight hex digits.
    pub id: String,
    /// Where it stands now.
    pub status: Status,
    /// What it is about.
    #[serde(flatten)]
    pub question: Question,
    /// The account that the agent ran as.
    pub filed_by: String,
    /// When it was filed.
    pub filed_at: Timestamp,
    /// When it, or its approval, expires.
    pub expires_at: Timestamp,
    /// Who settled it.
    #[serde(serialize_with = "empty_if_none")]
    pub decided_by: Option<String>,
    /// Why they rejected it.
    #[serde(serialize_with = "empty_if_none")]
    pub note: Option<String>,
}

fn empty_if_none<S: Serializer>(text: &Option<String>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(text.as_deref().unwrap_or_default())
}

impl Review {
    /// What the agent is told while this stands in its way.
    pub fn advice(&self) -> String {
        let id = &self.id;
        match (self.status, &self.note) {
            (Status::Rejected, None) => {
                format!("A person rejected this as review {id}. Do not try it again.")
            }
            (Status::Rejected, Some(note)) => {
                let note = note.trim_end_matches('.');
                format!("A person rejected this as review {id}: {note}.")
            }
            _ => format!(
                "It is held as review {id}. Ask the user to run `interlock reviews approve {id}`, then make the identical call again."
            ),
        }
    }
}

/// What a sandbox would do with a change that a rule asks about.
#[derive(Clone, Debug)]
pub enum Clearance {
    /// It would not stand in the way.
    Free,
    /// It would let it through on the approval with this id.
    Approved(String),
    /// It would refuse it while this review is pending or rejected.
    Waiting(Box<Review>),
    /// It would refuse it whatever a person says. These sentences say why.
    Refused(String),
}

/// One attempt to use an approval.
#[derive(Clone, Copy, Debug, Default)]
pub struct Attempt<'a> {
    /// The agent's id for the call, if it gives one.
    pub call: Option<&'a str>,
    /// Which hook this is. Some agents send one call through several.
    pub route: &'a str,
    /// Whether this is an inner step of that call, with arguments of its own.
    pub is_inner: bool,
}

/// Who may approve a review.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Approver {
    /// Any account.
    Anyone,
    /// Any account but the one that filed it, as with `--four-eyes`.
    NotTheFiler,
}

/// What a person does with a review.
#[derive(Clone, Copy, Debug)]
pub enum Ruling<'a> {
    /// Lets one identical retry run.
    Approve(Approver),
    /// Says no, with a reason for the agent that may be empty.
    Reject(&'a str),
    /// Takes back an approval that has not been used.
    Revoke,
}
