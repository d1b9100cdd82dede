//! Made-up secrets, in the ways that programs print them.

use fastrand::Rng;

const ALPHANUMERIC: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";

/// A name, and its value's shape: a prefix, an alphabet and a length.
#[rustfmt::skip]
const SECRETS: &[(&str, &str, Alphabet, usize)] = {
    use Alphabet::{Base64, Chosen, Hex, Letters, Lower, Symbols, UrlSafe, Uuid};
    &[
        ("DB_PASSWORD", "", Letters, 12), ("MYSQL_ROOT_PASSWORD", "", Symbols, 16), ("SMTP_PASS", "", Chosen, 0),
        ("PGPASSWORD", "", Lower, 16), ("ADMIN_PASSWORD", "", Chosen, 0), ("LDAP_BIND_PW", "", Letters, 14),
        ("KEYSTORE_PASSPHRASE", "", Symbols, 20), ("REDIS_AUTH", "", Hex, 32), ("JWT_SECRET", "", Base64, 44),
        ("SESSION_SECRET", "", Hex, 64), ("OIDC_CLIENT_SECRET", "", UrlSafe, 40), ("SECRET_KEY", "", Symbols, 50),
        ("RAILS_MASTER_KEY", "", Hex, 32), ("ENCRYPTION_KEY", "", Base64, 44), ("WEBHOOK_SIGNING_KEY", "", Letters, 32),
        ("AWS_SECRET_ACCESS_KEY", "", Base64, 40), ("STORAGE_ACCOUNT_KEY", "", Base64, 88), ("DD_API_KEY", "", Hex, 32),
        ("ALGOLIA_ADMIN_KEY", "", Hex, 32), ("MISTRAL_API_KEY", "", Letters, 32), ("HEROKU_API_KEY", "", Uuid, 0),
        ("SNYK_TOKEN", "", Uuid, 0), ("CLOUDFLARE_API_TOKEN", "", UrlSafe, 40), ("TWILIO_AUTH_TOKEN", "", Hex, 32),
        ("REFRESH_TOKEN", "", UrlSafe, 64), ("DEVOPS_PAT", "", Lower, 52), ("HASH_SALT", "", Letters, 24),
        ("GITHUB_TOKEN", "ghp_", Letters, 36), ("GITLAB_TOKEN", "glpat-", UrlSafe, 20), ("NPM_TOKEN", "npm_", Letters, 36),
        ("STRIPE_KEY", "sk_live_", Letters, 24), ("OPENAI_API_KEY", "sk-proj-", UrlSafe, 156), ("MAPS_KEY", "AIza", UrlSafe, 35),
        ("HF_TOKEN", "hf_", Letters, 34), ("SHOPIFY_TOKEN", "shpat_", Hex, 32), ("LINEAR_API_KEY", "lin_api_", Letters, 40),
    ]
};

/// `NAME` is the name as it is, `na_me` in lower case, and `naMe` in camel case.
const LAYOUTS: &[&str] = &[
    "HOME=/home/app\nNAME=VALUE\nLANG=C\n",
    "+ export NAME='VALUE'\n",
    "declare -x NAME=\"VALUE\"\n",
    "\"Env\": [\n  \"NAME=VALUE\",\n  \"PATH=/bin\"\n]\n",
    "{\"id\":7,\"naMe\":\"VALUE\"}\n",
    "{\"msg\":\"loaded {\\\"na_me\\\": \\\"VALUE\\\"}\"}\n",
    "service:\n  na_me: VALUE\n",
    "[service]\nna_me = \"VALUE\"\n",
    "[default]\nna_me = VALUE\n",
    "app.naMe=VALUE\n",
    "<naMe>VALUE</naMe>\n",
    "<add key=\"naMe\" value=\"VALUE\" />\n",
    "Settings(debug=False, na_me='VALUE')\n",
    "{:na_me=>\"VALUE\"}\n",
    "{Port:80 naMe:VALUE Debug:false}\n",
    "Config { na_me: Some(\"VALUE\") }\n",
    "{ naMe: 'VALUE', retries: 3 }\n",
    "server --na_me VALUE --port 80\n",
    "| NAME | VALUE |\n",
    "NAME      VALUE\n",
    "deploy/.env:4:NAME=VALUE\n",
    "@@ -1 +1 @@\n+NAME: VALUE\n",
    "- name: NAME\n  value: VALUE\n",
    "{\n  \"name\": \"NAME\",\n  \"value\": \"VALUE\"\n}\n",
    "time=12:00:01 level=debug na_me=VALUE took=3ms\n",
];

