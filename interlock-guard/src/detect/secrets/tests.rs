use interlock_fuzz::{Corpus, seeded};

use super::reader::WINDOW;
use super::{Scanner, mask_secrets};

/// Each `§` stands for a secret, which is masked while all else stays.
const PRINTED: &[&str] = &[
    "DB_PASS=§\nHOME=/root",
    "A=1\0PGPASSWORD=§\0B=2",
    "+ export SECRET_KEY_BASE='§'",
    "declare -x APP_KEY=\"§\"",
    "    \"POSTGRES_PASSWORD=§\",",
    "DB_PASSWORD: ${DB_PASSWORD:-§}",
    r#"{"user":"a","clientSecret":"§","n":1}"#,
    r#"{"body":"{\"access_token\":\"§\"}\nAPI_KEY=§\n"}"#,
    "\x1b[34m\"password\"\x1b[0m: \x1b[32m\"§\"\x1b[0m",
    "db:\n  password: §  # rotated\r\n",
    "password: |\n  §\nuser: app",
    "spring.datasource.password=§",
    "aws_secret_access_key = §",
    "<password>§</password>",
    r#"<add key="ApiKey" value="§" />"#,
    "<key>API_TOKEN</key>\n<string>§</string>",
    "Config(user='a', password='§')",
    r#"#<Db @password="§", :api_key=>"§">"#,
    "{User:app Password:§} map[token:§]",
    r#"Config { token: Some("§") }"#,
    r#"const API_KEY: &str = "§";"#,
    "[password] => §",
    "define('DB_PASSWORD', '§');",
    "  ~ password = \"§\" -> \"§\"",
    "deploy --api-token § --password=§ --verbose",
    "mysql -u root -p§ shop; curl -u me:§ example.org",
    "CREATE USER app IDENTIFIED BY '§';",
    "db:5432:shop:app:§",
    "│ API_TOKEN │ § │",
    " id | password | role\n----+---+---\n  1 | § | admin\n  2 | § | user\n(2 rows)",
    "user,api_key\nann,§",
    "./.env:3:SMTP_PASSWORD=§\n-JWT_SECRET=§",
    "Server=db;User Id=sa;Password=§;Initial Catalog=shop",
    "postgres://app:§@db:5432/shop and smtp://me@example.org:§@mail",
    "app:§@tcp(db:3306)/shop",
    "GET /a?key=§&page=2&sig=§ HTTP/1.1",
    "> Authorization: Bearer §\n> X-Api-Key: §",
    "Cookie: theme=dark; sid=§; lang=en",
    "machine example.org login me password §",
    "//registry.example.org/:_authToken=§",
    r#"{"auths":{"example.org":{"auth":"§"}}}"#,
    "a.yml-9-  - name: DB_PASSWORD\na.yml-10-    value: §\n  - name: BUILD\n    value: 7f3a9c1e5b2d8f4a",
    "\"Name\": \"/prod/db/password\",\n\"Type\": \"SecureString\",\n\"Value\": \"§\"",
    "apiVersion: v1\ndata:\n  anything: §\nkind: Secret\nmetadata:\n  name: YWJjZGVm",
    r#"{"apiVersion":"v1","data":{"a":"§","b":"§"},"kind":"Secret"}"#,
    "kind: Secret\nstringData:\n  anything: §\ntype: Opaque",
    "The temporary password for root is: §",
];

const HARMLESS: &[&str] = &[
    "SECRET_KEY=$(openssl_rand_base64_from_vault)",
    "API_TOKEN=${{ secrets.DEPLOY_TOKEN_V2 }}",
    "SECRET_KEY = os.environ.get('DJANGO_SECRET_KEY_V2')",
    "client(API_KEY=load_key_from_keyring(profile_v2))",
    "ACCESS_TOKEN = 'oauth2_access_token_header'",
    "CSRF_TOKEN: \"application/x-csrf-token-v1\"",
    "JWT_SECRET=/run/secrets/jwt_secret_v2",
    "PWD=/home/ann/src\nDB_PASSWORD=\nAPI_KEY=your-api-key-here",
    "DB_PASSWORD=[masked:assigned-secret]",
    "postgres://app:example@db postgres://app:%(password)s@db redis://:${PASS}@cache",
    "http://localhost:4873/@scope/name ssh://git@example.org:22/a/b@v1",
    "USDC_TOKEN = \"0xA0b86991c6218b36c1d19D4a2e9Eb0cE3606eB48\"",
    "password: $2b$12$R9h7cIPz0gi.URNNX3kh2OPST9/PgBkqquzi.Ss7KIUgO2t0jWMUW",
    "key: 9f86d081884c7d659a2feaa0c55ad015 next_page_token: Zk29fLq8Xw3mN7pR4tY6",
    "pub key: Ed25519PrivateKey, token: self.tokens[i + 1], password: Option<String>,",
    "let s = p.parse::<TokenStream>().unwrap(); if lKey == MergeStrategyKey {",
    "pub const InheritPrivateKey: X509RequestInheritOptions = 1; pub AuthAlgo: DOT11_AUTH_ALGORITHM,",
    "--- PASS: TestX509v3Chain (0.01s)",
    "\"password\": \"Enter your password\", max_tokens=4096",
    "docker run -u 1000:1000 -p 8080:8080 app; mysql -p shop_2024",
    "apiVersion: v1\ndata:\n  mode: production\n  host: database\nkind: ConfigMap",
    "pip install sk-learn-compatible-estimators-for-everyone",
];

