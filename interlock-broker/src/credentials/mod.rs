//! Keeps the user's secrets out of a sandbox, and says which are lent to hosts.
//!
//! A secret variable is *withheld*, *passed* as it is, or *lent*. For one that is lent, a command gets
//! a stand-in, and the broker puts the real value into its requests to certain hosts.

mod files;
mod loan;
mod plan;
mod stand_in;
mod usual_loans;

pub(crate) use self::files::{agents_logins, sockets_to_cover};
pub use self::loan::{Api, Borrower, BorrowerError, Loan};
pub(crate) use self::plan::proxy_variables;
pub use self::plan::{Credentials, FindSecrets};
