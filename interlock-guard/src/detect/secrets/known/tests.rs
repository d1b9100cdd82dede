use base64ct::{Base64, Base64UrlUnpadded, Encoding};

use super::KnownValues;
use crate::detect::secrets::Scanner;

const VALUES: [&str; 7] = [
    "plum-Orchard-71",
    "p@s/w0r+",
    "\"quo\\ted\" & <odd>",
    "größe~?>~?>~😀 9",
    "100%41sure\\",
    "two lines\nof a value",
    "a-rather-long-value-that-is-sure-to-be-wrapped-in-base64-whatever-comes-before-it",
];

fn known(value: &str) -> KnownValues {
    KnownValues::new([(value.into(), "it".into())])
}

/// The text with a `*` for each run of bytes that were found.
fn starred(known: &KnownValues, text: &str) -> String {
    let mut found = Vec::new();
    known.find(text.as_bytes(), &mut found);
    let mut out = String::new();
    for (at, character) in text.char_indices() {
        if !found.iter().any(|secret| secret.range.contains(&at)) {
            out.push(character);
        } else if !out.ends_with('*') {
            out.push('*');
        }
    }
    out
}

fn percent(value: &str, kept: &str) -> String {
    let spell = |byte: u8| match byte.is_ascii_alphanumeric() || kept.as_bytes().contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    value.bytes().map(spell).collect()
}

fn json(value: &str) -> String {
    let quoted = serde_json::to_string(value).unwrap();
    quoted[1..quoted.len() - 1].into()
}

fn escaped_spellings(value: &str) -> Vec<String> {
    let unit = |unit: u16| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    let as_units: String = value.encode_utf16().map(unit).collect();
    vec![
        value.into(),
        percent(value, ""),
        percent(value, "-._~/"),
        percent(value, "-._* ").replace(' ', "+"),
        percent(&percent(value, "-"), "-"),
        json(value),
        json(value).replace('/', "\\/"),
        json(&json(value)),
        json(&as_units),
        as_units,
    ]
}

fn wrapped(text: &str, line_break: &str) -> String {
    let lines: Vec<_> = text.as_bytes().chunks(76).collect();
    String::from_utf8(lines.join(line_break.as_bytes())).unwrap()
}

#[test]
fn a_value_is_found_however_it_is_escaped_and_wherever_it_starts() {
    for value in VALUES {
        let known = known(value);
        for spelling in escaped_spellings(value) {
            for indent in 0..6 {
                let before = ".".repeat(indent);
                let text = format!("{before}{spelling}, and on");
                assert_eq!(starred(&known, &text), format!("{before}*, and on"));
            }
        }
    }
}

#[test]
fn a_value_is_found_in_base64_at_any_offset_and_across_wrapped_lines() {
    for value in VALUES {
        let known = known(value);
        let alone = Base64::encode_string(value.as_bytes());
        assert_eq!(starred(&known, &format!("({alone})")), "(*)");
        for offset in 0..120 {
            let plain = format!("{}{value}..", ".".repeat(offset));
            let standard = Base64::encode_string(plain.as_bytes());
            for text in [
                Base64UrlUnpadded::encode_string(plain.as_bytes()),
                percent(&standard, ""),
                wrapped(&standard, "\n"),
                wrapped(&standard, "\r\n"),
                wrapped(&standard, "\\n"),
            ] {
                assert_eq!(starred(&known, &text).matches('*').count(), 1, "{text}");
            }
        }
    }
}

#[test]
fn part_of_a_value_is_not_found() {
    let known = known("plum-Orchard-71");
    for text in ["plum-Orchard-7", "lum-Orchard-71", "plum%2EOrchard-71"] {
        assert_eq!(starred(&known, text), text);
    }
}

#[test]
fn a_mask_is_not_masked_again() {
    let text = "[masked:github-token] github-token";
    assert_eq!(
        starred(&known("github-token"), text),
        "[masked:github-token] *"
    );
}

#[test]
fn each_start_of_a_spelling_is_unfinished() {
    for value in VALUES {
        let known = known(value);
        let mut spellings = escaped_spellings(value);
        spellings.push(wrapped(
            &Base64UrlUnpadded::encode_string(value.as_bytes()),
            "\r\n",
        ));
        for spelling in spellings {
            let text = format!("== {spelling}");
            for end in 4..text.len() {
                let start = &text.as_bytes()[..end];
                let mut found = Vec::new();
                known.find(start, &mut found);
                if found.is_empty() {
                    assert_eq!(known.unfinished_at(start), Some(3), "{text} at {end}");
                }
            }
        }
        assert_eq!(known.unfinished_at(b"Continue? "), None);
        assert_eq!(known.unfinished_at(b"the line is whole\n"), None);
    }
}

#[test]
fn a_value_that_is_split_between_two_writes_is_masked() {
    for value in VALUES {
        let scanner = Scanner::new(known(value));
        let text = format!("got ({value})\n");
        for cut in 0..text.len() {
            let (mut stream, mut out) = (scanner.stream(), Vec::new());
            stream.push(&text.as_bytes()[..cut], &mut out);
            stream.push(&text.as_bytes()[cut..], &mut out);
            stream.finish(&mut out);
            assert_eq!(String::from_utf8(out).unwrap(), "got ([masked:it])\n");
        }
    }
}
