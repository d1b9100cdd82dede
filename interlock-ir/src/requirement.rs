//! The evidence that an allow can ask for.

use std::fmt;

use serde::Serialize;

use crate::spec::RequirementSpec;
use crate::vocabulary::REQUIREMENT_KINDS;
use crate::{Code, Diagnostic};

/// A condition on an allow. While it is unmet, the outcome is `require`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Requirement {
    /// The request claims the hash of the policy in force.
    PolicyHashMatch,
    /// The broker hashed the staged bytes itself.
    StagedHashMatch,
    /// The target is what the publisher expected to replace.
    TargetHashMatch,
    /// An evidence envelope with this schema and status is bound to the staged bytes.
    ReceiptStatus {
        /// The envelope's schema.
        receipt: String,
        /// The envelope's status.
        status: String,
    },
    /// A person gave the approval with this id.
    HumanApproval(String),
    /// What a detector found has been masked.
    Redacted,
    /// The work that would be lost has been saved.
    Snapshot,
    /// The path is not on the default or base branch.
    NotMerged,
    /// The broker made the content by running this command.
    GeneratedBy(String),
    /// The evidence is signed by one of these SSH public keys.
    SignedBy(Vec<String>),
}

impl Requirement {
    /// Each kind, with the fields that hold its arguments.
    pub const KINDS: [(&str, &[&str]); 10] = REQUIREMENT_KINDS;

    /// Its kind on the wire, which is also the kind of evidence that meets it.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::PolicyHashMatch => "policy_hash_match",
            Self::StagedHashMatch => "staged_hash_match",
            Self::TargetHashMatch => "target_hash_match",
            Self::ReceiptStatus { .. } => "receipt_status",
            Self::HumanApproval(_) => "human_approval",
            Self::Redacted => "redacted",
            Self::Snapshot => "snapshot",
            Self::NotMerged => "not_merged",
            Self::GeneratedBy(_) => "generated_by",
            Self::SignedBy(_) => "signed_by",
        }
    }

    /// Its arguments, in the order that `policy!` takes them.
    pub fn arguments(&self) -> Vec<&str> {
        match self {
            Self::ReceiptStatus { receipt, status } => vec![receipt, status],
            Self::HumanApproval(text) | Self::GeneratedBy(text) => vec![text],
            Self::SignedBy(keys) => keys.iter().map(String::as_str).collect(),
            _ => Vec::new(),
        }
    }

    /// Validates a requirement as it was written at `pointer`.
    pub fn from_spec(
        spec: &RequirementSpec,
        pointer: impl Fn() -> String,
    ) -> Result<Self, Diagnostic> {
        let kind = spec.kind.as_str();
        let Some((_, wanted)) = Self::KINDS.iter().find(|(name, _)| *name == kind) else {
            let known = Self::KINDS.iter().map(|(name, _)| *name);
            return Err(Diagnostic::unknown(
                Code::UnknownRequirement,
                pointer() + "/kind",
                "requirement",
                kind,
                known,
            ));
        };
        let incomplete = |message: String| {
            let help = match wanted {
                [] => format!("`{kind}` takes no arguments"),
                _ => format!(
                    "`{kind}` takes {}",
                    crate::text::quoted_list(*wanted, "and")
                ),
            };
            Err(Diagnostic::new(
                Code::IncompleteRequirement,
                pointer(),
                message,
                help,
            ))
        };
        let given = [
            ("receipt", !spec.receipt.trim().is_empty()),
            ("status", !spec.status.trim().is_empty()),
            ("approval", !spec.approval.trim().is_empty()),
            ("command", !spec.command.trim().is_empty()),
            ("keys", !spec.keys.is_empty()),
        ];
        match given
            .iter()
            .find(|(field, is_given)| wanted.contains(field) != *is_given)
        {
            Some((field, true)) => return incomplete(format!("`{kind}` has no `{field}`")),
            Some((field, false)) => return incomplete(format!("`{kind}` lacks its `{field}`")),
            None => {}
        }
        if let Some(key) = spec.keys.iter().find(|key| bare_key(key).is_none()) {
            return incomplete(format!(
                "`{key}` is not an SSH public key, such as `ssh-ed25519 AAAA…`"
            ));
        }
        Ok(match kind {
            "policy_hash_match" => Self::PolicyHashMatch,
            "staged_hash_match" => Self::StagedHashMatch,
            "target_hash_match" => Self::TargetHashMatch,
            "receipt_status" => Self::ReceiptStatus {
                receipt: spec.receipt.clone(),
                status: spec.status.clone(),
            },
            "human_approval" => Self::HumanApproval(spec.approval.clone()),
            "redacted" => Self::Redacted,
            "snapshot" => Self::Snapshot,
            "not_merged" => Self::NotMerged,
            "generated_by" => Self::GeneratedBy(spec.command.clone()),
            _ => Self::SignedBy(spec.keys.iter().filter_map(|key| bare_key(key)).collect()),
        })
    }

    /// The form that is written to a file.
    pub fn to_spec(&self) -> RequirementSpec {
        RequirementSpec::positional(
            self.kind(),
            self.arguments().into_iter().map(String::from).collect(),
        )
        .expect("each kind has as many arguments as fields")
    }

    /// Whether all evidence that meets this meets `other` too.
    pub fn implies(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::SignedBy(keys), Self::SignedBy(others)) => {
                keys.iter().all(|key| others.contains(key))
            }
            _ => self == other,
        }
    }

    pub(crate) fn is_v1(&self) -> bool {
        !matches!(
            self,
            Self::Redacted
                | Self::Snapshot
                | Self::NotMerged
                | Self::GeneratedBy(_)
                | Self::SignedBy(_)
        )
    }
}

/// A line of a `.pub` file without its comment, which is no part of the key.
fn bare_key(line: &str) -> Option<String> {
    let mut words = line.split_whitespace();
    let (algorithm, data) = (words.next()?, words.next()?);
    let is_known = ["ssh-", "ecdsa-", "sk-"]
        .iter()
        .any(|start| algorithm.starts_with(start));
    (is_known && data.starts_with("AAAA")).then(|| format!("{algorithm} {data}"))
}

impl RequirementSpec {
    /// A requirement from its kind and its arguments in order, or `None` if there are too many.
    pub fn positional(kind: &str, arguments: Vec<String>) -> Option<Self> {
        let mut spec = Self {
            kind: kind.into(),
            ..Self::default()
        };
        let mut arguments = arguments.into_iter();
        let Some((_, fields)) = Requirement::KINDS.iter().find(|(name, _)| *name == kind) else {
            return Some(spec);
        };
        for field in *fields {
            match *field {
                "receipt" => spec.receipt = arguments.next().unwrap_or_default(),
                "status" => spec.status = arguments.next().unwrap_or_default(),
                "approval" => spec.approval = arguments.next().unwrap_or_default(),
                "command" => spec.command = arguments.next().unwrap_or_default(),
                _ => spec.keys = arguments.by_ref().collect(),
            }
        }
        arguments.next().is_none().then_some(spec)
    }
}

impl Serialize for Requirement {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.to_spec().serialize(serializer)
    }
}

/// As it is written in `policy!`.
impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let arguments: Vec<_> = self
            .arguments()
            .iter()
            .map(|argument| format!("{argument:?}"))
            .collect();
        if arguments.is_empty() {
            f.write_str(self.kind())
        } else {
            write!(f, "{}({})", self.kind(), arguments.join(", "))
        }
    }
}
