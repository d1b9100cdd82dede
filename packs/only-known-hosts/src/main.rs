//! `builtin:only-known-hosts`: the hosts that a day's work needs, and no others.
//!
//! To add a host, extend this pack and allow the host in a rule of your own. To drop a group, name its rule in `disable`.

use interlock_dsl::policy;

fn main() -> std::process::ExitCode {
    policy! {
        name "only-known-hosts";
        actor agent;

        glob claude_hosts = "net://{api.anthropic.com,console.anthropic.com,platform.claude.com,claude.ai}:443";
        glob codex_hosts = "net://{api.openai.com,auth.openai.com,chatgpt.com}:443";
        glob gemini_hosts = "net://{generativelanguage,cloudcode-pa,oauth2}.googleapis.com:443";
        glob copilot_hosts = "net://api.{,individual.,business.,enterprise.}githubcopilot.com:443";
        glob cursor_hosts = "net://*.cursor.sh:443";
        glob qwen_hosts = "net://{chat.qwen.ai,portal.qwen.ai,dashscope.aliyuncs.com,dashscope-intl.aliyuncs.com}:443";
        glob opencode_hosts = "net://{opencode.ai,models.dev,openrouter.ai}:443";

        glob github_hosts = "net://{{,api.,codeload.,uploads.}github.com,{raw,objects,release-assets}.githubusercontent.com}:443";
        glob gitlab_hosts = "net://gitlab.com:443";

        glob npm_hosts = "net://{registry.npmjs.org,registry.yarnpkg.com,repo.yarnpkg.com,nodejs.org,jsr.io,npm.jsr.io}:443";
        glob python_hosts = "net://{pypi.org,files.pythonhosted.org,conda.anaconda.org,repo.anaconda.com}:443";
        glob rust_hosts = "net://{{,index.,static.}crates.io,static.rust-lang.org}:443";
        glob go_hosts = "net://{proxy,sum}.golang.org:443";
        glob jvm_hosts = "net://{repo.maven.apache.org,repo1.maven.org,{plugins,plugins-artifacts,services}.gradle.org}:443";
        glob other_registries = "net://{{,index.}rubygems.org,api.nuget.org,repo.packagist.org,{repo,builds}.hex.pm,pub.dev}:443";

        glob any_host = "net://**";

        allow "agent-hosts": agent to connect on claude_hosts, codex_hosts, gemini_hosts, copilot_hosts, cursor_hosts, qwen_hosts, opencode_hosts;
        allow "forges": agent to connect on github_hosts, gitlab_hosts;
        allow "registries": agent to connect on npm_hosts, python_hosts, rust_hosts, go_hosts, jvm_hosts, other_registries;
        deny "other-hosts": agent to connect on any_host
            because "the project lists the hosts that may be reached; ask the user to allow this one";

        test "the agent reaches its model": agent to connect on "net://api.anthropic.com:443" => allow by "agent-hosts";
        test "a pull request is opened": agent to connect on "net://api.github.com:443" => allow by "forges";
        test "packages are installed": agent to connect on "net://pypi.org:443" => allow by "registries";
        test "only over TLS": agent to connect on "net://pypi.org:80" => deny;
        test "a look-alike is refused": agent to connect on "net://pypi.org.example.org:443" => deny by "other-hosts";
    }
    .emit()
}
