//! What a policy would make of calls, through the hook's own code. It runs, saves and records nothing.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use interlock_broker::Result;
use interlock_host::home::Home;
use interlock_store::ledger::{Enforced, Kind, Reader};
use interlock_ir::hazard::Settings;
use interlock_ir::spec::RuleSpec;
use interlock_ir::{AGENT, Hash, Hazard, Policy, Requirement, Spec};
use jiff::Timestamp;
use rustc_hash::FxHashMap;
use serde::Serialize;

use interlock_agents::Call;
use crate::assess::{Assessment, Guard};
use crate::detect::{Past, mask_secrets};
use interlock_host::layers::Layers;
use crate::transcripts::RealCall;
use crate::{Site, drafting};

/// Assesses calls one after another, remembering each session's as the ledger would.
pub struct Rehearsal<'a> {
    home: &'a Home,
    user: Arc<Policy>,
    with_overlays: bool,
    /// A project's policy to try in place of the trusted ones.
    draft: Option<Arc<Policy>>,
    places: BTreeMap<PathBuf, (Site, Layers)>,
    sessions: FxHashMap<String, Vec<Past>>,
}

impl<'a> Rehearsal<'a> {
    /// With this as the user's policy, and with or without the trusted projects' policies.
    pub fn new(home: &'a Home, user: Arc<Policy>, with_overlays: bool) -> Self {
        Self {
            home,
            user,
            with_overlays,
            draft: None,
            places: BTreeMap::new(),
            sessions: FxHashMap::default(),
        }
    }

    /// With this as every project's policy.
    pub fn with_project_policy(self, draft: Arc<Policy>) -> Self {
        Self {
            draft: Some(draft),
            with_overlays: false,
            ..self
        }
    }

    /// What the guard would make of a call at this time.
    pub fn assess(&mut self, call: &Call, time: Timestamp) -> Result<Assessment> {
        if !self.places.contains_key(&call.cwd) {
            let (site, mut layers) = (
                Site::new(self.home, &call.cwd, &[]),
                Layers::only(Arc::clone(&self.user)),
            );
            self.draft
                .iter()
                .for_each(|draft| layers.add(Arc::clone(draft), Some(site.cwd.clone()), false));
            let layers = if self.with_overlays {
                layers.with_overlays(&site, false)?
            } else {
                layers
            };
            self.places.insert(call.cwd.clone(), (site, layers));
        }
        let (site, layers) = &self.places[&call.cwd];
        let (past, digest) = (
            self.sessions.entry(call.session.clone()).or_default(),
            Hash::of(&call.digested()).to_string(),
        );
        let guard = Guard {
            site,
            layers,
            actor: AGENT,
            saves_under: None,
            history: &|| Ok(past.clone()),
            identity: (&digest, time),
        };
        let assessment = guard.assess(call)?;
        let resources = assessment
            .effects
            .iter()
            .filter(|_| assessment.verdict != Enforced::Deny)
            .map(|effect| effect.resource.clone())
            .collect();
        past.push(Past {
            time,
            digest: call.result.is_none().then_some(digest),
            resources,
        });
        Ok(assessment)
    }
}

/// A call that would not simply pass, or that fared otherwise at the time.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    /// The call's id.
    pub id: String,
    /// When it was made.
    pub time: Timestamp,
    /// Its tool.
    pub tool: String,
    /// Its arguments, with secrets masked.
    pub preview: String,
    /// Whether a subagent made it.
    pub subagent: bool,
    /// What would be done now.
    pub verdict: Enforced,
    /// What was done at the time.
    pub then: Enforced,
    /// The rule that would decide.
    pub rule: String,
    /// Why.
    pub reason: String,
}

/// What a backtest found.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Report {
    /// How many calls were judged.
    pub calls: usize,
    /// How many would get each verdict.
    pub verdicts: BTreeMap<Enforced, usize>,
    /// How many fared otherwise at the time.
    pub differing: usize,
    /// The calls worth a look, the oldest first.
    pub findings: Vec<Finding>,
}

