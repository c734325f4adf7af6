//! `outlay serve`, as real processes on loopback.

mod client;
mod enforcement;
mod lifecycle;
mod limits;
mod receiver;
mod roles;
mod webhooks;

use crate::support::{Sandbox, at};
use outlay::ledger::store::Access;
use outlay::{Home, Json};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_secs(90);
const POLICY: &str = "
version: 1
name: fleet
envelopes:
  external:
    - {name: each, limit: 20, window: lifetime, per: agent, hard: true}
rules:
  - {id: small, when: {amount: {lte: 5}}, then: APPROVE}
";

/// A state directory with these settings.
fn home(settings: &str) -> Sandbox {
    let sandbox = Sandbox::with_policy(POLICY);
    sandbox.write("outlay.yaml", settings);
    sandbox
}

/// Makes a token from `ROLE NAME [FLAGS]`.
fn token(sandbox: &Sandbox, words: &str) -> String {
    let words: Vec<_> = words.split(' ').collect();
    let (role, rest) = words.split_first().unwrap();
    let args = [&["token", "create", "--json", "--role", role, "--name"], rest].concat();
    at(&sandbox.run(&args).exits(0).json(), "token")
}

#[track_caller]
fn eventually<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(value) = attempt() {
            return value;
        }
        assert!(started.elapsed() < PATIENCE, "it never happened");
        std::thread::sleep(Duration::from_millis(25));
    }
}

/// Holds the ledger's write lock until the result is dropped.
fn lock_ledger(sandbox: &Sandbox, server: &Running) -> impl Drop + use<> {
    // The server's first check records the policy, and would wait for this lock.
    server.get("", "/readyz").is(200);
    let mut ledger = Home::at(sandbox.path("")).unwrap().connect().unwrap();
    let (signal, wait) = mpsc::sync_channel::<()>(0);
    std::thread::spawn(move || {
        ledger.side(Access::Write, |_| {
            while wait.recv().is_ok() {}
            Ok(())
        })
    });
    signal.send(()).unwrap();
    Box::new(signal)
}

/// A server process, which is killed when this is dropped.
struct Running {
    child: Child,
    address: String,
}

impl Running {
    /// Its log goes to the end of `server.log`.
    fn start(sandbox: &Sandbox) -> Self {
        Self::spawn(&mut Self::command(sandbox))
    }

    fn command(sandbox: &Sandbox) -> Command {
        let log =
            std::fs::File::options().create(true).append(true).open(sandbox.path("server.log"));
        let mut command = sandbox.command(&["serve", "--listen", "127.0.0.1:0"]);
        command.env("HOOK_SECRET", "whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3").stderr(log.unwrap());
        command
    }

    fn spawn(command: &mut Command) -> Self {
        let mut running =
            Self { child: command.stdout(Stdio::piped()).spawn().unwrap(), address: String::new() };
        let mut line = String::new();
        BufReader::new(running.child.stdout.take().unwrap()).read_line(&mut line).unwrap();
        running.address = line.trim().strip_prefix("Listening on http://").unwrap().into();
        running
    }

    fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    fn connect(&self) -> Connection {
        let stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        Connection(BufReader::new(stream))
    }

    fn post(&self, token: &str, command: &str, body: &str) -> Reply {
        self.connect().post(token, command, body).reply()
    }

    fn get(&self, token: &str, path: &str) -> Reply {
        self.connect().send(&head("GET", path, token, "")).reply()
    }

    fn metric(&self, token: &str, name: &str) -> u64 {
        let page = self.get(token, "/metrics").is(200).body;
        let value = page.lines().find_map(|line| line.strip_prefix(&format!("outlay_{name} ")));
        value.map_or(0, |value| value.parse().unwrap())
    }

    fn terminate(&self) {
        assert!(Command::new("kill").arg(self.child.id().to_string()).status().unwrap().success());
    }

    fn exit_code(mut self) -> Option<i32> {
        eventually(|| self.child.try_wait().unwrap()).code()
    }

    fn stop(self) {
        self.terminate();
        assert_eq!(self.exit_code(), Some(0));
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn logged(sandbox: &Sandbox) -> String {
    std::fs::read_to_string(sandbox.path("server.log")).unwrap()
}

/// An empty token sends no header.
fn head(method: &str, path: &str, token: &str, more: &str) -> String {
    let token =
        if token.is_empty() { String::new() } else { format!("Authorization: Bearer {token}\r\n") };
    format!("{method} {path} HTTP/1.1\r\nHost: outlay\r\n{token}{more}\r\n")
}

struct Connection(BufReader<TcpStream>);

impl Connection {
    fn send(&mut self, text: &str) -> &mut Self {
        self.0.get_mut().write_all(text.as_bytes()).unwrap();
        self
    }

    fn post(&mut self, token: &str, command: &str, body: &str) -> &mut Self {
        let length = format!("Content-Length: {}\r\n", body.len());
        self.send(&(head("POST", &format!("/v1/{command}"), token, &length) + body))
    }

    #[track_caller]
    fn reply(&mut self) -> Reply {
        self.try_reply().unwrap()
    }

    /// `None` if the server closes the connection instead.
    fn try_reply(&mut self) -> Option<Reply> {
        let (head, body) = read_message(&mut self.0)?;
        Some(Reply { status: head.split(' ').nth(1)?.parse().ok()?, head, body })
    }
}

/// A request's or a response's head, in lower case, and its body.
fn read_message(input: &mut BufReader<TcpStream>) -> Option<(String, String)> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        match input.read_line(&mut head) {
            Ok(1..) => {}
            Err(error) if error.kind() == std::io::ErrorKind::WouldBlock => panic!("no answer"),
            _ => return None,
        }
    }
    let head = head.to_lowercase();
    let length = header(&head, "content-length").map_or(0, |length| length.parse().unwrap());
    let mut body = vec![0; length];
    input.read_exact(&mut body).ok()?;
    Some((head, String::from_utf8(body).unwrap()))
}

fn header<'a>(head: &'a str, name: &str) -> Option<&'a str> {
    head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
}

#[derive(Debug)]
struct Reply {
    status: u16,
    head: String,
    body: String,
}

impl Reply {
    #[track_caller]
    fn is(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{self:#?}");
        self
    }

    fn at(&self, path: &str) -> String {
        at(&self.body.parse::<Json>().unwrap(), path)
    }

    #[track_caller]
    fn has(self, path: &str, value: &str) -> Self {
        assert_eq!(self.at(path), value, "{path} in {self:#?}");
        self
    }

    #[track_caller]
    fn fails(self, status: u16, code: &str) -> Self {
        self.is(status).has("error/code", code)
    }
}
