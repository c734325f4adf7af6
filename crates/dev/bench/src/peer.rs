//! A program that answers a line with a line.

use outlay::Json;
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Stdio};

pub(crate) struct Peer {
    child: Child,
    output: Option<BufReader<ChildStdout>>,
}

/// A program or folder that `cargo xtask bench` names in the environment.
pub(crate) fn named(variable: &str) -> Option<PathBuf> {
    let path = std::env::var_os(variable).map(PathBuf::from);
    if path.is_none() {
        println!("  ({variable} is not set, so that peer is left out)");
    }
    path
}

impl Peer {
    pub(crate) fn start(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { output: child.stdout.take().map(BufReader::new), child }
    }

    /// A server that is spoken to over the network, and only has to end with us.
    pub(crate) fn silent(command: &mut Command) -> Self {
        Self { child: command.spawn().unwrap(), output: None }
    }

    pub(crate) fn cedar() -> Option<Self> {
        Some(Self::start(&mut Command::new(named("BENCH_CEDAR")?)))
    }

    pub(crate) fn tesoro(folder: &std::path::Path) -> Option<Self> {
        let mut python = Command::new(named("BENCH_TESORO")?.join("python"));
        Some(Self::start(
            python
                .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/peers/tesoro_peer.py"))
                .current_dir(folder),
        ))
    }

    pub(crate) fn hear(&mut self) -> Json {
        let mut line = String::new();
        self.output.as_mut().unwrap().read_line(&mut line).unwrap();
        line.parse().unwrap()
    }

    pub(crate) fn ask(&mut self, line: &str) -> Json {
        self.child.stdin.as_mut().unwrap().write_all(format!("{line}\n").as_bytes()).unwrap();
        self.hear()
    }

    /// Seconds for each request, over so many passes through so many requests.
    pub(crate) fn time(&mut self, passes: usize, requests: usize) -> f64 {
        self.ask(&passes.to_string()).as_number().unwrap().to_u64().unwrap() as f64
            / 1e9
            / (passes * requests) as f64
    }

    pub(crate) fn process(&self) -> &Child {
        &self.child
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}
