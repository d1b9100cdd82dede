//! The agent drafts a report, and only the broker can put a checked one in place.

use interlock_dsl::policy;

fn main() -> std::process::ExitCode {
    policy! {
        name "quarterly-report.v1";

        actor agent;
        actor publisher;

        file report = "repo://published/report.csv";
        tree project = "repo://**";

        deny "hands-off-report": agent to modify, publish on report
            because "write a draft, then run `interlock propose DRAFT repo://published/report.csv`";
        allow "work-freely": agent to read, modify on project;
        allow "publish-checked": publisher to publish on report
            requiring policy_hash_match, staged_hash_match, receipt_status("totals.v1", "balanced")
            because "the totals must add up";

        test "the agent drafts": agent to write on "repo://drafts/report.csv" => allow;
        test "the agent cannot overwrite the report": agent to write on report => deny;
        test "an unchecked draft waits": publisher to publish on report with policy_hash_match => require;
        test "a checked draft is published": publisher to publish on report
            with policy_hash_match, staged_hash_match, receipt_status("totals.v1", "balanced") => allow;
        never agent to modify, publish on report;
    }
    .emit()
}
