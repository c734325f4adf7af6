//! `outlay reconcile` and `outlay effects`, after an application has lost sight of its effects.

use crate::support::{Ran, Sandbox, at};
use outlay::boundary::adapters::{Http, Refunds};
use outlay::boundary::{Authority, Boundary, Scope};
use outlay::{Command, Error, Home, Outcome, Outlay, Request};
use std::io::{BufRead, BufReader, Write};
use std::{net::TcpListener, time::Duration};

/// Loses the ledger as soon as the effect is out.
struct Forgetful(Outlay);

impl Authority for Forgetful {
    fn execute(&self, command: Command) -> Result<Outcome, Error> {
        match command.name() {
            "observe" => Err(Error::unavailable("the disk is full")),
            _ => self.0.execute(command),
        }
    }
}

fn application() -> (Sandbox, Boundary) {
    let sandbox = Sandbox::with_policy(
        "{version: 1, name: app, rules: [{id: all, when: {}, then: APPROVE}]}",
    );
    let outlay = Home::at(sandbox.path("")).unwrap().open().unwrap();
    (sandbox, Boundary::new(Forgetful(outlay), Scope::new("acme", "support")))
}

#[test]
fn the_refund_destination_is_asked_and_the_export_tells_the_story() {
    let (sandbox, boundary) = application();
    let refund = Request::new()
        .id("r")
        .amount("5")
        .counterparty("ada")
        .args(r#"{"order": 1}"#.parse().unwrap());
    let delivery =
        boundary.deliver(&Refunds::create(&sandbox.path("refunds.db")).unwrap(), refund).unwrap();
    assert!(
        delivery.is_applied() && delivery.outcome.warnings[0].contains("could not be recorded")
    );

    assert_eq!(at(&sandbox.run(&["reconcile", "--list", "--json"]).json(), "open"), "1");
    let asked = sandbox.run(&["reconcile", "--json"]).exits(0).json();
    assert_eq!(["open", "actions/0/state"].map(|path| at(&asked, path)), ["0", "settled"]);
    let records = sandbox.run(&["effects"]).exits(0).json_lines();
    let kinds: Vec<_> = records.iter().map(|record| at(record, "type")).collect();
    assert_eq!(kinds, ["header", "operation", "attempt", "observation", "effect", "end"]);
    assert_eq!(at(&records[3], "source"), "destination");
}

#[test]
fn a_credential_goes_only_to_the_url_that_the_operator_names() {
    let (sandbox, boundary) = application();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let base = format!("http://{}/v1", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().take(3).map(Result::unwrap) {
            let head: Vec<_> = BufReader::new(&stream)
                .lines()
                .map(Result::unwrap)
                .take_while(|line| !line.is_empty())
                .collect();
            let known = head.iter().any(|line| line == "authorization: Bearer t0ken");
            let status = if known { 200 } else { 401 };
            write!(
                stream,
                "HTTP/1.1 {status} X\r\ncontent-length: 19\r\n\r\n{{\"state\":\"applied\"}}"
            )
            .unwrap();
        }
    });
    let http = Http::new("pay", &base).unwrap().lookup("/effects/{key}", Duration::ZERO).unwrap();
    drop(boundary.deliver(&http, Request::new().id("p").amount("5")).unwrap());

    let reconcile = |url: &str| {
        let mut command =
            sandbox.command(&["reconcile", "--url", url, "--header-env", "Authorization=TOKEN"]);
        Ran::of(command.env("TOKEN", "Bearer t0ken\r\n"), b"").exits(0)
    };
    let mut blank = sandbox.command(&["reconcile", "--url", &base, "--header-env", "X-Key=TOKEN"]);
    Ran::of(blank.env("TOKEN", " "), b"").exits(1).says("X-Key: its variable is not set, or is");
    reconcile(&format!("{base}/other")).says("401").says("1 attempt still open");
    reconcile(&base).says("p: settled, effect applied");
}
