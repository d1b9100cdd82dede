//! Puts a staged file in place, if the policy allows it on true evidence.
//!
//! The broker hashes a candidate while it copies it, so the bytes that are published are the bytes
//! that the envelopes are about. It follows no symlink beneath the root, replaces the target in one
//! step, and does so only if the target still holds what the request expects.
//!
//! ```
//! use std::fs;
//!
//! use interlock_broker::publish::envelope::Envelope;
//! use interlock_broker::publish::{Broker, PublishRequest, Upstream, hash_file, load_policy};
//!
//! let project = tempfile::tempdir()?;
//! let root = project.path();
//! fs::write(root.join("policy.json"), r#"{
//!   "protocol": "interlock.spec.v2",
//!   "policy_id": "release",
//!   "actors": ["ci"],
//!   "resources": [{"id": "dist", "kind": "tree", "uri": "repo://dist/**"}],
//!   "rules": [{
//!     "id": "ship", "effect": "allow", "actor": "ci", "operations": ["publish"], "resource": "dist",
//!     "requires": [{"kind": "receipt_status", "receipt": "tests", "status": "passed"}]
//!   }]
//! }"#)?;
//! let policy = load_policy(&root.join("policy.json"))?;
//! let broker = Broker { policy: &policy, root, ledger: None, signer: None, reviews: None };
//!
//! fs::write(root.join("candidate"), "release 1")?;
//! let mut request = PublishRequest {
//!     run_id: "42".into(),
//!     request_id: "first".into(),
//!     actor: "ci".into(),
//!     resource_uri: "repo://dist/app".into(),
//!     kind: "file".into(),
//!     staged_path: root.join("candidate"),
//!     target_path: "dist/app".into(),
//!     ..PublishRequest::default()
//! };
//!
//! // Without evidence, the policy refuses.
//! assert!(broker.publish(&request)?.refusal.is_some());
//! assert!(!root.join("dist").exists());
//!
//! let envelope = Envelope {
//!     artifact_sha256: hash_file(&request.staged_path)?,
//!     run_id: "42".into(),
//!     schema: "tests".into(),
//!     status: "passed".into(),
//! };
//! fs::write(root.join("tests.json"), serde_json::to_string(&envelope)?)?;
//! request.upstream.push(Upstream { path: root.join("tests.json") });
//!
//! assert_eq!(broker.publish(&request)?.published_hash, Some(envelope.artifact_sha256));
//! assert_eq!(fs::read_to_string(root.join("dist/app"))?, "release 1");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod batch;
mod broker;
mod copy;
pub mod envelope;
mod error;
pub(crate) mod evidence;
mod flush;
mod input;
pub mod record;
mod target;
mod wire;

pub use interlock_engine::publishers::publishing_rules;
pub use interlock_host::files::FileError;
pub use interlock_host::policy_file::LoadError;
pub use interlock_store::ledger::Ledger;

pub(crate) use self::batch::{BatchError, Batches, Member, Skipped, batch_length};
pub use self::broker::Broker;
pub(crate) use self::broker::{Failure, Order};
pub use self::error::{EnvelopeFlaw, Mismatch, PublishError, TargetError};
pub use self::input::{hash_file, load_policy, open_regular};
pub(crate) use self::target::{Mode, Target, open_real_dir};
pub use self::wire::{PublishRequest, PublishResult, Upstream};
pub use crate::authority::AuthorityError;
pub use crate::signing::{Signer, SigningError};
