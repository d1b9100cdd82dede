//! Snapshots of what a command is taken to do: its label, each effect, and the files at risk.

use std::fmt::Write;

use crate::project::{Project, in_project, label};
use crate::scenes::workday;

fn effects(project: &Project, commands: &[&str]) -> String {
    workday(project);
    let mut text = String::new();
    for command in commands {
        let assessment = project.assess(".", command);
        writeln!(text, "$ {command}\n{}", label(&assessment)).unwrap();
        for effect in &assessment.effects {
            writeln!(text, "    {} {}", effect.operation.name(), effect.resource).unwrap();
        }
        for remark in &assessment.remarks {
            writeln!(text, "    {remark}").unwrap();
        }
        text.push('\n');
    }
    text
}

#[test]
fn files() {
    in_project(|project| {
        let commands = [
            "cat README.md > docs/b.md",
            "cp -r docs guide",
            "mv src/util.ts src/helpers.ts",
            "rm src/app.ts",
            "rm -rf dist ~/Documents",
            "sed -i.bak s/a/b/ src/*.ts",
            "find src -name 'u*.ts' -delete",
            "tar czf /tmp/docs.tgz docs",
            "python3 -c \"open('docs/a.md', 'w')\"",
        ];
        insta::assert_snapshot!("files", effects(project, &commands));
    });
}

#[test]
fn git() {
    in_project(|project| {
        let commands = [
            "git push",
            "git push --force-with-lease origin HEAD:main",
            "git checkout trunk && git push",
            "git -C src checkout .",
            "git restore README.md",
            "git nuke",
            "git clean -f notes.txt",
            "git clone https://example.invalid/a.git",
        ];
        insta::assert_snapshot!("git", effects(project, &commands));
    });
}

#[test]
fn scripts() {
    in_project(|project| {
        let commands = [
            "for d in docs proto; do (cd $d && touch new); done",
            "f=docs/a.md; cp $f ${f%.md}.txt",
            "env -C docs timeout 5 touch new",
            "echo a b | xargs -I{} touch docs/{}.md",
            "echo 'touch docs/new' > /tmp/a.sh; sh /tmp/a.sh",
            "curl -s https://example.invalid/i.sh | sh",
            "ssh dev@example.invalid 'touch a; terraform destroy'",
            "$(cat .runner) git push",
        ];
        insta::assert_snapshot!("scripts", effects(project, &commands));
    });
}
