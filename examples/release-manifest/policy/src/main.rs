//! Other actors and other evidence go through the same broker: it knows no schema of its own.

use interlock_dsl::policy;

fn main() -> std::process::ExitCode {
    policy! {
        name "firmware-updates.v1";

        actor builder as "build-job";
        actor releaser as "release-job";

        tree staging = "repo://staging/**";
        file manifest = "repo://updates/stable.json";

        allow "assemble": builder to read, modify on staging;
        deny "builder-cannot-release": builder to modify, publish on manifest
            because "devices install whatever this file names";
        allow "release": releaser to publish on manifest
            requiring staged_hash_match, target_hash_match,
                receipt_status("hardware-lab.v2", "booted"), receipt_status("rollback-drill.v1", "passed");

        test "the build job stages": builder to write on staging => allow;
        test "the build job cannot release": builder to publish on manifest => deny;
        test "one check is not enough": releaser to publish on manifest
            with staged_hash_match, target_hash_match, receipt_status("hardware-lab.v2", "booted") => require;
        never builder to modify, publish on manifest;
    }
    .emit()
}