/// What a ledger says was done about each of these calls.
pub fn recorded(ledger: &Path, calls: &[Arc<RealCall>]) -> FxHashMap<String, Enforced> {
    let mut found: FxHashMap<_, _> = calls
        .iter()
        .map(|real| (real.call.id.clone(), None))
        .collect();
    // Without a ledger the transcript still says which calls a hook refused.
    _ = Reader::new(ledger, None).advance(|record, _, _| {
        if let Some(known) = found
            .get_mut(&*record.entry.call)
            .filter(|_| matches!(record.entry.kind, Kind::Call | Kind::Result))
        {
            *known = record.entry.enforced.max(*known);
        }
    });
    found
        .into_iter()
        .filter_map(|(id, enforced)| Some((id, enforced?)))
        .collect()
}

/// Judges each call and its result. The files and repositories are as they are now, not as they were.
pub fn run(
    rehearsal: &mut Rehearsal<'_>,
    calls: &[Arc<RealCall>],
    recorded: impl Fn(&RealCall) -> Option<Enforced>,
) -> Report {
    let mut report = Report {
        calls: calls.len(),
        ..Report::default()
    };
    for real in calls {
        let mut judge = |call: &Call| match rehearsal.assess(call, real.time) {
            Ok(Assessment {
                verdict,
                stop: Some(stop),
                ..
            }) if verdict != Enforced::Pass => (
                verdict,
                stop.rule.clone().unwrap_or_default(),
                stop.describe(),
            ),
            Ok(_) => (Enforced::Pass, String::new(), String::new()),
            Err(error) => (Enforced::Deny, String::new(), error.to_string()),
        };
        let before = judge(&real.call);
        let after = real
            .after()
            .filter(|_| before.0 != Enforced::Deny)
            .map(|call| judge(&call));
        let (verdict, rule, reason) = after.filter(|after| after.0 > before.0).unwrap_or(before);
        let known = recorded(real);
        let then = known.unwrap_or(if real.was_refused {
            Enforced::Deny
        } else {
            Enforced::Pass
        });
        // A transcript does not tell a refused ask from a deny.
        let differs =
            verdict != then && !(known.is_none() && real.was_refused && verdict == Enforced::Ask);
        *report.verdicts.entry(verdict).or_default() += 1;
        report.differing += usize::from(differs);
        if verdict != Enforced::Pass || differs {
            let (id, tool, preview) = (
                real.call.id.clone(),
                real.call.tool.clone(),
                real.call.preview(300),
            );
            report.findings.push(Finding {
                id,
                time: real.time,
                tool,
                preview,
                subagent: real.is_subagent,
                verdict,
                then,
                rule,
                reason: mask_secrets(&reason),
            });
        }
    }
    report
}

/// A policy that does nothing but watch for hazards. With `masks`, it has what is found masked.
pub fn watching(
    hazards: &[Hazard],
    detectors: Settings,
    masks: bool,
) -> Result<Policy, Vec<interlock_ir::Diagnostic>> {
    let mut spec = Spec {
        detectors,
        ..drafting::open_policy("detectors".into()).spec
    };
    for hazard in hazards {
        let id = hazard.name();
        spec.resources
            .push(drafting::resource(id, "hazard", hazard.uri()));
        spec.rules.push(RuleSpec {
            requires: masks
                .then(|| Requirement::Redacted.to_spec())
                .into_iter()
                .collect(),
            reason: crate::detect::catalogue::entry(*hazard).about.into(),
            monitor: !masks,
            ..drafting::rule(
                id,
                if masks { "allow" } else { "deny" },
                &["risk"],
                vec![id.into()],
            )
        });
    }
    interlock_ir::compile(&spec, &mut interlock_ir::builtin_parent).map(|compiled| compiled.policy)
}

/// The calls that each detector would fire on, at its defaults.
pub fn sweep(home: &Home, calls: &[Arc<RealCall>]) -> BTreeMap<Hazard, Vec<Arc<RealCall>>> {
    let policy =
        watching(Hazard::ALL, Settings::new(), false).expect("each hazard is in the vocabulary");
    let (mut rehearsal, mut fired) = (
        Rehearsal::new(home, policy.into(), false),
        BTreeMap::<_, Vec<_>>::new(),
    );
    for real in calls {
        let assessments = [real.call.clone()]
            .into_iter()
            .chain(real.after())
            .filter_map(|call| rehearsal.assess(&call, real.time).ok());
        let hazards: std::collections::BTreeSet<_> = assessments
            .flat_map(|found| found.monitored)
            .filter_map(|(rule, _)| Hazard::from_name(&rule))
            .collect();
        hazards
            .into_iter()
            .for_each(|hazard| fired.entry(hazard).or_default().push(Arc::clone(real)));
    }
    fired
}
