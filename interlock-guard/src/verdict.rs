//! What is to be done with a call.

use interlock_ir::named_enum;

named_enum! {
    /// What is to be done with a call or a result, in rising strictness.
    pub enum Verdict {
        /// It goes on as it is.
        Pass = "pass",
        /// It goes on with something masked.
        Rewrite = "rewrite",
        /// It needs a person's approval.
        Ask = "ask",
        /// It is refused.
        Deny = "deny",
    }
}
