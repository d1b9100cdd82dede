//! A running console, and requests to it that tests can make as malformed as they like.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command};
use std::time::Duration;

use serde_json::{Value, json};

use crate::scratch::{Done, INTERLOCK, Scratch};

pub(crate) struct Console {
    pub(crate) process: Child,
    pub(crate) host: String,
    pub(crate) code: String,
    pub(crate) token: String,
}

impl Console {
    pub(crate) fn start(scratch: &Scratch, flags: &[&str]) -> Self {
        Self::start_as(scratch.command(INTERLOCK), flags)
    }

    pub(crate) fn start_as(mut interlock: Command, flags: &[&str]) -> Self {
        let mut process = interlock
            .args(["console", "--port", "0"])
            .args(flags)
            .spawn()
            .unwrap();
        let link = BufReader::new(process.stderr.as_mut().unwrap())
            .lines()
            .next()
            .unwrap()
            .unwrap();
        let (host, code) = link
            .split_once("http://")
            .unwrap()
            .1
            .split_once("/#/unlock/")
            .unwrap();
        Self {
            host: host.into(),
            code: code.into(),
            token: String::new(),
            process,
        }
    }

    fn begin(&self, line: &str, headers: &str, body: &str) -> TcpStream {
        let mut stream = TcpStream::connect(&self.host).unwrap();
        let request = format!(
            "{line} HTTP/1.0\r\n{headers}\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        );
        stream.write_all(request.as_bytes()).unwrap();
        stream
    }

    /// Starts a confirmed save of the user's policy, and does not wait for the answer.
    pub(crate) fn begin_save(&self, text: &str) -> TcpStream {
        let version = value_of("version", &self.view("policy?tab=edit"));
        let mut fields = json!({"text": text, "version": version});
        fields["confirm"] = value_of("confirm", &self.post("policy/save", fields.clone())).into();
        self.begin(
            "POST /api/policy/save",
            &self.headers(),
            &fields.to_string(),
        )
    }

    /// The status is the `code`, the body is `out`, and the headers are `err`.
    pub(crate) fn send(&self, line: &str, headers: &str, body: &str) -> Done {
        let mut answer = String::new();
        self.begin(line, headers, body)
            .read_to_string(&mut answer)
            .unwrap();
        let (head, body) = answer.split_once("\r\n\r\n").unwrap();
        Done {
            code: head[9..12].parse().unwrap(),
            out: body.into(),
            err: head.into(),
        }
    }

    pub(crate) fn headers(&self) -> String {
        format!(
            "Host: {}\r\nContent-Type: application/json\r\nX-Interlock-Token: {}",
            self.host, self.token
        )
    }

    #[track_caller]
    pub(crate) fn view(&self, screen: &str) -> Done {
        self.send(&format!("GET /api/view/{screen}"), &self.headers(), "")
            .exits(200)
    }

    pub(crate) fn post(&self, route: &str, fields: Value) -> Done {
        self.send(
            &format!("POST /api/{route}"),
            &self.headers(),
            &fields.to_string(),
        )
    }

    pub(crate) fn unlock(&mut self) {
        self.token = self.post("unlock", json!({"code": self.code})).json()["token"]
            .as_str()
            .unwrap()
            .into();
    }

    /// The fields that the first card's Approve button sends.
    #[track_caller]
    pub(crate) fn first_review(&self) -> Value {
        let page = self.view("reviews");
        json!({"id": value_of("id", &page), "shown": value_of("shown", &page)})
    }

    /// The playground's verdict on a shell command: `pass`, `rewrite`, `ask` or `deny`. `None` if it
    /// reports an error in its place.
    #[track_caller]
    pub(crate) fn judge(&self, command: &str) -> Option<&'static str> {
        let answer = self.post("playground", json!({"tool": "Bash", "input": command}));
        if answer.code != 200 {
            return None;
        }
        let titles = [
            ("Passed", "pass"),
            ("Rewritten", "rewrite"),
            ("Asked", "ask"),
            ("Denied", "deny"),
        ];
        for (title, verdict) in titles {
            if answer.out.contains(&format!(">{title}</span></header>")) {
                return Some(verdict);
            }
        }
        panic!("the playground gave no verdict{answer}");
    }

    #[track_caller]
    pub(crate) fn once_it_says(&self, screen: &str, text: &str) -> Done {
        for _ in 0..1_200 {
            let seen = self.view(screen);
            if seen.out.contains(text) {
                return seen;
            }
            std::thread::sleep(Duration::from_millis(50));
        }
        self.view(screen).says(text)
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

/// The value of a page's first form field with this name.
#[track_caller]
pub(crate) fn value_of(name: &str, page: &Done) -> String {
    let Some((_, rest)) = page.out.split_once(&format!(r#"name="{name}" value=""#)) else {
        panic!("there is no field `{name}`{page}");
    };
    rest[..rest.find('"').unwrap()].into()
}
