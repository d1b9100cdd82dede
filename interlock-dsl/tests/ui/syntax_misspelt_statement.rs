fn main() {
    let _ = interlock_dsl::policy! {
        name "case.v1";
        actor agent;
        tre source = "repo://src/**"; // wrong
        alow "edit": agent to write on source; // wrong
        test "edits": agent to write on source => allow by "edit";
    };
}