/// Base64 of text, so that it is right for every layout.
fn random_value() -> String {
    ["Wms5ZkxxOFh3", "M21ON3BSNHRZ"].concat()
}

fn header(edge: &str) -> String {
    format!("-----{edge} RSA PRIVATE KEY-----")
}

fn body_line() -> String {
    let mut rng = seeded();
    (0..64).map(|_| rng.alphanumeric()).collect()
}

/// A masked text with `§` for each mask.
fn marked(masked: &str) -> String {
    let mut parts = masked.split("[masked:");
    let mut text = parts.next().unwrap().to_owned();
    for part in parts {
        text += "§";
        text += part.split_once(']').unwrap().1;
    }
    text
}

#[track_caller]
fn check(layout: &str, value: &str) {
    let text = layout.replace('§', value);
    assert_eq!(marked(&Scanner::default().mask(&text)), layout, "{value}");
}

fn streamed(text: &[u8], mut size: impl FnMut() -> usize) -> Vec<u8> {
    let scanner = Scanner::default();
    let (mut stream, mut out, mut rest) = (scanner.stream(), Vec::new(), text);
    while !rest.is_empty() {
        let (piece, after) = rest.split_at(size().min(rest.len()));
        stream.push(piece, &mut out);
        rest = after;
    }
    stream.finish(&mut out);
    out
}

#[test]
fn a_mask_replaces_the_value_and_nothing_more() {
    for layout in PRINTED {
        check(layout, &random_value());
        // A longer text takes the other search for keywords.
        check(&format!("{}{layout}", "\n".repeat(200)), &random_value());
    }
}

#[test]
fn a_password_is_masked_whole_whatever_it_is_made_of() {
    for value in [
        "hunter2hunter2",
        "plum-Orchard-71",
        "p@ss/W0rd$9*x",
        "Winter2031!",
    ] {
        for layout in [
            "DB_PASSWORD=§",
            "password: §",
            "\"password\": \"§\",",
            "amqp://app:§@mq/",
        ] {
            check(layout, value);
        }
    }
    for value in [
        "django-insecure-k3(^b+o0ox1hdx(+gksu6m65(m^35f*p+#+5l58)q",
        "$x8!mq@4v&t)w2#e_z9=r-7u%a1*c(5n^p3+d6hj0gs",
    ] {
        for layout in [
            "SECRET_KEY=§",
            "SECRET_KEY = '§'",
            "  \"SECRET_KEY\": \"§\",",
        ] {
            check(layout, value);
        }
    }
    check("SMTP_PASSWORD=§\nPORT=25", "qhzv kdme wpxa rtlc");
}

#[test]
fn placeholders_references_paths_hashes_and_code_stay() {
    let documented_key = ["AKIA", "IOSFODNN7EXAMPLE"].concat();
    for text in HARMLESS.iter().chain([&documented_key.as_str()]) {
        assert_eq!(Scanner::default().mask(text), *text);
    }
}

#[test]
fn a_private_key_loses_its_body_alone() {
    let (begin, end) = (header("BEGIN"), header("END"));
    for layout in [
        format!("{begin}\n§\n§\n{end}\nafter"),
        format!("k.pem:1:{begin}\nk.pem-2-§\nk.pem-3-§\n--\nafter"),
        format!("+{begin}\n+Proc-Type: 4,ENCRYPTED\n+\n+§\n+{end}"),
        format!("\"{begin}\\n\" +\n  \"§\\n\" +\n  \"{end}\""),
        format!("{begin}\n§\ndone\nafter"),
    ] {
        check(&layout, &body_line());
    }
    check(&format!("{begin}\n§\n{end}"), &body_line()[..44]);
    let escaped = format!("{0}\\n{0}\\nZm9vYg==", body_line());
    check(
        &format!("{{\"a\": \"{begin}\\n§\\n{end}\\n\", \"b\": 1}}"),
        &escaped,
    );
}

#[test]
fn a_header_in_source_code_hides_nothing() {
    let source = format!(
        "const HEADER = \"{}\";\nfunction parsePrivateKeyFromPemEncodedString\n{}",
        header("BEGIN"),
        "  return somethingRatherLong;\n".repeat(20)
    );
    check(&source, "");
}

