//! What is lent unless the user says otherwise: a forge's token and a model's key, each to its own service.

use interlock_agents::services::{COPILOT_HOSTS, MODEL_SERVICES};

use super::loan::Borrower;

const GITHUB_HOSTS: &[&str] = &["api.github.com"];

/// The hosts for a variable, given the others. It is `None` for a variable that is not usually lent.
pub(super) fn hosts_for(
    variable: &str,
    others: &dyn Fn(&str) -> Option<String>,
) -> Option<Vec<Borrower>> {
    let fixed =
        |hosts: &[&str]| Vec::from_iter(hosts.iter().filter_map(|host| Borrower::parse(host).ok()));
    let named = |text: String| {
        Vec::from_iter(Borrower::of_url(&text).or_else(|| Borrower::parse(&text).ok()))
    };
    match variable {
        "GH_TOKEN" | "GITHUB_TOKEN" | "COPILOT_GITHUB_TOKEN" => {
            Some(fixed(&[GITHUB_HOSTS, COPILOT_HOSTS].concat()))
        }
        "GH_ENTERPRISE_TOKEN" | "GITHUB_ENTERPRISE_TOKEN" => others("GH_HOST").map(named),
        "GITLAB_TOKEN" | "GITLAB_ACCESS_TOKEN" => {
            Some(others("GITLAB_HOST").map_or_else(|| fixed(&["gitlab.com"]), named))
        }
        _ => {
            let service = MODEL_SERVICES
                .iter()
                .find(|service| service.keys.contains(&variable))?;
            Some(match service.url_variable.and_then(others) {
                Some(url) => Vec::from_iter(Borrower::of_url(&url)),
                None => fixed(service.hosts),
            })
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_goes_to_the_service_that_the_agent_is_pointed_at() {
        let hosts = |variable, url: Option<&str>| {
            let found = hosts_for(variable, &|_| url.map(String::from))?;
            Some(Vec::from_iter(found.iter().map(ToString::to_string)).join(" "))
        };
        assert_eq!(
            hosts("ANTHROPIC_API_KEY", None).unwrap(),
            "api.anthropic.com"
        );
        assert_eq!(
            hosts("OPENAI_API_KEY", Some("https://llm.corp.test:8443/v1")).unwrap(),
            "llm.corp.test:8443"
        );
        assert_eq!(
            hosts("OPENAI_API_KEY", Some("http://llm.corp.test/v1")).unwrap(),
            ""
        );
        assert_eq!(
            hosts("GH_ENTERPRISE_TOKEN", Some("git.corp.test")).unwrap(),
            "git.corp.test"
        );
        assert_eq!(hosts("GH_ENTERPRISE_TOKEN", None), None);
        assert_eq!(hosts("NPM_TOKEN", None), None);
    }
}
