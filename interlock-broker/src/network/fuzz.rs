//! Feeds mutants to all that reads a confined command's bytes.

use hyper::header::HeaderValue;
use interlock_fuzz::{Corpus, seeded};
use simple_dns::TYPE;

use super::dns::{self, Names};
use super::opening::{self, Opening};
use super::{forge, lending};
use crate::credentials::Api;

const ROUNDS: u64 = 5_000;

/// A corpus holds text, so binary samples get edits of their own.
fn fuzz_binary(samples: &[Vec<u8>], mut property: impl FnMut(&[u8]) -> bool) {
    let mut rng = seeded();
    let mut accepted = 0;
    for _ in 0..ROUNDS {
        let mut bytes = samples[rng.usize(..samples.len())].clone();
        for _ in 0..rng.usize(1..4) {
            let at = rng.usize(..bytes.len());
            match rng.u8(..4) {
                0 => bytes.truncate(at + 1),
                1 => bytes.insert(at, rng.u8(..)),
                2 => bytes[at] = [0, 0xc0, 0xff][rng.usize(..3)],
                _ => bytes[at] = rng.u8(..),
            }
        }
        accepted += usize::from(property(&bytes));
    }
    assert!(accepted > 0);
}

#[test]
fn fuzz_queries() {
    let samples = [
        dns::tests::query("api.good.test", TYPE::A),
        dns::tests::query("a.test", TYPE::TXT),
    ];
    fuzz_binary(&samples, |bytes| {
        let mut names = Names::default();
        let reply = names.answer(bytes);
        let first = names.name_of([198, 18, 0, 2].into());
        assert!(first.is_none_or(dns::is_host_name), "{first:?}");
        reply.is_some()
    });
}

#[test]
fn fuzz_greetings() {
    let samples = [None, Some(64)].map(|fragment| opening::tests::hello("good.test", fragment));
    fuzz_binary(&samples, |bytes| {
        matches!(opening::read(bytes), Opening::Tls(_))
    });
}

#[test]
fn fuzz_requests() {
    let corpus = Corpus {
        samples: &[
            "GET / HTTP/1.1\r\nHost: good.test\r\n\r\n",
            "POST http://good.test:80/a HTTP/1.1\r\nHost: good.test\r\nTransfer-Encoding: chunked\r\n\r\n",
        ],
        words: "Host: Content-Length: Upgrade: HTTP/1.0 CONNECT bad.test :// @ [::1]",
    };
    corpus.fuzz(ROUNDS, |bytes| {
        let Opening::Http(head) = opening::read(bytes) else {
            return false;
        };
        // However the bytes arrive, none of a request's headers is passed on before its names are known.
        for end in 0..head.length {
            match opening::read(&bytes[..end]) {
                Opening::Undecided => assert!(!bytes[..end].trim_ascii_start().contains(&b'\n')),
                other => assert_eq!(other, Opening::Incomplete),
            }
        }
        true
    });
}

#[test]
fn fuzz_calls_to_a_forge() {
    let corpus = Corpus {
        samples: &[
            r#"{"query":"mutation M($i: In!) { addComment(input: $i) { id } }"}"#,
            r#"{"query":"{ viewer { login } }"}"#,
        ],
        words: r#"mutation query fragment ... on { } ( ) : # \n \" updateRef @skip"#,
    };
    corpus.fuzz(ROUNDS, |bytes| {
        forge::check_graphql(bytes, "addComment").is_ok()
    });

    let corpus = Corpus {
        samples: &["/repos/o/r/pulls/1/comments", "/repos/o/r/issues"],
        words: "/merge /git/refs /.. %2f %2e // ? ;",
    };
    corpus.fuzz_text(ROUNDS, |path| {
        let Ok(request) = hyper::Request::put(path).body(()) else {
            return false;
        };
        let parts = request.into_parts().0;
        let is_allowed = forge::check(Api::GitHub, &parts).is_ok();
        let names = Vec::from_iter(parts.uri.path().split('/').skip(4));
        assert!(
            !is_allowed
                || !matches!(names[..], ["git", ..] | ["pulls", _, "merge", ..])
                || names[1] == "comments",
            "{path}"
        );
        is_allowed
    });
}

#[test]
fn fuzz_authentication() {
    let corpus = Corpus {
        samples: &["Bearer fake", "Basic bWU6ZmFrZQ=="],
        words: "fake Basic , = bWU6",
    };
    corpus.fuzz(ROUNDS, |bytes| {
        let swapped = HeaderValue::from_bytes(bytes)
            .ok()
            .and_then(|header| lending::swapped(&header, "fake", "real"));
        swapped.inspect(|header| assert!(header.is_ok())).is_some()
    });
}
