use std::path::Path;

use super::Format;

const TEXT: &str = "masked-by-interlock-not-a-secret";

#[track_caller]
fn check(text: &str, expected: &str) {
    assert_eq!(Format::Dotenv.mask(text), expected.replace("TEXT", TEXT));
}

#[test]
fn the_name_gives_the_format() {
    let format = |name| Format::of(Path::new(name));
    for name in [
        ".env",
        "a/.env.local",
        ".env-ci",
        "prod.env",
        ".flaskenv",
        ".dev.vars",
    ] {
        assert_eq!(format(name), Some(Format::Dotenv), "{name}");
    }
    for name in [
        "env",
        ".environment",
        ".env.json",
        ".env.gpg",
        ".env/token",
        "id_rsa",
    ] {
        assert_eq!(format(name), None, "{name}");
    }
}

#[test]
fn plain_values_stay() {
    let text = r#"PORT=8080
export DEBUG=True
ENVIRONMENT=local
EMPTY_PASSWORD=
WORKERS=4
RATE=0.25
DB_HOST=db.internal:5432
AWS_REGION=eu-west-1
JWT_ALGORITHM=HS256
API=${BASE_URL}
SITE=http://${DOMAIN}:5173/app
CACHE="redis://localhost:6379/0?ssl=true&db=2"
DATABASE_URL=sqlite:///./app.db
CORS_ORIGINS=http://localhost,https://example.com
HOSTS='["localhost", "example.com"]'
"#;
    check(text, text);
}

#[test]
fn a_replaced_value_keeps_its_type() {
    for (line, expected) in [
        ("DB_PASSWORD=true", "false"),
        ("TOKEN_EXPIRE_MINUTES=11520", "10000"),
        ("DOOR=4711", "1000"),
        ("ADMIN=ann@plum.org", "masked@example.com"),
        (
            "DATABASE_URL=postgresql+psycopg://ann:plum@db:5432/app",
            "postgresql+psycopg://masked:masked@db:5432/app",
        ),
        (
            "DSN=https://plum@o1.ingest.sentry.io/42",
            "https://masked@o1.ingest.sentry.io/42",
        ),
        (
            "WEBHOOK_URL=https://plum.org/plum",
            "https://masked:masked@localhost/masked",
        ),
        (
            "TENANT_ID=123e4567-e89b-12d3-a456-426614174000",
            "00000000-0000-0000-0000-000000000000",
        ),
        (
            "APP_KEY=base64:cGx1bXBsdW1wbHVtcGw=",
            "base64:AAAAAAAAAAAAAAAAAAA=",
        ),
        (r#"ACCOUNT={"plum": 1}"#, "{}"),
        (r#"KEYS=["plum"]"#, "\"[]\""),
    ] {
        let (key, _) = line.split_once('=').unwrap();
        check(line, &format!("{key}={expected}\n"));
    }
}

#[test]
fn no_secret_gets_through() {
    for text in [
        "STRIPE=plum",
        "PASSWORD_DB=plum",
        "SECRET_NAME=plum",
        "# OLD_HOST=plum",
        "PORT=1 # plum",
        "PORT=1 PASSWORD=plum",
        "PORT='1' HOST=plum",
        "HOST=a#plum",
        "HOST=${OTHER:-plum}",
        "ADMIN_LOGIN=ann:plum",
        "AUTH_HEADER=Bearer plum",
        "JAVA_OPTS=-Dpassword=plum",
        "SESSION_ID=plum4Xk29dLq",
        "URL=mysql://ann:a/plum@db/app",
        "URL=mysql://ann:a@plum@db/app",
        "URL=mysql://ann:a#plum@db/app",
        "URL=mysql://ann:plum",
        "URL=mysql://db/app?password=plum",
        "URL=https://a.org/x?key=a@plum",
        "URL=https://a.org/x?code=plum",
        "URL=https://a.org/x#plum",
        "URL=https://a.org/token/plum",
        "URL=https://a.org/bot123:plum/send",
        "URL=https://a.org/T01/plum4Xk29dLq",
        "URL=jdbc:sqlserver://db;password=plum",
        "URLS=https://a.org,https://ann:plum@b.org",
        "KEY=\"one\nHOST=plum\nplum=\"",
        "KEY='one\nHOST=plum",
        "KEY=one\\\nplum=two",
        "KEY=-----BEGIN KEY-----\nplum=x\n-----END KEY-----",
        "KEY=abc\nplumAb==",
        "KEY={\n  \"plum\": \"x\",\n  plum: x\n}",
        "plum",
    ] {
        let masked = Format::Dotenv.mask(text);
        assert!(!masked.contains("plum"), "{text} gave {masked}");
    }
}

#[test]
fn each_way_to_write_a_line_gives_the_same_one() {
    for text in [
        "PORT=80",
        "  PORT = 80 ",
        "PORT=\"80\" # note\r\n",
        "PORT: 80",
        "# note\rPORT='80'\r",
        "PORT=`80`",
    ] {
        check(text, "PORT=80\n");
    }
    check(
        "A= # note\nB=\"x\\\"\ny\"\nDIR=C:\\x\\\nPORT=80",
        "A=\nB=TEXT\nDIR=TEXT\nPORT=80\n",
    );
}

#[test]
fn npm_keeps_its_registries_and_gets_no_login() {
    let text = "; plum\nregistry=https://ann:plum@npm.corp.com/\n@corp:registry = https://npm.pkg.github.com\n\
        //npm.corp.com/:_authToken=plum\n_auth=plum\notp=123456\nsave-exact=true\n";
    let expected = "registry=https://npm.corp.com/\n@corp:registry=https://npm.pkg.github.com\nsave-exact=true\n";
    assert_eq!(Format::Npmrc.mask(text), expected);
}
