//! A value that has the shape of a secret, and tells nothing else of it.

use std::fs;
use std::io::Write;
use std::path::Path;

use interlock_host::files::{FileError, IoContext, if_there};
use interlock_host::random::random_hex;
use interlock_ir::Hash;

/// The starts by which programs tell kinds of token apart, the longer ones first.
const PREFIXES: &str = "sk-ant-api03- sk-ant-oat01- sk-ant- sk-proj- sk-svcacct- sk-or-v1- sk- github_pat_ ghp_ gho_ ghu_ ghs_ glpat- \
    AIza npm_ pypi- hf_ xoxb- xoxp- sk_live_ sk_test_ eyJ";
const DIGITS: &[u8] = b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

/// The same for the same secret and salt, since an agent may remember which key a person has accepted.
pub(super) fn stand_in(secret: &str, salt: &[u8]) -> String {
    let prefix = PREFIXES
        .split_whitespace()
        .find(|prefix| secret.len() > prefix.len() && secret.starts_with(prefix));
    let (prefix, rest) = secret.split_at(prefix.map_or(0, str::len));
    let is_hex = rest
        .bytes()
        .all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f' | b'-'));
    let digits = if is_hex { &DIGITS[..16] } else { DIGITS };
    let mut text = String::from(prefix);
    for (at, byte) in rest.bytes().enumerate() {
        if is_hex && byte == b'-' || prefix == "eyJ" && byte == b'.' {
            text.push(byte.into());
            continue;
        }
        let hash = Hash::of(&[salt, &at.to_le_bytes(), secret.as_bytes()].concat());
        let tail = &hash.as_str()[hash.as_str().len() - 4..];
        let number = usize::from_str_radix(tail, 16).expect("a hash ends in hexadecimal digits");
        text.push(digits[number % digits.len()].into());
    }
    text
}

/// The user's salt, which is made when it is first needed. Without it, a stand-in would confirm a guess.
pub(super) fn salt(dir: &Path) -> Result<Vec<u8>, FileError> {
    let path = dir.join("stand-in.salt");
    if let Some(known) = if_there(fs::read(&path))
        .doing("read", &path)?
        .filter(|known| !known.is_empty())
    {
        return Ok(known);
    }
    let made = random_hex::<32>()?.into_bytes();
    let mut file = tempfile::NamedTempFile::new_in(dir).doing("write", &path)?;
    file.write_all(&made).doing("write", &path)?;
    file.persist(&path)
        .map_err(|failed| failed.error)
        .doing("write", &path)?;
    Ok(made)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_keeps_the_length_and_a_known_start_and_no_more() {
        for (secret, start) in [
            ("ghp_plumOrchard71plumOrchard", "ghp_"),
            ("sk-ant-api03-plum_Orchard-71", "sk-ant-api03-"),
            ("plum-Orchard-71", ""),
        ] {
            let made = stand_in(secret, b"salt");
            assert_eq!(made.len(), secret.len());
            let rest = made.strip_prefix(start).unwrap();
            assert!(
                rest.bytes().all(|byte| byte.is_ascii_alphanumeric()) && !rest.contains("plum"),
                "{made}"
            );
            assert_eq!(made, stand_in(secret, b"salt"));
            assert_ne!(made, stand_in(secret, b"other"));
        }
        let made = stand_in("0a1b2c3d-0a1b", b"salt");
        assert_eq!(made.find(|c: char| !c.is_ascii_hexdigit()), Some(8));
    }
}
