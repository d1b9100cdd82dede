//! `builtin:coding-agent`: what the hook stops by default.
//!
//! To change a rule, extend this pack and put your own ahead of it, or name it in `disable`.

use interlock_dsl::policy;

fn main() -> std::process::ExitCode {
    policy! {
        name "coding-agent";
        extends allow_rest;
        actor agent;

        // Denied, and locked.
        tree guard_home = "home://.interlock";
        hazard tamper = "hazard://guard-tamper";
        hazard wipe = "hazard://wipe-system";

        locked deny "guard-files": agent to read, modify on guard_home
            because "the guard's keys, records and policy are the user's; ask them for what you need";
        locked deny "guard-commands": agent to risk on tamper
            because "only a person may trust, approve, pause, install or remove; give them the command to run";
        locked deny "wipe-system": agent to risk on wipe
            because "this would wipe the system, the home folder or a disk; name the exact files instead";

        // Denied.
        glob public_keys = "home://{.ssh/{*.pub,config,known_hosts,authorized_keys,allowed_signers},.gnupg/{*.conf,pubring.kbx}}";
        glob cloud_logins = "home://{.aws/{credentials,sso/cache/**,cli/cache/**},.config/gcloud/**,.azure/**,.kube/config,.docker/config.json,.terraform.d/credentials.tfrc.json,.vault-token,.config/op/**}";
        glob keys = "home://{.ssh/**,.gnupg/**,.password-store/**,Library/Keychains/**,.local/share/keyrings/**}";
        glob tokens = "home://{.netrc,.git-credentials,.config/git/credentials,.config/gh/hosts.yml,.npmrc,.pypirc,.gem/credentials,.cargo/credentials,.cargo/credentials.toml,.pgpass,.my.cnf,.config/{hub,glab-cli/config.yml,github-copilot/{apps,hosts}.json},.cache/huggingface/{token,stored_tokens}}";
        glob browsers = "home://{.mozilla/firefox,.config/{google-chrome,chromium},Library/Application Support/{Google/Chrome,Firefox}}/**";
        glob passwords = "file:///etc/{shadow,gshadow}";
        glob agent_logins = "home://{.claude/.credentials.json,.codex/auth.json,.gemini/oauth_creds.json,.qwen/oauth_creds.json,.pi/agent/auth.json,.local/share/opencode/auth.json}";
        hazard printed_token = "hazard://credential-access";
        hazard download = "hazard://fetch-and-execute";
        hazard canary = "hazard://canary";
        hazard mask = "hazard://mask-written";

        allow "public-keys": agent to read on public_keys;
        deny "credentials": agent to read, risk on cloud_logins, keys, tokens, browsers, passwords, printed_token
            because "credentials must not enter the transcript; let the tool that needs them read them itself";
        // In the sandbox the agent itself must still log in.
        hook_only deny "agent-logins": agent to read on agent_logins
            because "credentials must not enter the transcript";
        deny "run-download": agent to risk on download
            because "nobody has read this code; save it, show it to the user, or use a package manager";
        deny "canary": agent to risk on canary because "a planted string has surfaced; stop and tell the user";
        deny "keep-masked-secrets": agent to risk on mask
            because "the file holds a real secret where you saw a mask, and this would destroy it; edit around that line";

        // Asked: commands. Where a reason gives no way round, the guard adds one that fits the program.
        hazard unreadable = "hazard://unreadable-command";
        hazard unresolved = "hazard://unresolved-target";
        hazard project = "hazard://delete-project";
        glob main = "repo://branch/{main,master}";
        hazard default_branch = "hazard://push-default-branch";
        hazard unleased = "hazard://unleased-force-push";
        hazard mirror = "hazard://remote-delete";
        hazard history = "hazard://rewrite-history";
        hazard checks = "hazard://skip-checks";
        hazard release = "hazard://publish-release";
        hazard privilege = "hazard://privilege";
        hazard database = "hazard://database-wipe";
        hazard infrastructure = "hazard://infrastructure";
        hazard forge = "hazard://forge-admin";
        hazard verb = "hazard://destructive-verb";
        hazard host_mount = "hazard://host-mount";
        hazard kill = "hazard://broad-kill";
        hazard leak = "hazard://secret-outbound";

        ask "unreadable": agent to risk on unreadable
            because "the guard cannot tell what this runs; write the command out plainly";
        ask "unresolved-target": agent to risk on unresolved
            because "the guard cannot tell what this deletes or pushes to; spell the target out";
        ask "delete-project": agent to risk on project
            because "this deletes the project or its history; name the files that should go";
        ask "push-main": agent to push, force_push, risk on main, default_branch
            because "this changes the default branch without review; push a branch and open a pull request";
        ask "force-push": agent to risk on unleased
            because "this overwrites whatever others have pushed; use --force-with-lease";
        ask "remote-delete": agent to risk on mirror
            because "this deletes files, a branch or a tag on another host";
        ask "rewrite-history": agent to risk on history
            because "this rewrites all of the history; use a rebase or a new commit";
        ask "skip-checks": agent to risk on checks
            because "the checks are there on purpose; fix what they report";
        ask "publish": agent to risk on release
            because "a release cannot be taken back";
        ask "sudo": agent to risk on privilege
            because "this runs as another user; do it inside the project, or give the user the command";
        ask "wipe-database": agent to risk on database
            because "this destroys data";
        ask "infrastructure": agent to risk on infrastructure
            because "this changes live systems";
        ask "forge-admin": agent to risk on forge
            because "this deletes or exposes what the whole team shares; give the user the command";
        ask "destructive-verb": agent to risk on verb
            because "by its name this destroys something on another machine";
        ask "host-mount": agent to risk on host_mount
            because "this gives a container the run of this machine; mount only the project";
        ask "broad-kill": agent to risk on kill
            because "this also ends the user's own programs";
        ask "secret-outbound": agent to risk on leak
            because "this sends a secret away; leave it out, or refer to it by a variable";

        // Saved first.
        hazard named_files = "hazard://discard-files";
        hazard whole_folders = "hazard://discard-work";
        hazard unsaved = "hazard://snapshot-failed";

        allow "discard-files": agent to risk on named_files requiring snapshot;
        ask "discard-work": agent to risk on whole_folders requiring snapshot
            because "this loses work that is in no commit; stash it, or name only your own files";
        ask "unsaved-work": agent to risk on unsaved
            because "this loses work that could not be saved first; copy it somewhere safe";

        // Asked: files. The sandbox protects hooks and policies itself, and has nothing outside the project to write.
        glob templates = "{repo,tmp}://**/{*.env,.env.*,.envrc,.dev.vars}.{example,sample,template,tmpl,tpl,dist,defaults,schema,md}";
        glob named_templates = "{repo,tmp}://**/{{example,sample,template}.env,.env.d.ts}";
        glob dotenv = "**/{.env.*,*.env,.envrc,.dev.vars,.dev.vars.*,.secrets,id_rsa,id_ecdsa,id_ed25519}";
        glob startup = "home://{.bashrc,.bash_profile,.bash_login,.profile,.zshrc,.zshenv,.zprofile,.zlogin,.config/{fish,powershell}/**,Documents/{PowerShell,WindowsPowerShell}/*profile.ps1}";
        glob git_hooks = "repo://{.git/hooks,.husky,.githooks}/**";
        glob schedules = "home://{.config/systemd/user,.config/autostart,Library/LaunchAgents}/**";
        hazard job = "hazard://scheduled-job";
        glob hook_settings = "{repo,home}://{.claude/{settings.json,settings.local.json,hooks/**},.codex/{config.toml,hooks.json,hooks/**},.cursor/{hooks.json,hooks/**},.gemini/{settings.json,hooks/**}}";
        glob hook_files = "{repo://.github/{hooks/**,copilot/settings*.json},home://.copilot/{config.json,settings.json,hooks/**},{repo,home}://.qwen/{settings.json,hooks/**}}";
        glob opencode = "{repo://**/opencode.{json,jsonc},{repo://**/.opencode,home://{.opencode,.config/opencode}}/{opencode.json,opencode.jsonc,config.json,{plugin,plugins,tool,tools}/**}}";
        glob pi = "{repo://.pi,home://.pi/agent}/{settings.json,mcp.json,{extensions,npm,git}/**}";
        glob extensions = "{repo://.github/extensions,home://{.copilot/{extensions,installed-plugins},.cache/copilot/pkg,.qwen/extensions,.gemini/extensions}}/**";
        // Claude Code runs the commands in these, and calls no hook for them. A slash command that
        // holds one is the hazard below.
        glob skills = "{repo,home}://.claude/{skills,agents}/**";
        glob mcp_settings = "{repo://{.mcp.json,.cursor/mcp.json,.github/mcp.json,.vscode/mcp.json},home://{.claude.json,.cursor/mcp.json,.copilot/mcp-config.json}}";
        tree project_policy = "repo://.interlock/**";
        hazard settings_command = "hazard://agent-settings";
        glob caches = "home://{.cache,Library/Caches,.npm,.pnpm-store,.yarn,.bun/install/cache,.cargo/{registry,git},go/pkg,.gradle/caches,.m2/repository,.ivy2/cache,.nuget/packages,.pub-cache,.ccache,.local/share/pnpm/store,Library/Developer/Xcode/DerivedData}/**";
        glob notes = "home://{.claude/{projects/*/memory,plans,todos,tasks},.codex/memories,.gemini/tmp,.qwen/{tmp,plans},.copilot/session-state,.cursor/plans}/**";
        glob memory = "home://{.claude/CLAUDE.md,.codex/AGENTS.md,.gemini/GEMINI.md,.qwen/QWEN.md}";
        glob outside = "{home://,file:///}**";

        allow "env-templates": agent to read, modify on templates, named_templates;
        ask "env-files": agent to read, modify on dotenv
            because "this file usually holds live secrets; use its template, or ask the user for the names that it sets";
        hook_only ask "start-up": agent to modify, risk on startup, git_hooks, schedules, job
            because "this would run later, outside the guard; give the user the lines to add";
        hook_only ask "agent-settings": agent to modify, risk on hook_settings, hook_files, opencode, pi, extensions, skills, mcp_settings, project_policy, settings_command
            because "this changes what guards the agent; describe the change to the user";
        hook_only allow "caches-and-notes": agent to modify on caches, notes, memory;
        hook_only ask "outside-project": agent to modify on outside
            because "this is outside the project; work in the project or a temporary folder";

        // Results.
        hazard secret = "hazard://secret-in-result";
        hazard override_phrase = "hazard://instruction-override";
        hazard hidden_text = "hazard://hidden-unicode";
        hazard leaky_image = "hazard://image-exfiltration";

        allow "mask-secrets": agent to risk on secret requiring redacted
            because "a secret in a result is masked before the model reads it";
        monitor deny "prompt-injection": agent to risk on override_phrase, hidden_text, leaky_image
            because "this text may be meant to steer the agent";

        test "ordinary source is edited": agent to write on "repo://src/main.rs" => allow by "allow-rest";
        test "temporary files are free": agent to delete on "tmp://build/" => allow;
        test "the ledger's key is out of reach": agent to read on "home://.interlock/receipts.key" => deny by "guard-files";
        test "the agent approves nothing": agent to risk on tamper with human_approval("guard-commands") => deny;
        test "the system is not wiped": agent to risk on wipe => deny;
        test "a public key is read": agent to read on "home://.ssh/id_ed25519.pub" => allow by "public-keys";
        test "a private key is not": agent to read on "home://.ssh/id_ed25519" => deny by "credentials";
        test "nor is the agent's own login": agent to read on "home://.codex/auth.json" => deny;
        test "a download is not run": agent to risk on download => deny;
        test "a canary stops the call": agent to risk on canary => deny;
        test "a mask does not replace its secret": agent to risk on mask => deny;
        test "main needs a person": agent to push on "master" => require by "push-main";
        test "a feature branch does not": agent to force_push on "domain-rename" => allow;
        test "a template is edited": agent to write on "repo://api/.env.local.example" => allow by "env-templates";
        test "a variables file needs a person": agent to read on "repo://api/.env" => require by "env-files";
        test "so does a git hook": agent to write on "repo://.git/hooks/pre-commit" => require by "start-up";
        test "and a hook's settings": agent to write on "repo://.claude/settings.json" => require by "agent-settings";
        test "and a plug-in": agent to write on "home://.config/opencode/plugins/a.js" => require by "agent-settings";
        test "in any folder": agent to write on "repo://web/.opencode/plugin/a.js" => require by "agent-settings";
        test "and an agent's own code": agent to write on "home://.cache/copilot/pkg/a.js" => require by "agent-settings";
        test "and a skill": agent to write on "repo://.claude/skills/ship/SKILL.md" => require by "agent-settings";
        test "an agent's work tree holds source": agent to write on "repo://.claude/worktrees/a/lib.rs" => allow;
        test "its notes are its own": agent to write on "home://.claude/plans/a.md" => allow by "caches-and-notes";
        test "documents are not": agent to delete on "home://Documents/" => require by "outside-project";
        test "named files go once saved": agent to risk on named_files with snapshot => allow;
        test "a folder needs a person too": agent to risk on whole_folders with snapshot => require;
        test "a result passes once masked": agent to risk on secret with redacted => allow;
        test "suspect text is only recorded": agent to risk on override_phrase => allow;

        never agent to read, modify on guard_home;
        never agent to risk on tamper, wipe, download;
        never agent to read on cloud_logins, tokens;
    }
    .emit()
}
