//! The status of a review, which both the queue and the ledger store.

use interlock_ir::named_enum;

named_enum! {
    /// Where a review stands.
    pub enum Status {
        /// It waits for a person.
        Pending = "pending",
        /// One identical retry may run.
        Approved = "approved",
        /// A person said no.
        Rejected = "rejected",
        /// A person took the approval back.
        Revoked = "revoked",
        /// Nobody settled it, or used its approval, in time.
        Expired = "expired",
        /// The retry ran.
        Executed = "executed",
    }
}

impl Status {
    /// Whether it still waits, for a person or for the retry.
    pub fn is_open(self) -> bool {
        matches!(self, Self::Pending | Self::Approved)
    }
}