#[test]
fn a_secret_is_found_anywhere_in_a_very_long_line() {
    for edge in [WINDOW / 2, WINDOW * 3 / 4, WINDOW, WINDOW * 5 / 4] {
        for offset in [0, 5, 20] {
            let layout = format!(
                "{} API_KEY=§ {}",
                ".".repeat(edge - offset),
                ".".repeat(WINDOW)
            );
            check(&layout, &random_value());
        }
    }
    check("API_KEY=§ after", &random_value().repeat(WINDOW / 8));
}

#[test]
fn a_stream_gives_the_same_however_it_is_split() {
    let mut samples: Vec<_> = PRINTED
        .iter()
        .map(|layout| layout.replace('§', &random_value()))
        .collect();
    samples.push(format!(
        "{}\n{}\n{}",
        header("BEGIN"),
        body_line(),
        header("END")
    ));
    let mut rng = seeded();
    let long = format!(
        "{}\n{}",
        samples.join(" ").replace('\n', " ").repeat(50),
        samples.join("\n")
    );
    let whole = Scanner::default().mask(&long).into_owned();
    assert!(streamed(long.as_bytes(), || rng.usize(1..9000)) == whole.as_bytes());

    let samples: Vec<_> = samples.iter().map(String::as_str).collect();
    let words =
        "password token key = : \" ' \\ \\n @ :// ~ | , { } value name data: ghp_ eyJ é -p %3D";
    Corpus {
        samples: &samples,
        words,
    }
    .fuzz_text(3000, |text| {
        let whole = Scanner::default().mask(text);
        let split = streamed(text.as_bytes(), || rng.usize(1..24));
        assert_eq!(String::from_utf8_lossy(&split), whole);
        whole != text
    });
}

#[test]
fn binary_data_is_untouched_and_little_is_held() {
    let mut data = vec![0; 1 << 20];
    seeded().fill(&mut data);
    assert!(streamed(&data, || 5000) == data);

    let scanner = Scanner::default();
    let (mut stream, mut out) = (scanner.stream(), Vec::new());
    stream.push(&vec![b'.'; 5 * WINDOW], &mut out);
    assert!(out.len() >= 4 * WINDOW);
}

#[test]
fn a_pause_lets_a_prompt_through() {
    let scanner = Scanner::default();
    for prompt in [
        "Password:",
        "Enter your API key: ",
        "Continue? [y/N]",
        "On http://localhost:3000",
        "50%\r",
    ] {
        let (mut stream, mut out) = (scanner.stream(), Vec::new());
        stream.push(prompt.as_bytes(), &mut out);
        assert!(stream.has_pending());
        stream.pause(&mut out);
        assert_eq!(String::from_utf8_lossy(&out), prompt);
        assert!(!stream.has_pending());
    }
}

#[test]
fn a_pause_inside_a_secret_shows_none_of_it() {
    let scanner = Scanner::default();
    let token = format!("ghp_{}", &body_line()[..36]);
    for (before, secret, after) in [
        ("DB_PASSWORD=", random_value(), "\n"),
        ("{\"token\": \"", random_value(), "\"}"),
        ("redis://app:", random_value(), "@cache"),
        ("got ", token, " ok"),
    ] {
        let text = format!("{before}{secret}{after}");
        for cut in (0..=before.len()).chain(before.len() + 4..text.len()) {
            let (mut stream, mut out) = (scanner.stream(), Vec::new());
            stream.push(&text.as_bytes()[..cut], &mut out);
            stream.pause(&mut out);
            stream.push(&text.as_bytes()[cut..], &mut out);
            stream.finish(&mut out);
            assert_eq!(
                marked(&String::from_utf8_lossy(&out)),
                format!("{before}§{after}"),
                "{cut}"
            );
        }
    }
}

#[test]
fn a_preview_hides_no_command() {
    let value = random_value();
    for layout in [
        "API_KEY=§;reboot",
        "API_KEY=§|reboot",
        "PASSWORD=\"§`reboot`\"",
    ] {
        assert_eq!(marked(&mask_secrets(&layout.replace('§', &value))), layout);
    }
}

#[test]
fn a_colour_code_inside_a_value_does_not_hide_it() {
    let value = random_value();
    for cut in [2, 9] {
        let (start, rest) = value.split_at(cut);
        let line = format!("ok\nSESSION_SECRET=\x1b[01;31m\x1b[K{start}\x1b[m\x1b[K{rest}\nok\n");
        let expected = "ok\nSESSION_SECRET=\x1b[01;31m\x1b[K[masked:assigned-secret]\nok\n";
        assert_eq!(Scanner::default().mask(&line), expected);
        assert_eq!(streamed(line.as_bytes(), || 5), expected.as_bytes());
    }
}
