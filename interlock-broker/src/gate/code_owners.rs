//! Who owns a path, by the base's CODEOWNERS, in GitHub's syntax or GitLab's.

use std::io;
use std::path::Path;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use interlock_host::files::{self, IoContext};
use interlock_host::git::Revision;
use interlock_host::policy_file::PolicySource;

use super::approvers::Approvers;
use super::error::GateError;

/// The first of these that exists counts. That is the order of both forges, which each know three of them.
const PLACES: [&str; 4] = [
    ".github/CODEOWNERS",
    "CODEOWNERS",
    "docs/CODEOWNERS",
    GITLAB_PLACE,
];
const GITLAB_PLACE: &str = ".gitlab/CODEOWNERS";
const LINE_ENDS: [char; 2] = ['\n', '\r'];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Forge {
    GitHub,
    GitLab,
}

/// A part of GitLab's file that names owners by itself. GitHub's file is all one.
#[derive(Default)]
struct Section {
    name: String,
    is_optional: bool,
}

struct Line {
    section: usize,
    /// `None` for GitLab's `!pattern`, which takes a path out of its section for good.
    owners: Option<Vec<String>>,
}

#[derive(Default)]
pub(super) struct CodeOwners {
    sections: Vec<Section>,
    globs: GlobSet,
    /// The line that each glob came from.
    lines: Vec<Line>,
    /// The file that they were read from.
    place: &'static str,
    is_unreadable: bool,
}

impl CodeOwners {
    pub(super) fn of(base: &Revision<'_>) -> Result<Self, GateError> {
        for place in PLACES {
            if let Some(bytes) = base.bytes(Path::new(place))? {
                let text = text_of(&bytes).doing("read", base.label(Path::new(place)))?;
                return Self::parse(place, &text).map_err(|cause| GateError::CodeOwners {
                    file: base.label(Path::new(place)),
                    cause,
                });
            }
        }
        Ok(Self::default())
    }

    /// What stands in for a file that cannot be read. It names no owner, and its repair needs an approval.
    pub(super) fn unreadable() -> Self {
        Self {
            is_unreadable: true,
            ..Self::default()
        }
    }

    /// Whether a path is one of the files that may name the owners.
    pub(super) fn is_place(path: &str) -> bool {
        PLACES.contains(&path)
    }

    /// Who must approve a change at a path that may name the owners, if the file in force has any.
    /// Otherwise any approver could make themselves the owner of everything.
    pub(super) fn guardians(&self, path: &str) -> Option<Approvers> {
        if !Self::is_place(path) {
            return None;
        }
        match self.approvers(self.place) {
            Approvers::Anyone if !self.is_unreadable => None,
            owners => Some(owners),
        }
    }

    fn parse(place: &'static str, text: &str) -> Result<Self, globset::Error> {
        let has_sections = text
            .split(LINE_ENDS)
            .any(|line| heading(line.trim()).is_some());
        let forge = if place == GITLAB_PLACE || has_sections && !place.starts_with(".github") {
            Forge::GitLab
        } else {
            Forge::GitHub
        };
        let mut sections = vec![Section::default()];
        let (mut section, mut default_owners) = (0, Vec::new());
        let (mut globs, mut lines) = (GlobSetBuilder::new(), Vec::new());
        for line in text.split(LINE_ENDS).map(str::trim) {
            if let (Forge::GitLab, Some((new, rest))) = (forge, heading(line)) {
                let known = sections.iter().position(|known| known.name == new.name);
                section = known.unwrap_or(sections.len());
                match sections.get_mut(section) {
                    Some(known) => known.is_optional &= new.is_optional,
                    None => sections.push(new),
                }
                default_owners = owners_in(rest);
                continue;
            }
            if line.is_empty() || line.starts_with('#') {
                continue;
            }
            let (pattern, rest) = split_pattern(line);
            let (pattern, owners) = match (forge, pattern.strip_prefix('!'), owners_in(rest)) {
                (Forge::GitLab, Some(excluded), _) => (excluded, None),
                (_, _, own) if own.is_empty() => (&*pattern, Some(default_owners.clone())),
                (_, _, own) => (&*pattern, Some(own)),
            };
            for glob in globs_for(pattern, forge) {
                let mut builder = GlobBuilder::new(&glob);
                globs.add(
                    builder
                        .literal_separator(true)
                        .backslash_escape(true)
                        .build()?,
                );
                let owners = owners.clone();
                lines.push(Line { section, owners });
            }
        }
        Ok(Self {
            sections,
            globs: globs.build()?,
            lines,
            place,
            is_unreadable: false,
        })
    }

    /// The path's owners, or anyone if it has none.
    pub(super) fn approvers(&self, path: &str) -> Approvers {
        let matches = self.globs.matches(path);
        let mut approvers = Approvers::Anyone;
        for (at, section) in self.sections.iter().enumerate() {
            let mut lines =
                (matches.iter().map(|glob| &self.lines[*glob])).filter(|line| line.section == at);
            if section.is_optional || lines.clone().any(|line| line.owners.is_none()) {
                continue;
            }
            if let Some(owners) = lines.next_back().and_then(|line| line.owners.clone())
                && !owners.is_empty()
            {
                approvers = approvers.and(Approvers::Owners(vec![owners]));
            }
        }
        approvers
    }
}

