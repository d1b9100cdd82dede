//! What may be asked of a host with a lent token.
//!
//! A forge has many ways to move a ref, and gains more. So reading is free, and only the listed changes are allowed.

use graphql_parser::query::{Definition, OperationDefinition, Selection, parse_query};
use hyper::Method;
use hyper::http::request::Parts;
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde_json::Value;

use crate::credentials::Api;

/// A check of a request's whole body. The error is why the request may not be made.
pub(super) type BodyCheck = fn(&[u8]) -> Result<(), String>;

const GITS_ENDINGS: [&str; 3] = ["/info/refs", "/git-receive-pack", "/git-upload-pack"];
const OVERRIDES: [&str; 3] = [
    "x-http-method-override",
    "x-http-method",
    "x-method-override",
];
const MUTATIONS: &str = "createPullRequest updatePullRequest closePullRequest reopenPullRequest markPullRequestReadyForReview \
    convertPullRequestToDraft requestReviews requestReviewsByLogin addPullRequestReview addPullRequestReviewComment \
    addPullRequestReviewThread addPullRequestReviewThreadReply submitPullRequestReview resolveReviewThread unresolveReviewThread \
    createIssue updateIssue closeIssue reopenIssue addComment updateIssueComment deleteIssueComment addLabelsToLabelable \
    removeLabelsFromLabelable addAssigneesToAssignable removeAssigneesFromAssignable replaceActorsForAssignable addReaction \
    removeReaction addProjectV2ItemById";
/// GitLab obeys these at the start of a line in a description or a comment.
const QUICK_ACTIONS: [&str; 4] = ["/merge", "/rebase", "/create_merge_request", "/ship"];

fn unlisted(what: &str) -> String {
    format!(
        "a lent token may read, and change issues and pull requests, but {what} might move a ref; use `git push`, or ask the user"
    )
}

/// Decides a request by its head, and gives the check that its body still needs.
pub(super) fn check(api: Api, request: &Parts) -> Result<Option<BodyCheck>, String> {
    let written = request.uri.path();
    let path = percent_decode_str(written)
        .decode_utf8_lossy()
        .to_ascii_lowercase();
    let path = path.trim_end_matches('/');
    if GITS_ENDINGS.iter().any(|ending| path.ends_with(ending)) || path.contains("/info/lfs") {
        return Err("a lent token is not for git's own protocol; push to one of the project's remotes by its name".into());
    }
    if [Method::TRACE, Method::CONNECT].contains(&request.method)
        || OVERRIDES
            .iter()
            .any(|name| request.headers.contains_key(*name))
    {
        return Err("a request with a lent token must have a plain method".into());
    }
    if api == Api::Other {
        return Ok(None);
    }
    if path
        .split('/')
        .skip(1)
        .any(|name| matches!(name, "" | "." | ".."))
        || path.contains(['\\', ';'])
    {
        return Err("a request with a lent token must have a plain path".into());
    }
    let names = Vec::from_iter(written.trim_end_matches('/').split('/').skip(1));
    let is_read = [Method::GET, Method::HEAD].contains(&request.method);
    // A server may take its parameters from the URL, or read the body in another way.
    let is_plain_json = request.uri.query().is_none()
        && !request.headers.contains_key("content-encoding")
        && request
            .headers
            .get_all("content-type")
            .iter()
            .all(|kind| kind.as_bytes().starts_with(b"application/json"));
    let verdict: Option<Option<BodyCheck>> = match (api, &names[..]) {
        (Api::Copilot, _) => {
            (!path.starts_with("/mcp") || path.ends_with("/readonly")).then_some(None)
        }
        (Api::GitHub, ["graphql"] | ["api", "graphql"]) => {
            is_plain_json.then_some(Some(|body| check_graphql(body, MUTATIONS)))
        }
        (Api::GitLab, ["api", "graphql"]) => {
            is_plain_json.then_some(Some(|body| check_graphql(body, "")))
        }
        _ if is_read => Some(None),
        (Api::GitHub, ["api", "v3", rest @ ..] | rest) => (is_harmless_on_github(rest)
            && path.split('/').count() == names.len() + 1)
            .then_some(None),
        (Api::GitLab, ["api", "v4", "projects", _, rest @ ..]) => {
            (is_harmless_on_gitlab(rest) && is_plain_json).then_some(Some(check_quick_actions))
        }
        _ => None,
    };
    verdict.ok_or_else(|| unlisted(&format!("this {}", request.method)))
}

fn is_harmless_on_github(names: &[&str]) -> bool {
    let ["repos", _, _, rest @ ..] = names else {
        return matches!(names, ["markdown" | "notifications", ..]);
    };
    matches!(
        rest,
        ["issues" | "labels" | "milestones", ..]
            | ["pulls"]
            | ["pulls", _]
            | ["pulls", "comments", _]
            | [
                "pulls",
                _,
                "comments" | "reviews" | "requested_reviewers",
                ..
            ]
            | [
                "actions",
                "runs" | "jobs",
                _,
                "rerun" | "rerun-failed-jobs" | "cancel"
            ]
    )
}

fn is_harmless_on_gitlab(names: &[&str]) -> bool {
    let is_number = |name: &str| name.bytes().all(|byte| byte.is_ascii_digit());
    match names {
        ["issues" | "merge_requests"] => true,
        ["issues" | "merge_requests", number]
        | [
            "issues" | "merge_requests",
            number,
            "notes" | "discussions",
            ..,
        ] => is_number(number),
        _ => false,
    }
}

