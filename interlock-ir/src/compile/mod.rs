//! The one validator: from a spec to a policy, or to every problem that it has.

mod conflicts;
mod declarations;
mod inherit;
mod reach;
mod rules;

use std::sync::{Arc, OnceLock};

use self::declarations::Declarations;
pub use self::inherit::{Parent, ParentError, builtin_parent};
pub use self::rules::check_fit;
use crate::spec::Unknown;
use crate::{Code, Diagnostic, Policy, Protocol, Rule, Spec};

/// A valid policy, with what the validator has to say about it.
#[derive(Debug)]
pub struct Compiled {
    /// The policy.
    pub policy: Policy,
    /// Problems that do not stop it from loading.
    pub warnings: Vec<Diagnostic>,
    /// For each rule of the policy, where it was written.
    pub origins: Vec<Origin>,
    /// Inherited rules that are hidden here, by the position that they would have. A child that
    /// disables what hides them gets them back.
    hidden: Vec<(usize, Rule)>,
}

/// Where a rule was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// At this position in the spec's `rules`.
    Own(usize),
    /// The deny that `generated`, at this position in `rules`, implies for an actor other than the agent.
    Implied(usize),
    /// In the parent at this position in `extends`.
    Inherited(usize),
}

impl Origin {
    /// Where in the spec a problem with the rule is shown.
    pub fn pointer(self) -> String {
        match self {
            Self::Own(at) | Self::Implied(at) => format!("/rules/{at}/id"),
            Self::Inherited(at) => format!("/extends/{at}"),
        }
    }
}

/// A rule on its way into the table.
struct Row {
    rule: Rule,
    origin: Origin,
    /// Whether a built-in pack holds this very rule.
    is_builtin: bool,
}

/// Collects problems.
struct Checker {
    protocol: Protocol,
    problems: Vec<Diagnostic>,
}

/// Validates a spec or IR and flattens its parents, which `load` finds by their names in `extends`.
pub fn compile(
    spec: &Spec,
    load: &mut dyn FnMut(&str) -> Result<Parent, ParentError>,
) -> Result<Compiled, Vec<Diagnostic>> {
    let mut checker = Checker::new(spec)?;
    let known = [
        "protocol",
        "policy_id",
        "extends",
        "disable",
        "actors",
        "resources",
        "rules",
        "detectors",
    ];
    checker.unknown_keys(&spec.unknown, &known, String::new);
    checker.id("policy", &spec.policy_id, || "/policy_id".into());

    let inheritance = inherit::gather(spec, load, &mut checker);
    let mut declared = Declarations::new(spec, &inheritance, &mut checker);
    let detectors = declarations::detectors(spec, inheritance.detectors.clone(), &mut checker);
    let mut own = rules::lower(spec, &mut declared, &mut checker);
    let displaced = conflicts::resolve(&mut own, &declared, &mut checker);
    let rows = inheritance.arrange(own, &mut checker);
    let reach = reach::check(&rows, &displaced, &mut checker);
    if checker.problems.iter().any(Diagnostic::is_error) {
        return Err(checker.problems);
    }
    declared.warn_of_unused(&mut checker);

    let (mut rules, mut origins, mut hidden) = (
        Vec::with_capacity(rows.len()),
        Vec::with_capacity(rows.len()),
        Vec::new(),
    );
    for (position, (row, is_live)) in rows.into_iter().zip(reach.is_live).enumerate() {
        if is_live {
            rules.push(row.rule);
            origins.push(row.origin);
        } else {
            hidden.push((position, row.rule));
        }
    }
    let (actors, mut resources) = declared.into_sorted();
    if !spec.extends.is_empty() {
        inherit::adopt_resources(&mut rules, &origins, &mut resources);
    }
    let index = if hidden.is_empty() {
        OnceLock::from(reach.index)
    } else {
        OnceLock::new()
    };
    let id = spec.policy_id.clone();
    let policy = Policy {
        id,
        actors,
        resources,
        rules,
        detectors,
        index,
        hash: OnceLock::new(),
    };
    Ok(Compiled {
        policy,
        warnings: checker.problems,
        origins,
        hidden,
    })
}

