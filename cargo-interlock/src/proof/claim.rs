//! One line of `verify`'s report.

use anyhow::Result;
use interlock_ir::named_enum;
use serde::Serialize;

use crate::{exit, ui};

named_enum! {
    /// How a claim fared.
    pub enum Status {
        /// It holds.
        Pass = "PASS",
        /// Something deserves a look, and nothing failed.
        Warn = "WARN",
        /// It does not hold.
        Fail = "FAIL",
    }
}

impl Status {
    pub(crate) fn style(self) -> anstyle::Style {
        match self {
            Self::Pass => ui::GOOD,
            Self::Warn => ui::WARN,
            Self::Fail => ui::BAD,
        }
    }
}

#[derive(Debug, Serialize)]
pub(crate) struct Claim {
    pub claim: &'static str,
    pub status: Status,
    pub detail: String,
}

impl Claim {
    pub(crate) fn new(claim: &'static str, evidence: Result<String>) -> Self {
        match evidence {
            Ok(detail) => Self {
                claim,
                status: Status::Pass,
                detail,
            },
            Err(error) => Self {
                claim,
                status: Status::Fail,
                detail: exit::message(&error),
            },
        }
    }
}