/// A name in a comment may be in any encoding. In UTF-16 no pattern would match, so anyone could approve.
fn text_of(bytes: &[u8]) -> io::Result<String> {
    if bytes.contains(&0) {
        return Err(io::Error::other(
            "it is not UTF-8 text; save it as UTF-8, in a change of its own",
        ));
    }
    files::text_from(String::from_utf8_lossy(bytes).as_bytes())
}

/// Reads `[Name]`, `^[Name]` or `[Name][2]`, and gives the rest of the line too.
fn heading(line: &str) -> Option<(Section, &str)> {
    let unmarked = line.strip_prefix('^').unwrap_or(line);
    let (name, mut rest) = unmarked.strip_prefix('[')?.split_once(']')?;
    if let Some(counted) = rest.strip_prefix('[') {
        rest = counted.split_once(']')?.1;
    }
    let section = Section {
        name: name.to_lowercase(),
        is_optional: line.starts_with('^'),
    };
    (rest.is_empty() || rest.starts_with(char::is_whitespace)).then_some((section, rest))
}

/// The pattern, which ends at the first space that has no backslash before it, and what follows.
fn split_pattern(line: &str) -> (String, &str) {
    let mut pattern = String::new();
    let mut characters = line.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => pattern.extend(characters.next()),
            _ if character.is_whitespace() => break,
            _ => pattern.push(character),
        }
    }
    (pattern, characters.as_str())
}

/// A misspelt owner is kept. Skipping its line, as the forges do, would let anyone approve.
fn owners_in(text: &str) -> Vec<String> {
    let words = text.split_whitespace();
    let owners = words.take_while(|word| !word.starts_with('#'));
    owners.map(String::from).collect()
}

/// The globs for the files that a pattern names, and for those beneath a folder that it names.
fn globs_for(pattern: &str, forge: Forge) -> Vec<String> {
    // The forges match nothing with `./docs`. Doing the same would let anyone approve.
    let pattern = if pattern.starts_with("./") {
        &pattern[1..]
    } else {
        pattern
    };
    let name = pattern.trim_matches('/');
    if name.is_empty() {
        return vec!["**".into()];
    }
    let starts_at_root = pattern.starts_with('/') || forge == Forge::GitHub && name.contains('/');
    let mut glob = String::from(if starts_at_root { "" } else { "**/" });
    for character in name.chars() {
        if "[]{}\\".contains(character) {
            glob.push('\\');
        }
        glob.push(character);
    }
    if pattern.ends_with('/') {
        vec![format!("{glob}/**")]
    } else if pattern.ends_with("/*") {
        vec![glob]
    } else {
        vec![format!("{glob}/**"), glob]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(place: &'static str, text: &str, cases: &[(&str, &str)]) {
        let owners = CodeOwners::parse(place, text).unwrap();
        for (path, expected) in cases {
            let found = match owners.approvers(path) {
                Approvers::Owners(lists) => {
                    Vec::from_iter(lists.iter().map(|list| list.join("|"))).join(" ")
                }
                _ => String::new(),
            };
            assert_eq!(found, *expected, "{path}");
        }
    }

    #[test]
    fn the_last_line_that_matches_names_the_owners() {
        let text = "# all\r\n* @all\r\n*.js\t@js #note\r\n/build/logs/ @a @org/b\r\ndocs/* d@example.com\r\n\
            apps/ @apps\r\n**/tmp @tmp\r\n/apps/open\r\n/my\\ notes @notes\r\n/web/[id]/ @route\r\n/typo ann\r./dot/ @dot";
        check(
            "CODEOWNERS",
            text,
            &[
                (".hidden", "@all"),
                ("src/a.js", "@js"),
                ("src/a.JS", "@all"),
                ("build/logs/deep/a.js", "@a|@org/b"),
                ("x/build/logs/a", "@all"),
                ("docs/a.md", "d@example.com"),
                ("docs/deep/a.md", "@all"),
                ("x/docs/a.md", "@all"),
                ("x/apps/a", "@apps"),
                ("x/apps", "@all"),
                ("x/tmp/a", "@tmp"),
                ("tmp", "@tmp"),
                ("apps/open/a", ""),
                ("my notes/a", "@notes"),
                ("web/[id]/page", "@route"),
                ("web/i/page", "@all"),
                ("typo", "ann"),
                ("dot/a", "@dot"),
            ],
        );
    }

    #[test]
    fn each_of_gitlabs_required_sections_names_its_own() {
        let text = "* @all\n[Docs][2] @writers\n*.md\n!/CHANGES.md\napi/spec.yml @api\n^[Style] @style\n*.md\n\
            [DOCS]\n/CHANGES.md @late\n/README.md @lead\n";
        check(
            "CODEOWNERS",
            text,
            &[
                ("src/a", "@all"),
                ("src/a.md", "@all @writers"),
                ("x/api/spec.yml", "@all @api"),
                ("CHANGES.md", "@all"),
                ("README.md", "@all @lead"),
            ],
        );
    }
}
