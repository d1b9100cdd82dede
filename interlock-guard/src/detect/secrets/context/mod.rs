//! Secrets that the text around them gives away. Lines are read in order, and none is looked at twice.

mod assignment;
mod command;
mod key_block;
mod manifest;
mod name;
mod pair;
mod table;
mod token;

use self::key_block::KeyBlock;
use self::manifest::Manifest;
use self::name::Name;
use self::pair::Awaited;
use self::table::Column;
use super::Secret;
use super::name::{Class, classify};
use super::prefilter::{Keyword, Keywords};
use super::text::{after_escape, ends_with, is_name_byte, run_end, run_start, up_to};

const MAX_NAME: usize = 96;

/// What earlier lines say about the next ones.
#[derive(Clone, Default)]
pub(super) struct Context {
    key_block: Option<KeyBlock>,
    manifest: Option<Manifest>,
    awaited: Option<Awaited>,
    columns: Vec<Column>,
}

impl Context {
    /// Adds the secrets in the next lines.
    pub(super) fn find(&mut self, text: &[u8], found: &mut Vec<Secret>) {
        let mut keywords = Keywords::new(text);
        let mut keyword = keywords.at_or_after(0);
        let mut start = 0;
        while start < text.len() {
            if self.is_idle() {
                let Some((at, _)) = keyword else { return };
                start += memchr::memrchr(b'\n', &text[start..at]).map_or(0, |newline| newline + 1);
            }
            let end =
                memchr::memchr(b'\n', &text[start..]).map_or(text.len(), |length| start + length);
            let line = &text[start..end];
            let line = line.strip_suffix(b"\r").unwrap_or(line);
            let known = found.len();
            self.follow_up(line, found);
            while let Some((at, kind)) = keyword
                && at < end
            {
                let count = found.len();
                let mut read = self.read_keyword(line, at - start, kind, found);
                if let Some(secret) = found[count..].last() {
                    read = read.max(secret.range.end);
                }
                keyword = keywords.at_or_after((start + read).max(at + 1));
            }
            for secret in &mut found[known..] {
                secret.range = start + secret.range.start..start + secret.range.end;
            }
            start = end + 1;
        }
    }

    fn is_idle(&self) -> bool {
        self.key_block.is_none()
            && self.manifest.is_none()
            && self.awaited.is_none()
            && self.columns.is_empty()
    }

    fn follow_up(&mut self, line: &[u8], found: &mut Vec<Secret>) {
        self.key_block = self.key_block.and_then(|block| block.read(line, found));
        self.manifest = self
            .manifest
            .and_then(|manifest| manifest.read(line, found));
        self.awaited = self.awaited.and_then(|awaited| awaited.read(line, found));
        self.columns.retain_mut(|column| column.read(line, found));
    }

    /// Returns how far the line has been read.
    fn read_keyword(
        &mut self,
        line: &[u8],
        at: usize,
        keyword: Keyword,
        found: &mut Vec<Secret>,
    ) -> usize {
        match keyword {
            Keyword::Name => return self.read_name(line, at, found),
            Keyword::Flag => found.extend(command::flag_value(line, at)),
            Keyword::SqlPassword => found.extend(command::sql_password(line, at)),
            Keyword::PostgresPort => found.extend(command::pgpass_password(line, at)),
            Keyword::Manifest => {
                self.manifest = Manifest::at_version(line, at, found).or(self.manifest)
            }
            Keyword::PuttyKey if line[..at].ends_with(b"Private") => {
                self.key_block = Some(KeyBlock::default())
            }
            Keyword::PuttyKey => {}
        }
        at
    }

    fn read_name(&mut self, line: &[u8], at: usize, found: &mut Vec<Secret>) -> usize {
        let start = run_start(line, at, MAX_NAME, is_name_byte);
        let start = after_escape(line, start)
            .filter(|&word| word <= at)
            .unwrap_or(start);
        let end = run_end(up_to(line, at + MAX_NAME), at, is_name_byte);
        if let Some(body) = key_block::header_end(line, at) {
            self.key_block = KeyBlock::start(line, body, found);
            return body;
        }
        if line[..end].ends_with(b"kind: Secret") {
            self.manifest = Some(Manifest::default());
        }
        if is_prose(line, end) {
            return end;
        }
        let Some(class) = class_of(line, start, end) else {
            return end;
        };
        let name = Name {
            line,
            start,
            end,
            class,
        };
        let count = found.len();
        assignment::find(name, found);
        if found.len() == count {
            if let Some(awaited) = Awaited::after(name, found) {
                self.awaited = Some(awaited);
            }
            if self.columns.len() < table::MAX_COLUMNS {
                self.columns.extend(Column::headed_by(name));
            }
        }
        end
    }
}

/// Whether a plain word follows a name, as in `token expired`. Most keywords in a log are ruled out so.
fn is_prose(line: &[u8], name_end: usize) -> bool {
    if line.get(name_end) != Some(&b' ') {
        return false;
    }
    let end = run_end(up_to(line, name_end + 12), name_end + 1, |byte| {
        byte.is_ascii_lowercase()
    });
    let word = &line[name_end + 1..end];
    let leads_to_value = matches!(word, b"" | b"for" | b"is" | b"of" | b"set" | b"to" | b"was");
    !leads_to_value && matches!(line.get(end), None | Some(b' ' | b':' | b','))
}

fn class_of(line: &[u8], start: usize, end: usize) -> Option<Class> {
    let (name, before) = (&line[start..end], &line[..start]);
    if ends_with(name, "sig") || ends_with(name, "signature") {
        // Only a URL's signature lets its holder in.
        let is_parameter = matches!(before.last(), Some(b'?' | b'&' | b';'))
            || before.ends_with(b"\\u0026")
            || ends_with(name, "accesssignature");
        return (is_parameter && line.get(end) == Some(&b'=')).then_some(Class::Possible);
    }
    // Test runners print this before a test's name.
    if name == b"PASS" && line.get(end) != Some(&b'=') {
        return None;
    }
    let class = classify(name)?;
    match before.last() {
        Some(b'?' | b'&') if class == Class::Vague => Some(Class::Possible),
        // A label for people has spaces: `API key`, `Public key`.
        Some(b' ') if class == Class::Vague => {
            let label = run_start(line, start - 1, MAX_NAME, |byte| byte.is_ascii_alphabetic());
            classify(&line[label..end]).map(|labelled| {
                if labelled == Class::Secret {
                    labelled
                } else {
                    class
                }
            })
        }
        _ => Some(class),
    }
}