impl Checker {
    fn new(spec: &Spec) -> Result<Self, Vec<Diagnostic>> {
        let name = spec.protocol.as_str();
        if let Some(protocol) = Protocol::from_name(name) {
            return Ok(Self {
                protocol,
                problems: Vec::new(),
            });
        }
        let version = ["interlock.spec.v", "interlock.policy.v"]
            .iter()
            .find_map(|start| name.strip_prefix(start));
        if version
            .and_then(|digits| digits.parse::<u32>().ok())
            .is_some_and(|version| version > 2)
        {
            // Other complaints about a format that is not known would mislead.
            let message = format!("`{name}` is newer than Interlock {}", crate::VERSION);
            return Err(vec![Diagnostic::new(
                Code::UnknownProtocol,
                "/protocol",
                message,
                "upgrade Interlock",
            )]);
        }
        let problem = Diagnostic::unknown(
            Code::UnknownProtocol,
            "/protocol",
            "protocol",
            name,
            Protocol::names(),
        );
        Ok(Self {
            protocol: Protocol::SpecV2,
            problems: vec![problem],
        })
    }

    fn report(
        &mut self,
        code: Code,
        pointer: String,
        message: impl AsRef<str>,
        help: impl AsRef<str>,
    ) {
        self.problems
            .push(Diagnostic::new(code, pointer, message, help));
    }

    fn unknown_keys(&mut self, unknown: &Unknown, known: &[&str], pointer: impl Fn() -> String) {
        for key in unknown.keys() {
            let pointer = child(&pointer(), key);
            self.problems.push(Diagnostic::unknown(
                Code::UnknownField,
                pointer,
                "field",
                key,
                known.iter().copied(),
            ));
        }
    }

    /// Whether the id is usable.
    fn id(&mut self, what: &str, id: &str, pointer: impl Fn() -> String) -> bool {
        let is_blank = id.trim().is_empty();
        if is_blank {
            self.report(
                Code::BlankId,
                pointer(),
                format!("the {what} has no name"),
                "give it one",
            );
        }
        !is_blank
    }

    fn duplicate(&mut self, what: &str, id: &str, pointer: String) {
        self.report(
            Code::DuplicateId,
            pointer,
            format!("there is already {what} `{id}`"),
            "rename or remove one of them",
        );
    }

    /// Refuses a feature of the second language in a document of the first.
    fn needs_v2(&mut self, feature: &str, pointer: impl Fn() -> String) {
        if self.protocol.is_v1() {
            let newer = if self.protocol.is_compiled() {
                Protocol::PolicyV2
            } else {
                Protocol::SpecV2
            };
            let message = format!("`{}` does not have {feature}", self.protocol);
            self.report(
                Code::WrongProtocol,
                pointer(),
                message,
                format!("set `protocol` to `{newer}`"),
            );
        }
    }

    /// Refuses shorthand anywhere but in a spec of the second language.
    fn needs_spec_v2(&mut self, feature: &str, pointer: impl Fn() -> String) {
        if self.protocol != Protocol::SpecV2 {
            let message = format!("`{}` does not have {feature}", self.protocol);
            self.report(
                Code::WrongProtocol,
                pointer(),
                message,
                format!("set `protocol` to `{}`", Protocol::SpecV2),
            );
        }
    }
}

/// The JSON Pointer of a key that a user chose.
fn child(pointer: &str, key: &str) -> String {
    format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"))
}

/// The stable sort merges runs that are already in order, and ids mostly come in such runs.
fn sort_by_id(resources: &mut [Arc<crate::Resource>]) {
    resources.sort_by(|a, b| a.id.cmp(&b.id));
}
