//! The words of [`policy!`](crate::policy), as items for an IDE to complete and describe.

#![allow(non_upper_case_globals)]

/// An actor that a policy declares.
pub struct Actor;
/// A resource that a policy declares.
pub struct Resource;

macro_rules! words {
    ($(#[$about:meta])* $module:ident: $kind:ident { $($(#[$doc:meta])* $word:ident,)+ }) => {
        $(#[$about])*
        pub struct $kind;

        $(#[$about])*
        pub mod $module {
            $($(#[$doc])* pub const $word: super::$kind = super::$kind;)+

            /// Stands where a word is still to be typed.
            #[doc(hidden)]
            pub const __empty_slot: () = ();
        }
    };
}

words! {
    /// What a statement starts with.
    statements: Statement {
        /// `name "acme.v1";` names the policy.
        name,
        /// `extends acme::base(), "../team.json", allow_rest;` inherits from a policy, a spec file or a built-in pack.
        extends,
        /// `disable "rule-id";` leaves out an inherited rule that is not locked.
        disable,
        /// `actor agent;` declares who can ask. `as "an-id"` gives an id that is no identifier.
        actor,
        /// `group machines = agent, bot;` names several actors at once.
        group,
        /// `file lock = "repo://Cargo.lock";` declares exactly one path.
        file,
        /// `tree source = "repo://src/**";` declares a folder and all beneath it.
        tree,
        /// `glob keys = "repo://**/*.{pem,key}";` declares every URI that fits a pattern.
        glob,
        /// `branch main = "repo://branch/main";` declares a remote branch.
        branch,
        /// `process make = "exec://make/";` declares exactly one command.
        process,
        /// `command destroy = "terraform [-*] destroy";` declares the commands that start with these words.
        command,
        /// `host docs = "net://example.org";` declares a network host.
        host,
        /// `tool merge = "mcp://github/merge";` declares one of the agent's tools.
        tool,
        /// `hazard piped = "hazard://fetch-and-execute";` declares a finding of a detector.
        hazard,
        /// `allow "id": ACTOR to VERBS on RESOURCES requiring EVIDENCE because "reason";` permits.
        allow,
        /// `deny "id": ACTOR to VERBS on RESOURCES because "reason";` refuses.
        deny,
        /// `ask "id": ACTOR to VERBS on RESOURCES;` permits once a person approves.
        ask,
        /// `generated RESOURCE by "command";` denies edits, and lets the broker publish the command's output.
        generated,
        /// `allow_rest machines;` lets an actor or a group do whatever no other rule decides, except to publish.
        allow_rest,
        /// Before a rule: a policy that extends this one can neither disable it nor get ahead of it.
        locked,
        /// Before a rule: the sandbox and the gate skip it.
        hook_only,
        /// Before a rule: a match is recorded, and later rules decide.
        monitor,
        /// `detector "oversized-result" with max_bytes = 100_000;` sets a detector's parameters.
        detector,
        /// `test "name": ACTOR to VERB on "URI" with EVIDENCE => OUTCOME by "rule";` becomes a test vector.
        test,
        /// `never ACTOR to VERBS on RESOURCES;` is proved over every request, with any evidence.
        never,
    }
}

words! {
    /// What joins the parts of a statement.
    connectives: Connective {
        /// `to read, write`: the verbs.
        to,
        /// `on source, manifest`: the resources, or in a test one resource or a URI.
        on,
        /// `on docs except drafts`: the rule does not match there, and later rules still apply.
        except,
        /// `requiring not_merged`: the outcome is `require` until a request has this evidence.
        requiring,
        /// `because "reason"`: why, and what to do instead. The agent reads this.
        because,
        /// `with snapshot`: the evidence that a test's request has.
        with,
        /// `by "text"`: the command of `generated`, or the rule that must decide a test.
        by,
    }
}

words! {
    /// What an actor does.
    verbs: Verb {
        /// Read a file.
        read,
        /// Create or change a file.
        write,
        /// Remove a file or folder.
        delete,
        /// Move a path away.
        rename_from,
        /// Move something onto a path.
        rename_to,
        /// Write, delete and both renames.
        modify,
        /// Have the broker put a staged file in place.
        publish,
        /// Add commits to a remote branch.
        push,
        /// Overwrite or delete a remote branch.
        force_push,
        /// Start a program.
        execute,
        /// Reach a host.
        connect,
        /// Use one of the agent's tools.
        call,
        /// Make a call in which a detector found a hazard.
        risk,
    }
}

words! {
    /// Evidence that an allow can ask for.
    requirements: Evidence {
        /// The request claims the hash of the policy in force.
        policy_hash_match,
        /// The broker hashed the staged bytes itself.
        staged_hash_match,
        /// The target is what the publisher expected to replace.
        target_hash_match,
        /// `receipt_status("schema", "status")`: such an envelope is bound to the staged bytes.
        receipt_status,
        /// `human_approval("id")`: a person gave this approval.
        human_approval,
        /// What a detector found has been masked.
        redacted,
        /// The work that would be lost has been saved.
        snapshot,
        /// The path is not on the default or base branch.
        not_merged,
        /// `generated_by("command")`: the broker made the content by running this command.
        generated_by,
        /// `signed_by("ssh-ed25519 AAAA…")`: the evidence is signed by one of these keys.
        signed_by,
    }
}

words! {
    /// What a test expects.
    outcomes: Outcome {
        /// The request goes ahead.
        allow,
        /// The request lacks evidence, such as an approval.
        require,
        /// The request is refused.
        deny,
        /// The request is malformed.
        fault,
    }
}

words! {
    /// A built-in policy.
    packs: Pack {
        /// Allows the agent whatever was not decided before, except to publish.
        allow_rest,
        /// What the hook stops by default: credentials, destruction, pushes to main and their kind. It allows the rest.
        coding_agent,
        /// Allows the agents' own hosts, the forges and the package registries, and denies every other host.
        only_known_hosts,
    }
}
