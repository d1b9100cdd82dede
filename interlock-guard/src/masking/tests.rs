use std::fs;
use std::path::Path;
use std::time::{Duration, SystemTime};

use interlock_host::home::Home;
use interlock_host::in_force::{ProjectPolicies, in_force};
use interlock_host::paths::RealPath;
use interlock_host::places::Location;
use interlock_host::settings::{Flags, Settings};
use interlock_ir::AGENT;

use super::formats::secrets_in;
use super::kept::Kept;
use super::search::secret_files;
use crate::gate::Subject;
use crate::site::Site;

const WORD: &str = "plum-Orchard-71";
const RANDOM: &str = concat!("k3Zq9Lw4", "Rt6Yb1Nc8Vd3Hs5J");

/// The distinct secrets of a file whose text has `WORD` and `RANDOM` filled in.
fn learnt(name: &str, text: &str) -> Vec<String> {
    let text = text.replace("WORD!", WORD).replace("RANDOM", RANDOM);
    let secrets = secrets_in(Path::new(name), &text).into_iter();
    let mut values: Vec<_> = secrets.map(|(value, _)| value).collect();
    values.sort();
    values.dedup();
    values
}

#[test]
fn a_password_is_learnt_from_each_format() {
    for (name, text) in [
        (".env", "PORT=8080\r\nDB_PASSWORD=WORD!\r\n"),
        (".env", "A=1\rexport DB_PASS = \"WORD!\"  # live\r"),
        (".env", "A=\"never closed\nDB_PASS=\"WORD!\"\n"),
        (".env", "DB_PASS='WORD!\nA=1"),
        (
            ".env",
            "# OLD_PASSWORD=WORD!\n# Password: eight letters or more\n",
        ),
        (".env", "STRIPE=WORD! # no telling name"),
        (
            ".env",
            "DATABASE_URL=postgres://app:WORD!@db:5432/app?sslmode=require",
        ),
        (
            ".env",
            "DB_URL=jdbc:postgresql://db/app?user=app&password=WORD!",
        ),
        (".env", "DB=Server=db;User Id=app;Password=WORD!;"),
        (
            ".env",
            "CREDENTIALS='{\n  \"type\": \"service_account\",\n  \"secret\": \"WORD!\"\n}'",
        ),
        (".envrc", "export A=1; export TOKEN=WORD!\nuse nix\n"),
        (
            "credentials",
            "[default]\nregion = eu-central-1\naws_secret_access_key = WORD!\n",
        ),
        ("credentials.toml", "[registry]\ntoken = \"WORD!\"\n"),
        (
            "hosts.yml",
            "github.com:\n    user: some-developer\n    oauth_token: WORD!\n",
        ),
        ("vault.yml", "password: >-\n  WORD!\nnext: something else\n"),
        (
            "auth.json",
            r#"{"tokens": {"refresh_token": "WORD!", "account_id": "RANDOM"}}"#,
        ),
        (
            "settings.xml",
            "<server>\n  <password>WORD!</password>\n</server>",
        ),
        (
            "local.py",
            "token = self.load_token()\nPASSWORD = 'WORD!'\n",
        ),
        (".npmrc", "//registry.example.org/:_authToken=WORD!\n"),
        (
            ".netrc",
            "machine example.org login someone-else password WORD!\n",
        ),
        (
            ".pgpass",
            "# host:port:db\ndb.example.org:5432:*:app:WORD!\n",
        ),
        (
            ".git-credentials",
            "https://dev:WORD!@example.org\nhttps://example.org\n",
        ),
        ("secrets/db.txt", "WORD!"),
        (".vault-token", "WORD!\n"),
    ] {
        assert_eq!(learnt(name, text), [WORD], "{text}");
    }
}

