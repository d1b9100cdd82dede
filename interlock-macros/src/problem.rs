//! What the macro reports.

use interlock_ir::Code;
use proc_macro2::Span;

/// A mistake, on the token that shows it.
pub(crate) struct Problem {
    pub span: Span,
    pub code: Code,
    pub message: String,
    pub help: String,
}

impl Problem {
    pub(crate) fn syntax(span: Span, message: impl Into<String>, help: impl Into<String>) -> Self {
        Self {
            span,
            code: Code::Syntax,
            message: message.into(),
            help: help.into(),
        }
    }

    pub(crate) fn duplicate(span: Span, message: String) -> Self {
        Self {
            span,
            code: Code::DuplicateId,
            message,
            help: "rename or remove one of them".into(),
        }
    }
}
