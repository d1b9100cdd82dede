//! Two encodings for cedar-policy. Which is faster depends on the number of rules.

use std::collections::HashMap;

use anyhow::Result;
use cedar_policy::{
    Authorizer, Context, Decision, Entities, Entity, EntityId, EntityUid, PolicySet,
    RestrictedExpression,
};
use interlock_engine::Request;

use super::peers::{keys, slice};
use crate::support::policies::Rule;

const BY_TAGS: &str = r#"
    permit(principal, action, resource) when { principal.getTag("allow").containsAny(context.keys) };
    forbid(principal, action, resource) when { principal.getTag("deny").containsAny(context.keys) };
"#;

/// A policy for each rule, in a set for each actor and operation.
pub fn sliced(rules: &[Rule], requests: &[Request<'_>]) -> Result<impl Fn(usize) -> Result<bool>> {
    let mut sets = HashMap::new();
    for (name, rules) in slices(rules, requests) {
        let policies = rules.iter().map(|rule| {
            let effect = if rule.allows { "permit" } else { "forbid" };
            let ending = rule.extension.as_ref().map(|extension| format!(".{extension}")).unwrap_or_default();
            format!("{effect}(principal, action, resource) when {{ context.uri like \"{}*{ending}\" }};", rule.folder)
        });
        sets.insert(name, policies.collect::<String>().parse::<PolicySet>()?);
    }
    let encode = |request: &Request<'_>| {
        let uri = RestrictedExpression::new_string(request.resource.uri.to_string());
        Ok((
            slice(&request.actor, &request.operation),
            with_context(request, "uri", uri)?,
        ))
    };
    let requests = requests.iter().map(encode).collect::<Result<Vec<_>>>()?;
    let (authorizer, entities) = (Authorizer::new(), Entities::empty());
    Ok(move |at: usize| {
        let (name, request) = &requests[at];
        Ok(authorizer
            .is_authorized(request, &sets[name], &entities)
            .decision()
            == Decision::Allow)
    })
}

/// Two policies in all. The rules are tags on an entity for each actor and operation.
pub fn tagged(rules: &[Rule], requests: &[Request<'_>]) -> Result<impl Fn(usize) -> Result<bool>> {
    let entity = |(name, rules): (String, Vec<&Rule>)| {
        let uris = |effect| {
            rules
                .iter()
                .filter(move |rule| rule.effect() == effect)
                .map(|rule| rule.uri())
        };
        let tags = ["allow", "deny"].map(|effect| (effect.to_owned(), set(uris(effect))));
        Ok(Entity::new_with_tags(uid("Slice", &name)?, [], [], tags)?)
    };
    let entities = slices(rules, requests)
        .into_iter()
        .map(entity)
        .collect::<Result<Vec<_>>>()?;
    let entities = Entities::from_entities(entities, None)?;
    let encode = |request: &Request<'_>| {
        with_context(request, "keys", set(keys(rules, &request.resource.uri)))
    };
    let requests = requests.iter().map(encode).collect::<Result<Vec<_>>>()?;
    let (authorizer, policies) = (Authorizer::new(), BY_TAGS.parse::<PolicySet>()?);
    Ok(move |at: usize| {
        Ok(authorizer
            .is_authorized(&requests[at], &policies, &entities)
            .decision()
            == Decision::Allow)
    })
}

/// The rules of each slice that some request is for.
fn slices<'r>(rules: &'r [Rule], requests: &[Request<'_>]) -> HashMap<String, Vec<&'r Rule>> {
    let mut slices: HashMap<_, _> = requests
        .iter()
        .map(|request| (slice(&request.actor, &request.operation), Vec::new()))
        .collect();
    for rule in rules {
        slices
            .entry(slice(rule.actor, rule.operation.name()))
            .or_default()
            .push(rule);
    }
    slices
}

fn with_context(
    request: &Request<'_>,
    key: &str,
    value: RestrictedExpression,
) -> Result<cedar_policy::Request> {
    let principal = uid("Slice", &slice(&request.actor, &request.operation))?;
    let (action, resource) = (
        uid("Action", &request.operation)?,
        uid("File", &request.resource.uri)?,
    );
    Ok(cedar_policy::Request::new(
        principal,
        action,
        resource,
        Context::from_pairs([(key.into(), value)])?,
        None,
    )?)
}

fn uid(kind: &str, id: &str) -> Result<EntityUid> {
    Ok(EntityUid::from_type_name_and_id(
        kind.parse()?,
        EntityId::new(id),
    ))
}

fn set(texts: impl IntoIterator<Item = String>) -> RestrictedExpression {
    RestrictedExpression::new_set(texts.into_iter().map(RestrictedExpression::new_string))
}
