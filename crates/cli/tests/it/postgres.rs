//! A ledger in a real PostgreSQL: set-up, moving there, TLS, and a fleet under faults.

use crate::races::lifetime_limit;
use crate::support::{Ran, Sandbox, at};
use outlay::{Code, Request};
use outlay_client::Client;
use outlay_test_postgres::Cluster;
use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

const PAY: [&str; 4] = ["authorize", "--json", "--amount", "1"];

fn on_database(url: &str, limit: &str) -> Sandbox {
    let sandbox = Sandbox::empty();
    sandbox.write("outlay.yaml", format!("store: {url}\n"));
    sandbox.write("policy.yaml", lifetime_limit(limit));
    sandbox
}

#[test]
fn a_ledger_moves_over_with_its_hashes_and_changes_policy_by_apply_alone() {
    let Some(cluster) = Cluster::start() else { return };
    let (sandbox, url) = (Sandbox::with_policy(&lifetime_limit("2")), cluster.database("moved"));
    sandbox.run(&PAY).exits(0);
    let journal = sandbox.run(&["export"]).stdout;
    let through_variable =
        |args: &[&str]| Ran::of(sandbox.command(args).env("OUTLAY_STORE", &url), b"");
    through_variable(&PAY).exits(1).says("holds no ledger");
    through_variable(&["init"]).exits(1).says("outlay migrate");

    sandbox.run(&["migrate", "--to", &url]).exits(0);
    sandbox.run(&PAY).exits(2).says("has moved");
    sandbox.run(&["migrate", "--to", &url]).exits(1).says("nothing is overwritten");
    sandbox.write("outlay.yaml", format!("store: {url}\n"));
    assert_eq!(sandbox.run(&["export"]).stdout, journal);

    sandbox.write("policy.yaml", lifetime_limit("3"));
    sandbox.run(&PAY).exits(0);
    sandbox.run(&PAY).exits(2);
    sandbox.run(&["apply"]).exits(0);
    sandbox.run(&PAY).exits(0);
    sandbox.run(&["rebuild"]).exits(0);
    sandbox.run(&["audit"]).exits(0);

    cluster.sql("moved", "UPDATE outlay_format SET version = 2");
    sandbox.run(&PAY).exits(1).says("format 2");
}

#[test]
fn tls_is_verified() {
    let Some(cluster) = Cluster::start() else { return };
    let url = cluster.database("secure");
    let sandbox = on_database(&url, "2");
    let init = |query: &str| {
        Ran::of(sandbox.command(&["init"]).env("OUTLAY_STORE", format!("{url}?{query}")), b"")
    };
    init("sslmode=require").exits(1).says("TLS");

    let certificate = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=test \
        -keyout key.pem -out cert.pem -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE";
    Ran::of(sandbox.program("openssl").args(certificate.split_whitespace()), b"").exits(0);
    let read = |name: &str| std::fs::read_to_string(sandbox.path(name)).unwrap();
    cluster.serve_tls(&read("cert.pem"), &read("key.pem"));
    init("sslmode=require").exits(1).says("certificate");
    init("sslmode=verify-full&sslrootcert=cert.pem").exits(0);
}

struct Server(Child, Client);

impl Server {
    fn start(sandbox: &Sandbox, token: &str) -> Self {
        let mut command = sandbox.command(&["serve", "--listen", "127.0.0.1:0", "--json"]);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        let client = Client::new(&at(&line.parse().unwrap(), "url"), Some(token)).unwrap();
        Self(child, client)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

#[test]
fn three_servers_grant_exactly_the_limit_through_a_kill_and_a_database_crash() {
    const CLIENTS: usize = 64;
    const EACH: usize = 10;
    let Some(cluster) = Cluster::start() else { return };
    let sandbox = on_database(&cluster.database("fleet"), "500");
    sandbox.run(&["init"]).exits(0);
    let token = at(
        &sandbox
            .run(&["token", "create", "--role", "agent", "--name", "bot", "--json"])
            .exits(0)
            .json(),
        "token",
    );
    let mut servers: Vec<_> = (0..3).map(|_| Server::start(&sandbox, &token)).collect();
    let clients: Vec<Client> = servers.iter().map(|server| server.1.clone()).collect();
    let (answered, granted, released) =
        (AtomicUsize::new(0), AtomicUsize::new(0), AtomicUsize::new(EACH / 2));
    let deadline = Instant::now() + Duration::from_secs(600);
    let wait_until = |reached: &dyn Fn() -> bool| {
        while !reached() {
            assert!(Instant::now() < deadline, "the fleet is stuck");
            thread::sleep(Duration::from_millis(20));
        }
    };
    let ask = |server: usize, id: &str| {
        let client = clients.iter().cycle().nth(server).unwrap();
        client
            .execute(&Request::new().id(id).amount("1").into())
            .and_then(outlay::Outcome::into_action)
    };
    thread::scope(|scope| {
        for client in 0..CLIENTS {
            let (ask, wait_until, answered, granted, released) =
                (&ask, &wait_until, &answered, &granted, &released);
            scope.spawn(move || {
                for number in 0..EACH {
                    // Half of the work is kept for after the crash, however quick the machine.
                    wait_until(&|| number < released.load(SeqCst));
                    let attempts = AtomicUsize::new(client);
                    // Whatever went wrong, the same id is sent again, to the next server.
                    wait_until(&|| match ask(
                        attempts.fetch_add(1, SeqCst),
                        &format!("{client}-{number}"),
                    ) {
                        Ok(outcome) if outcome.control != "audit" => {
                            granted.fetch_add(outcome.proceed.into(), SeqCst);
                            true
                        }
                        Ok(_) => false,
                        Err(error) => {
                            assert!(
                                matches!(error.code, Code::Unavailable | Code::Uncertain),
                                "{error:?}"
                            );
                            false
                        }
                    });
                    answered.fetch_add(1, SeqCst);
                }
            });
        }
        wait_until(&|| answered.load(SeqCst) >= CLIENTS / 2);
        drop(servers.pop());
        wait_until(&|| answered.load(SeqCst) >= CLIENTS * 2);
        cluster.crash();
        assert!(!ask(0, "while-away").is_ok_and(|outcome| outcome.proceed));
        released.store(EACH, SeqCst);
        cluster.resume();
    });
    assert_eq!(granted.into_inner(), 500);
    assert_eq!(
        at(&sandbox.run(&["status", "--json"]).json(), "envelopes/total/used"),
        "500.000000"
    );
    assert_eq!(
        at(&sandbox.run(&["audit", "--json"]).exits(0).json(), "rederived"),
        (CLIENTS * EACH).to_string()
    );
}
