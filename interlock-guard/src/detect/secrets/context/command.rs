//! Passwords that a program knows by their place, and that have no name beside them.

use super::token::Token;
use crate::detect::secrets::Secret;
use crate::detect::secrets::name::Class;
use crate::detect::secrets::text::{contains_any, is_name_byte, run_end, skip_blanks, up_to};
use crate::detect::secrets::value::Syntax;

/// A flag is this near to its program's name.
const MAX_COMMAND: usize = 256;

fn password(line: &[u8], token: Token) -> Option<Secret> {
    let range = token.secret(line, Class::Password, Syntax::Literal)?;
    Some(Secret::new(range, "password"))
}

/// The password after the flag at `at`, as in `curl -u me:…` and `mysql -p…`.
pub(super) fn flag_value(line: &[u8], at: usize) -> Option<Secret> {
    let before = &line[at.saturating_sub(MAX_COMMAND)..at];
    let command = before.rsplit(|byte| b";|&".contains(byte)).next()?;
    let runs = |programs: &[&str]| contains_any(command, programs);
    let value = match line[at..] {
        [b' ', b'-', b'u', ..] => return login(line, at + 3, command),
        [b'-', b'u', b's', b'e', b'r', b' ' | b'=', ..] => return login(line, at + 6, command),
        [b' ', b'-', b'a', ..] if runs(&["redis-cli", "valkey-cli"]) => at + 4,
        [b' ', b'-', b'p', b' ', ..] if command.ends_with(b"sshpass") => at + 4,
        [b' ', b'-', b'p', b' ', ..]
            if runs(&[" login", "mongosh", "mongodump", "mongorestore"]) =>
        {
            at + 4
        }
        // After `-p` and a space, MySQL takes the name of a database.
        [b' ', b'-', b'p', b' ', ..] => return None,
        [b' ', b'-', b'p', ..]
            if runs(&["mysql ", "mysqldump", "mysqladmin", "mariadb", "sshpass"]) =>
        {
            at + 3
        }
        _ => return None,
    };
    password(line, Token::at(line, value))
}

fn login(line: &[u8], flag_end: usize, command: &[u8]) -> Option<Secret> {
    // A long `curl` command is often continued over several lines.
    if !contains_any(command, &["curl"]) && !matches!(command.trim_ascii(), b"" | b"-") {
        return None;
    }
    let mut token = Token::at(line, skip_blanks(line, flag_end));
    let colon = run_end(
        up_to(line, token.start + MAX_COMMAND),
        token.start,
        |byte| is_name_byte(byte) || b"@$+{}/".contains(&byte),
    );
    if line.get(colon) != Some(&b':') {
        return None;
    }
    token.start = colon + 1;
    // `docker run -u 1000:1000` names a user and a group.
    let syntax = if contains_any(command, &["curl"]) {
        Syntax::Literal
    } else {
        Syntax::Bare
    };
    let range = token.secret(line, Class::Password, syntax)?;
    Some(Secret::new(range, "password"))
}

/// The string after `IDENTIFIED BY`, whose `FIED` is at `at`.
pub(super) fn sql_password(line: &[u8], at: usize) -> Option<Secret> {
    let token = Token::at(line, skip_blanks(line, at + "FIED BY".len()));
    if !line[..at].ends_with(b"IDENTI") || !token.is_quoted() {
        return None;
    }
    password(line, token)
}

/// The last field of `host:5432:database:user:password`, whose port is at `at`.
pub(super) fn pgpass_password(line: &[u8], at: usize) -> Option<Secret> {
    let mut start = at + ":5432:".len();
    for _ in 0..2 {
        let end = run_end(up_to(line, start + 64), start, |byte| {
            is_name_byte(byte) || byte == b'*'
        });
        if end == start || line.get(end) != Some(&b':') {
            return None;
        }
        start = end + 1;
    }
    password(line, Token::at(line, start))
}