pub(super) fn check_graphql(body: &[u8], allowed: &str) -> Result<(), String> {
    #[derive(Deserialize)]
    struct Call {
        query: String,
    }
    let unreadable =
        || String::from("a GraphQL request with a lent token must be one readable query");
    let is_object = body.trim_ascii_start().starts_with(b"{");
    let call: Call = serde_json::from_slice(body)
        .ok()
        .filter(|_| is_object)
        .ok_or_else(unreadable)?;
    for definition in parse_query::<&str>(&call.query)
        .map_err(|_| unreadable())?
        .definitions
    {
        let Definition::Operation(OperationDefinition::Mutation(mutation)) = definition else {
            continue;
        };
        for selection in mutation.selection_set.items {
            match selection {
                Selection::Field(field)
                    if allowed.split_whitespace().any(|name| name == field.name) => {}
                _ => return Err(unlisted("this mutation")),
            }
        }
    }
    Ok(())
}

fn check_quick_actions(body: &[u8]) -> Result<(), String> {
    if body.is_empty() {
        return Ok(());
    }
    let fields: Value =
        serde_json::from_slice(body).map_err(|_| "a change with a lent token must be JSON")?;
    for line in interlock_agents::strings(&fields).flat_map(str::lines) {
        let line = line.replace('\r', "").trim_start().to_ascii_lowercase();
        if QUICK_ACTIONS.iter().any(|action| line.starts_with(action)) {
            return Err(unlisted("this quick action"));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn is_allowed(api: Api, line: &str, body: &Value) -> bool {
        let (method, path) = line.split_once(' ').unwrap();
        let request = hyper::Request::builder()
            .method(method)
            .uri(path)
            .body(())
            .unwrap();
        check(api, &request.into_parts().0)
            .is_ok_and(|more| more.is_none_or(|check| check(body.to_string().as_bytes()).is_ok()))
    }

    #[test]
    fn no_call_that_moves_a_ref_is_allowed() {
        for (api, allowed, refused) in [
            (
                Api::GitHub,
                "GET /repos/o/r/git/refs/heads/main, POST /repos/o/r/pulls, PATCH /api/v3/repos/o/r/pulls/1, POST /repos/o/r/issues/1/comments, GET /",
                "PATCH /repos/o/r/git/refs/heads/main, DELETE /repos/o/r/git/refs/heads/main, POST /repos/o/r/git/refs, PUT /repos/o/r/contents/a, \
                PUT /repos/o/r/pulls/1/merge, PUT /repos/o/r/pulls/1%2Fmerge, PUT /repos/o/r/pulls/1/update-branch, POST /repos/o/r/merges, \
                POST /repos/o/r/branches/main/rename, POST /repos/o/r/releases, POST /repos/o/r/keys, POST /user/keys, POST /repositories/1/merges, \
                POST /repos/o/r/issues/../merges, POST /repos/o/r/issues/%2e%2e/merges, POST /repos/o/r/dispatches, DELETE /repos/o/r, \
                GET /o/r.git/info/refs?service=git-receive-pack, POST /o/r.git/git-receive-pack, TRACE /",
            ),
            (
                Api::GitLab,
                "GET /api/v4/projects/g%2Fp/repository/branches, POST /api/v4/projects/g%2Fp/merge_requests, POST /api/v4/projects/1/issues/2/notes",
                "POST /api/v4/projects/1/repository/commits, PUT /api/v4/projects/1/merge_requests/2/merge, PUT /api/v4/projects/1/merge_requests/2%2Frebase, \
                POST /api/v4/projects/1/issues/2/notes?body=/merge, POST /g/p.git/git-receive-pack",
            ),
            (
                Api::Copilot,
                "POST /chat/completions, POST /mcp/readonly",
                "POST /mcp, POST /MCP/x/repos",
            ),
            (
                Api::Other,
                "POST /v1/messages",
                "POST /r.git/git-receive-pack/, GET /r.git/info/%72efs, TRACE /",
            ),
        ] {
            for (lines, expected) in [(allowed, true), (refused, false)] {
                for line in lines.split(", ") {
                    assert_eq!(is_allowed(api, line, &json!({})), expected, "{line}");
                }
            }
        }
    }

    #[test]
    fn a_body_cannot_move_one_either() {
        for (query, expected) in [
            (
                "query Q($o: String!) { repository(owner: $o) { ref(qualifiedName: \"mutation updateRef\") { id } } }",
                true,
            ),
            (
                "mutation PullRequestCreate($input: CreatePullRequestInput!) { createPullRequest(input: $input) { pullRequest { id url } } }",
                true,
            ),
            (
                "mutation { updateRef(input: {}) { clientMutationId } }",
                false,
            ),
            (
                "mutation { createPullRequest: mergePullRequest(input: {}) { clientMutationId } }",
                false,
            ),
            (
                "mutation { ...F } fragment F on Mutation { deleteRef(input: {}) { clientMutationId } }",
                false,
            ),
            (
                "query A { a } mutation B { addComment { id } createCommitOnBranch { id } }",
                false,
            ),
            ("mutation {", false),
        ] {
            assert_eq!(
                is_allowed(Api::GitHub, "POST /graphql", &json!({"query": query})),
                expected,
                "{query}"
            );
        }
        assert!(!is_allowed(
            Api::GitHub,
            "POST /graphql?query=x",
            &json!({"query": "{ a }"})
        ));
        assert!(
            check_graphql(
                br#"{"query":"{ a }","query":"mutation { updateRef }"}"#,
                MUTATIONS
            )
            .is_err()
        );
        let comment = |text: &str| {
            is_allowed(
                Api::GitLab,
                "POST /api/v4/projects/1/merge_requests/2/notes",
                &json!({"body": text}),
            )
        };
        assert!(comment("ready to /merge") && !comment("done\n /Merge"));
    }
}
