//! The least HTTP that loads a server, since the load shares the machine with it.

use crate::peer::Peer;
use crate::workload::Scratch;
use outlay::Json;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Stdio;

/// `outlay serve` on a directory, with a token.
pub(crate) struct Served {
    pub(crate) server: Peer,
    pub(crate) address: String,
    pub(crate) token: String,
}

impl Served {
    pub(crate) fn start(scratch: &Scratch, role: &str) -> Self {
        let created = scratch
            .outlay(&format!("token create --role {role} --name bench --json"))
            .output()
            .unwrap()
            .stdout;
        Self::with_token(
            scratch,
            text(String::from_utf8(created).unwrap().parse().unwrap(), "token"),
        )
    }

    pub(crate) fn with_token(scratch: &Scratch, token: String) -> Self {
        let mut server =
            Peer::start(scratch.outlay("serve --listen 127.0.0.1:0 --json").stderr(Stdio::null()));
        Self { address: text(server.hear(), "url").replace("http://", ""), server, token }
    }
}

fn text(json: Json, key: &str) -> String {
    json.get(key).unwrap().as_str().unwrap().to_owned()
}

pub(crate) struct Connection(BufReader<TcpStream>);

impl Connection {
    pub(crate) fn new(stream: TcpStream) -> Self {
        stream.set_nodelay(true).unwrap();
        Self(BufReader::new(stream))
    }

    pub(crate) fn to(address: &str) -> Self {
        Self::new(TcpStream::connect(address).unwrap())
    }

    pub(crate) fn post(&mut self, path: &str, token: &str, body: &str) -> String {
        self.send(&head("POST", path, token), body);
        self.receive().unwrap()
    }

    pub(crate) fn get(&mut self, path: &str, token: &str) -> String {
        self.send(&head("GET", path, token), "");
        self.receive().unwrap()
    }

    pub(crate) fn send(&mut self, head: &str, body: &str) {
        self.0.get_mut().write_all(message(head, body).as_bytes()).unwrap();
    }

    /// The next message's body, which must state its length. `None` once the peer has gone.
    pub(crate) fn receive(&mut self) -> Option<String> {
        let mut length = 0;
        for line in (&mut self.0).lines().map_while(Result::ok).take_while(|line| !line.is_empty())
        {
            length = stated_length(&line).unwrap_or(length);
        }
        let mut body = String::new();
        (&mut self.0)
            .take(length)
            .read_to_string(&mut body)
            .ok()
            .filter(|&read| read > 0)
            .map(|_| body)
    }
}

pub(crate) fn head(method: &str, path: &str, token: &str) -> String {
    format!("{method} {path} HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {token}")
}

pub(crate) fn message(head: &str, body: &str) -> String {
    let length = body.len();
    format!("{head}\r\ncontent-type: application/json\r\ncontent-length: {length}\r\n\r\n{body}")
}

pub(crate) fn stated_length(header: &str) -> Option<u64> {
    let (name, value) = header.split_once(": ")?;
    name.eq_ignore_ascii_case("content-length").then(|| value.parse().unwrap())
}
