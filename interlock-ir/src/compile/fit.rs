//! Checks that the verbs of a rule or a claim fit its resources.

use std::borrow::Borrow;
use std::ops::BitOr;

use crate::text::quoted_list;
use crate::{Code, Diagnostic, Operation, Operations, Protocol, Resource};

/// Checks that each verb of the rule or claim at `pointer` acts on one of its resources, if it has any,
/// and that each resource is acted on.
pub fn check_fit(
    verbs: &[String],
    resources: &[impl Borrow<Resource>],
    pointer: impl Fn() -> String,
) -> Result<(), Diagnostic> {
    let resources = || resources.iter().map(Borrow::<Resource>::borrow);
    // An unknown verb is reported where it is read, and counts as no operation here.
    let named = || {
        verbs
            .iter()
            .map(|verb| Operations::from_word(verb).unwrap_or_default())
    };
    let Some(first) = resources().next() else {
        return Ok(());
    };
    let wanted = named().fold(Operations::NONE, BitOr::bitor);
    let possible = resources()
        .map(Resource::operations)
        .fold(Operations::NONE, BitOr::bitor);
    let misfits = wanted.without(possible);
    if !misfits.is_empty() {
        let item = named()
            .take_while(|&operations| (operations & misfits).is_empty())
            .count();
        return Err(Diagnostic::inapplicable(
            format!("{}/operations/{item}", pointer()),
            misfits,
            first,
        ));
    }
    match resources()
        .enumerate()
        .find(|(_, resource)| (resource.operations() & wanted).is_empty())
    {
        Some((item, idle)) => Err(Diagnostic::inapplicable(
            format!("{}/resource/{item}", pointer()),
            wanted,
            idle,
        )),
        None => Ok(()),
    }
}

impl Diagnostic {
    /// A word that is neither a verb nor an operation.
    pub fn unknown_operation(pointer: String, word: &str, protocol: Protocol) -> Self {
        if word.contains('.') || protocol != Protocol::SpecV2 {
            Self::unknown(
                Code::UnknownOperation,
                pointer,
                "operation",
                word,
                Operation::names(),
            )
        } else {
            Self::unknown(
                Code::UnknownOperation,
                pointer,
                "verb",
                word,
                Operations::all_verbs(),
            )
        }
    }

    /// Operations that cannot act on a resource.
    pub(super) fn inapplicable(
        pointer: String,
        operations: Operations,
        resource: &Resource,
    ) -> Self {
        let verbs = quoted_list(operations.verbs(), "or");
        let message = format!(
            "nothing can {verbs} the {} `{}`",
            resource.kind, resource.id
        );
        let help = format!(
            "it takes {}",
            quoted_list(resource.operations().verbs(), "or")
        );
        Self::new(Code::InapplicableOperation, pointer, message, help)
    }
}
