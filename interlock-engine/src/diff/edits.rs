//! What was done to the rules themselves, apart from what they decide.

use interlock_ir::{Policy, Rule};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Fate;

/// What two rules share if they decide alike, whatever they are called.
fn meaning(rule: &Rule) -> impl Eq + std::hash::Hash {
    let patterns: Vec<_> = rule
        .patterns()
        .map(|pattern| (pattern, pattern.operations()))
        .collect();
    (
        &rule.actor,
        rule.effect,
        rule.operations,
        &rule.requires,
        rule.hook_only,
        rule.monitor,
        patterns,
    )
}

/// Marks the rules outside a common subsequence. A request that matches none of them meets the
/// same rules in the same order in both policies, so the search can leave it out.
pub(super) fn edited(old: &[Rule], new: &[Rule]) -> [Vec<bool>; 2] {
    let old_positions: FxHashMap<_, _> = old
        .iter()
        .enumerate()
        .map(|(at, rule)| (meaning(rule), at))
        .collect();
    let pairs: Vec<_> = new
        .iter()
        .enumerate()
        .filter_map(|(at, rule)| Some([*old_positions.get(&meaning(rule))?, at]))
        .collect();

    // The longest run of pairs whose old positions rise: `ends[n]` is the best end of a run of n + 1.
    let mut ends: Vec<usize> = Vec::new();
    let mut previous = Vec::with_capacity(pairs.len());
    for (at, pair) in pairs.iter().enumerate() {
        let length = ends.partition_point(|&end| pairs[end][0] < pair[0]);
        previous.push(length.checked_sub(1).map(|shorter| ends[shorter]));
        if length == ends.len() {
            ends.push(at)
        } else {
            ends[length] = at
        }
    }
    let mut is_edited = [vec![true; old.len()], vec![true; new.len()]];
    for at in std::iter::successors(ends.last().copied(), |&at| previous[at]) {
        is_edited[0][pairs[at][0]] = false;
        is_edited[1][pairs[at][1]] = false;
    }
    is_edited
}

/// The locked rules that the new policy does not lock, under their id or another.
pub(super) fn unlocked<'p>(old: &'p Policy, new: &'p Policy) -> Vec<&'p str> {
    let locked = || new.rules().iter().filter(|rule| rule.locked);
    let (ids, meanings): (FxHashSet<_>, FxHashSet<_>) =
        locked().map(|rule| (&rule.id, meaning(rule))).unzip();
    let is_kept = |rule: &'p Rule| ids.contains(&rule.id) || meanings.contains(&meaning(rule));
    old.rules()
        .iter()
        .filter(|rule| rule.locked && !is_kept(rule))
        .map(|rule| rule.id.as_str())
        .collect()
}

/// What became of each old rule that decides nothing any more.
pub(super) fn fates<'p>(old: &'p Policy, new: &Policy) -> FxHashMap<&'p str, Fate> {
    let monitors: FxHashMap<_, _> = new
        .rules()
        .iter()
        .map(|rule| (&rule.id, rule.monitor))
        .collect();
    let fate = |rule: &Rule| {
        monitors.get(&rule.id).map_or(Some(Fate::Gone), |monitors| {
            monitors.then_some(Fate::Monitors)
        })
    };
    old.rules()
        .iter()
        .filter_map(|rule| Some((rule.id.as_str(), fate(rule)?)))
        .collect()
}
