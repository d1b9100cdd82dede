//! Commands that run only if a file is absent, as in `[ -f .env ] || cp .env.example .env`.

use std::path::PathBuf;

use interlock_host::paths::normalize;
use interlock_shell::getopt::lists;
use interlock_shell::{Connector, Node, Part, Word};

use super::state::Shell;

/// A test of whether a file is there.
pub(super) struct FileTest {
    file: PathBuf,
    /// What joins the test to a command that runs only without the file.
    if_absent: Connector,
}

impl FileTest {
    fn negated(self) -> Self {
        let if_absent = match self.if_absent {
            Connector::And => Connector::Or,
            Connector::Or => Connector::And,
        };
        Self { if_absent, ..self }
    }
}

impl Shell<'_, '_> {
    /// The test that a statement is, if it is one and nothing more.
    pub(super) fn file_test(&mut self, node: &Node) -> Option<FileTest> {
        let command = match node {
            Node::Sequence(nodes) if nodes.len() == 1 => return self.file_test(&nodes[0]),
            Node::Negated(inner) => return self.file_test(inner).map(FileTest::negated),
            Node::Command(command) if command.redirects.is_empty() => command,
            _ => return None,
        };
        // The words are expanded once more when the test is followed, so they must run nothing.
        let is_inert = |part: &Part| {
            matches!(
                part,
                Part::Bare(_)
                    | Part::Quoted(_)
                    | Part::Variable {
                        operation: None,
                        ..
                    }
            )
        };
        let is_named = |word: &Word, name: &str| matches!(&word[..], [Part::Bare(text) | Part::Quoted(text)] if text == name);
        let words = match &command.words[..] {
            [name, words @ ..] if is_named(name, "test") => words,
            [name, words @ .., _] if is_named(name, "[") => words,
            _ => return None,
        };
        if !words.iter().flatten().all(is_inert) {
            return None;
        }
        let (operator, file, if_absent) = match &self.expand_all(words)[..] {
            [operator, file] => (operator.clone(), file.clone(), Connector::Or),
            [not, operator, file] if not.text == "!" => {
                (operator.clone(), file.clone(), Connector::And)
            }
            _ => return None,
        };
        if !lists("-e -f -s", &operator.text) || !file.is_known() || file.glob.is_some() {
            return None;
        }
        let file = normalize(&self.locate(&file.text)?);
        file.is_file().then_some(FileTest { file, if_absent })
    }

    /// Follows what this connector joins to a test.
    pub(super) fn after_test(
        &mut self,
        test: &FileTest,
        connector: Connector,
        follow: impl FnOnce(&mut Self) -> String,
    ) -> String {
        if connector != test.if_absent {
            return follow(self);
        }
        self.effects.found_absent.push(test.file.clone());
        let output = follow(self);
        self.effects.found_absent.pop();
        output
    }
}