#[test]
fn a_value_is_learnt_as_each_reader_takes_it() {
    for (name, text, expected) in [
        (".env", "PASSWORD=sunflowers", &["sunflowers"][..]),
        (
            ".env",
            "PASSWORD=correct horse battery",
            &["correct horse battery"],
        ),
        (".env", "PIN=83749201", &["83749201"]),
        (
            ".env",
            "PASSWORD=sunflowers#42",
            &["sunflowers", "sunflowers#42"],
        ),
        (
            ".env",
            r#"PASSWORD="sun\"flower\$""#,
            &["sun\"flower$", r#"sun\"flower\$"#],
        ),
        (
            ".env",
            "SECRET=\"first of two\nsecond of two\"",
            &[
                "first of two",
                "first of two\nsecond of two",
                "second of two",
            ],
        ),
        (
            ".env",
            "URL=redis://:p@ss/w%23rd1@cache:6379/0",
            &["p@ss/w#rd1", "p@ss/w%23rd1"],
        ),
        (
            ".env",
            "DSN=https://RANDOM@errors.example.org/42",
            &[RANDOM],
        ),
        (
            ".env",
            "RPC_URL=https://rpc.example.org/v3/RANDOM",
            &[RANDOM],
        ),
        (
            ".env",
            r#"KEY="-----BEGIN PRIVATE KEY-----\nRANDOM\n-----END PRIVATE KEY-----\n""#,
            &[RANDOM],
        ),
        (
            "id_ed25519",
            "-----BEGIN EC PRIVATE KEY-----\nRANDOM\n-----END EC PRIVATE KEY-----\n",
            &[RANDOM],
        ),
        (
            "config.json",
            r#"{"auths": {"r": {"auth": "ZGV2OnN1bmZsb3dlcnM="}}}"#,
            &["ZGV2OnN1bmZsb3dlcnM=", "sunflowers"],
        ),
        ("secrets/redis.txt", "sunflowers\n", &["sunflowers"]),
    ] {
        assert_eq!(learnt(name, text), expected, "{text}");
    }
}

#[test]
fn an_ordinary_value_is_not_learnt() {
    for text in [
        "DB_PASSWORD=true",
        "DB_PASSWORD=postgres",
        "DB_PASSWORD=12345678",
        "DB_PASSWORD=${POSTGRES_PASSWORD}",
        "DB_PASSWORD=$POSTGRES_PASSWORD",
        "DB_PASSWORD=$(pass show db)",
        "DB_PASSWORD=<database password>",
        "DB_PASSWORD=change-me-in-production",
        "DB_PASSWORD=[masked:db-password]",
        "DB_USER=shop_development\nDB_PASSWORD=shop_development",
        "API_KEY=your-api-key-here",
        "API_KEY=sk-xxxxxxxxxxxxxxxx",
        "JWT_SECRET=/run/secrets/jwt_secret_v2",
        "GOOGLE_CREDENTIALS=service-account-2.json",
        "TOKEN_URL=https://login.example.org:8443/oauth2/token?hint=a@example.org",
        "DATABASE_URL=postgres://postgres:postgres@localhost:5432/app_development",
        "TOKEN_TTL=86400000",
        "SORT_KEY=created_at",
        "AUTH_BACKEND=django.contrib.auth",
        "APP_ENV=development",
        "CHAT=gpt-4o-mini-2024-07-18",
        "LOCALE_CHOICE=en_US.UTF-8",
        "CLIENT_ID=RANDOM",
        "NEXT_PUBLIC_API_KEY=RANDOM",
        "CA=\"-----BEGIN CERTIFICATE-----\nRANDOM\n-----END CERTIFICATE-----\"",
    ] {
        assert_eq!(learnt(".env", text), [""; 0], "{text}");
    }
}

#[test]
fn a_new_file_is_found_at_once_near_the_root_and_within_a_minute_far_from_it() {
    let dir = tempfile::tempdir().unwrap();
    let home = Home::at(&RealPath::resolve(dir.path())).unwrap();
    let root = home.user.join("project");
    for number in 0..200 {
        fs::create_dir_all(root.join(format!("apps/{number:03}"))).unwrap();
    }
    fs::create_dir_all(root.join("node_modules/a")).unwrap();
    fs::create_dir(&home.dir).unwrap();
    let settings = Settings::load(home, Flags::default()).unwrap();
    let location = Location::new(&settings.home, RealPath::resolve(&root), &[]);
    let in_force = in_force(&settings, &location, &ProjectPolicies::Omitted).unwrap();
    let site = Site::new(&settings.home, location);
    let kept = Kept::new(Subject {
        site: &site,
        in_force: &in_force,
        actor: AGENT,
        hidden: None,
    });
    let start = SystemTime::now();
    let found_after = |seconds| {
        let files = secret_files(&site, &kept, start + Duration::from_secs(seconds)).unwrap();
        let names = files
            .iter()
            .map(|file| file.strip_prefix(&root).unwrap().to_owned());
        names.collect::<Vec<_>>()
    };
    let (near, far) = (Path::new("apps/000/.env"), Path::new("apps/199/.env.local"));

    assert_eq!(found_after(10), [near; 0]);
    for file in [
        near,
        far,
        Path::new("node_modules/a/.env"),
        Path::new(".env.example"),
    ] {
        fs::write(root.join(file), "").unwrap();
    }
    assert_eq!(found_after(20), [near]);
    assert_eq!(found_after(80), [near, far]);
    assert_eq!(found_after(90), [near, far]);
}