/// A text, and the secret in it.
pub struct Case {
    pub text: String,
    pub secret: String,
}

#[derive(Clone, Copy)]
enum Alphabet {
    Letters,
    Lower,
    Hex,
    Base64,
    UrlSafe,
    Symbols,
    Uuid,
    /// Words and a number, as a person would choose.
    Chosen,
}

/// Each secret in each layout.
pub fn draw(rng: &mut Rng) -> Vec<Case> {
    let mut cases = Vec::new();
    for &(name, prefix, alphabet, length) in SECRETS {
        for layout in LAYOUTS {
            let secret = format!("{prefix}{}", value(rng, alphabet, length));
            let text = layout
                .replace("NAME", name)
                .replace("na_me", &name.to_lowercase())
                .replace("naMe", &camel_case(name))
                .replace("VALUE", &secret);
            cases.push(Case { text, secret });
        }
    }
    cases
}

fn value(rng: &mut Rng, alphabet: Alphabet, length: usize) -> String {
    const WORDS: [&str; 8] = [
        "Maple", "river", "Falcon", "copper", "Winter", "garden", "Tiger", "harbour",
    ];
    let letters = match alphabet {
        Alphabet::Letters => ALPHANUMERIC.into(),
        Alphabet::Lower => ALPHANUMERIC[26..].into(),
        Alphabet::Hex => "0123456789abcdef".into(),
        Alphabet::Base64 => format!("{ALPHANUMERIC}+/"),
        Alphabet::UrlSafe => format!("{ALPHANUMERIC}_-"),
        Alphabet::Symbols => format!("{ALPHANUMERIC}!@#$%^&*()-_=+"),
        Alphabet::Uuid => {
            return [8, 4, 4, 4, 12]
                .map(|length| value(rng, Alphabet::Hex, length))
                .join("-");
        }
        Alphabet::Chosen => {
            let [first, second] = [(); 2].map(|()| WORDS[rng.usize(..WORDS.len())]);
            let joint = ["", "-", "_", "!"][rng.usize(..4)];
            return format!("{first}{joint}{second}{}", rng.u32(1..2040));
        }
    };
    (0..length)
        .map(|_| char::from(letters.as_bytes()[rng.usize(..letters.len())]))
        .collect()
}

fn camel_case(name: &str) -> String {
    let mut words = name.split('_');
    let mut camel = words.next().unwrap_or_default().to_lowercase();
    for word in words {
        camel += &word[..1];
        camel += &word[1..].to_lowercase();
    }
    camel
}

/// About `size` bytes of a service's log, with requests, ids, stack traces and no secret.
pub fn log(rng: &mut Rng, size: usize) -> String {
    let mut log = String::new();
    while log.len() < size {
        let (number, id) = (rng.u32(..100_000), value(rng, Alphabet::Uuid, 0));
        log += &format!(
            "2030-01-02T03:{:02}:{:02}.{:03}Z ",
            rng.u8(..60),
            rng.u8(..60),
            rng.u16(..1000)
        );
        log += &match rng.u8(..6) {
            0 => format!("INFO GET /api/v2/orders/{number} 200 in 12ms request_id={id}\n"),
            1 => format!("DEBUG cache miss for key orders:{number}, loading from the database\n"),
            2 => format!(
                "WARN retrying https://billing.example.org/invoices/{number} after a timeout\n"
            ),
            3 => format!(
                "ERROR   at org.example.shop.OrderService.place(OrderService.java:{number})\n"
            ),
            4 => format!("INFO test orders::tests::totals_are_rounded_{number} ... ok\n"),
            _ => format!("INFO worker {number} finished 14 jobs, and 3 are waiting\n"),
        };
    }
    log
}
