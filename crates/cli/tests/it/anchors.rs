//! Anchors, the witness, keys, and audits of an export.

use crate::support::{Ran, Sandbox, at};
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

/// A state directory `ledger`, beside which anchors can lie. Its journal has four entries.
fn ledger() -> Sandbox {
    let sandbox = Sandbox::empty();
    sandbox.run(&["init", "--dir", "ledger"]).exits(0);
    spend(&sandbox, "ledger", &["a", "b", "c"]);
    sandbox
}

fn request(id: &str) -> String {
    format!(
        "{{\"authorize\": {{\"id\": \"{id}\", \"amount\": \"0.01\", \"purpose\": \"why-{id}\"}}}}\n"
    )
}

fn spend(sandbox: &Sandbox, dir: &str, ids: &[&str]) -> Ran {
    let lines: String = ids.iter().map(|id| request(id)).collect();
    sandbox.run_with_input(&["batch", "--dir", dir], lines).exits(0)
}

fn run(sandbox: &Sandbox, line: &str) -> Ran {
    sandbox.run(&line.split(' ').collect::<Vec<_>>())
}

/// The exit code, the anchor's state and the number of unattested entries.
fn audit(sandbox: &Sandbox, flags: &str) -> String {
    let ran = run(sandbox, &format!("audit --json {flags}"));
    format!(
        "{} {} {}",
        ran.code,
        at(&ran.json(), "anchor/state"),
        at(&ran.json(), "anchor/unattested")
    )
}

fn key(sandbox: &Sandbox, step: &str) -> String {
    run(sandbox, &format!("key {step} --dir ledger")).exits(0).stdout.trim().into()
}

/// Anchors a journal, then rolls it back to a backup, and forks that.
fn catches_rollback_and_fork(sandbox: &Sandbox, place: &str) {
    let state = |dir: &str| audit(sandbox, &format!("--dir {dir} --anchor {place}"));
    let publish = |dir: &str| run(sandbox, &format!("anchor --dir {dir} --to {place}"));
    assert_eq!(state("ledger"), "3 unknown 4");
    publish("ledger").exits(0).says("Anchored 4 entries");
    run(sandbox, "backup old --dir ledger").exits(0);
    spend(sandbox, "ledger", &["d", "e"]);
    assert_eq!(state("ledger"), "0 consistent 2");
    publish("ledger").exits(0);
    publish("ledger").exits(0).says("Anchored 6 entries");

    run(sandbox, "audit --dir old").exits(0).says("truncation cannot be seen");
    assert!(state("old").starts_with("3 truncated"));
    publish("old").exits(3).says("truncated");
    for ids in [["x", "y"].as_slice(), &["z"]] {
        spend(sandbox, "old", ids);
        assert!(state("old").starts_with("3 diverged"));
        publish("old").exits(3).says("diverged");
    }
    assert_eq!(state("ledger"), "0 consistent 0");
}

struct Witness {
    process: Child,
    url: String,
    key: String,
}

impl Witness {
    fn start(sandbox: &Sandbox, keys: &[&str]) -> Self {
        sandbox.write("logs.txt", format!("\u{feff}# ours\r\n\r\n{}\r\n", keys.join("\r\n")));
        let flags = "witness --json --state witness --logs logs.txt --listen 127.0.0.1:0";
        let mut command = sandbox.command(&flags.split(' ').collect::<Vec<_>>());
        let mut process = command.stdout(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let ready = line.parse().unwrap();
        Self { process, url: at(&ready, "url"), key: at(&ready, "key") }
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

#[test]
fn a_folder_catches_a_rollback_and_a_fork() {
    catches_rollback_and_fork(&ledger(), "vault");
}

#[test]
fn a_witness_catches_a_rollback_and_a_fork() {
    let sandbox = ledger();
    let witness = Witness::start(&sandbox, &[&key(&sandbox, "show")]);
    catches_rollback_and_fork(&sandbox, &witness.url);
}

#[test]
fn a_witness_that_is_wrong_or_silent_is_never_consistent() {
    let sandbox = ledger();
    let witness = Witness::start(&sandbox, &[&key(&sandbox, "show")]);
    let Witness { url, key: pinned, .. } = &witness;
    run(&sandbox, &format!("anchor --dir ledger --to {url} --witness-key {pinned}")).exits(0);
    run(&sandbox, "export --dir ledger --out journal").exits(0);
    let flags = format!("--from journal --anchor {url} --witness-key {pinned}");
    assert_eq!(
        audit(&sandbox, &format!("{flags} --key {}", key(&sandbox, "show"))),
        "0 consistent 0"
    );
    assert_eq!(audit(&sandbox, &flags), "3 unknown 4");

    let elsewhere = Sandbox::empty();
    let other = Witness::start(&elsewhere, &[&key(&sandbox, "show")]);
    sandbox.write("ledger/outlay.yaml", format!("anchors: [{{to: {url}, key: {}}}]", other.key));
    run(&sandbox, "anchor --dir ledger").exits(1).says("not cosigned by");
    assert_eq!(audit(&sandbox, &format!("--dir ledger --anchor {url}")), "3 unknown 4");
    run(&sandbox, &format!("anchor --init --dir new --to {url}")).exits(1).says("does not know");

    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let flags = format!("--dir ledger --anchor http://{}", listener.local_addr().unwrap());
    let hang_up = std::thread::spawn(move || drop(listener.accept()));
    assert_eq!(audit(&sandbox, &flags), "3 unknown 4");
    hang_up.join().unwrap();
}

#[test]
fn anchoring_goes_on_through_a_key_rotation() {
    let sandbox = ledger();
    let witness = Witness::start(&sandbox, &[&key(&sandbox, "show")]);
    let publish = |place: &str| run(&sandbox, &format!("anchor --dir ledger --to {place}"));
    publish("vault").exits(0);
    let new = key(&sandbox, "rotate");
    publish(&witness.url).exits(0);
    assert_eq!(key(&sandbox, "retire"), new);
    spend(&sandbox, "ledger", &["d"]);
    publish(&witness.url).exits(1).says(&new);

    drop(witness);
    let witness = Witness::start(&sandbox, &[&new]);
    for place in ["vault", &witness.url] {
        assert_eq!(audit(&sandbox, &format!("--dir ledger --anchor {place}")), "0 consistent 1");
        publish(place).exits(0);
    }
}

#[cfg(unix)]
#[test]
fn a_folder_inside_the_ledgers_directory_is_refused() {
    let sandbox = ledger();
    std::os::unix::fs::symlink(sandbox.path("ledger/.outlay"), sandbox.path("link")).unwrap();
    for place in ["ledger", "ledger/new/deeper", "link/new", "absent/../link", "link/../new"] {
        for command in ["anchor --to", "audit --anchor"] {
            run(&sandbox, &format!("{command} {place} --dir ledger"))
                .exits(1)
                .says("can rewrite it too");
        }
    }
    assert!(!sandbox.path("ledger/new").exists());
    run(&sandbox, "anchor --dir ledger --to s3://bucket").exits(1).says("mount it");
    run(&sandbox, "anchor --dir ledger --to ledger-anchors").exits(0);
}

#[test]
fn a_damaged_or_foreign_folder_is_never_consistent() {
    let sandbox = ledger();
    run(&sandbox, "anchor --dir ledger --to vault").exits(0);
    let file = "vault/000000000004.checkpoint";
    let note = std::fs::read_to_string(sandbox.path(file)).unwrap();
    let (text, signature) = note.split_at(note.len() - 20);
    for (content, state) in [
        (String::new(), "3 unknown 4"),
        (
            format!(
                "{text}{}",
                signature.replacen(|_| true, if signature.starts_with('A') { "B" } else { "A" }, 1)
            ),
            "3 unknown 4",
        ),
        (note.replace("outlay/", "other/"), "3 unknown 4"),
        (format!("\u{feff}{}\r\n", note.replace('\n', "\r\n")), "0 consistent 0"),
    ] {
        sandbox.write(file, content);
        assert_eq!(audit(&sandbox, "--dir ledger --anchor vault"), state);
    }
    run(&sandbox, "init --dir replaced").exits(0);
    spend(&sandbox, "replaced", &["a", "b", "c"]);
    assert_eq!(audit(&sandbox, "--dir replaced --anchor vault"), "3 diverged 4");
    run(&sandbox, "anchor --dir replaced --to vault").exits(3).says("another journal");
}

#[test]
fn an_export_is_audited_with_no_state_directory() {
    let sandbox = ledger();
    run(&sandbox, "anchor --dir ledger --to vault").exits(0);
    let journal = run(&sandbox, "export --dir ledger").exits(0).stdout;
    let lines: Vec<&str> = journal.lines().collect();
    for (content, state) in [
        (format!("\u{feff}{}\r\n\r\n", lines.join("\r\n\r\n")), "0 consistent 0"),
        (lines[..3].join("\n"), "3 truncated 3"),
        (String::new(), "3 truncated 0"),
        ([lines[0], lines[1], lines[3]].join("\n"), "3 diverged 3"),
        (journal.replace("why-b", "why-not"), "3 diverged 4"),
        (journal.replace(lines[3], "noise"), "3 diverged 4"),
    ] {
        sandbox.write("journal", content);
        assert_eq!(audit(&sandbox, "--from journal --anchor vault"), state);
    }
    let piped = |input: &[u8]| sandbox.run_with_input(&["audit", "--from", "-"], input);
    piped(journal.as_bytes()).exits(0).says("3 decisions");
    piped(b"").exits(1).says("no entries");
    piped(b"\xff\xfe{\0").exits(1).says("UTF-16");
    piped(&vec![b'['; (64 << 20) + 1]).exits(1).says("longer than 64 MiB");
    piped(
        journal.replacen("\"body\":", &format!("\"body\":{}", "[".repeat(100_000)), 1).as_bytes(),
    )
    .exits(3);
}

#[test]
fn batch_publishes_while_it_runs_and_as_it_ends() {
    let sandbox = ledger();
    sandbox.write("blocked", "a file");
    let anchors = "anchors:\n  - {to: ../often, every: 1s}\n  - ../seldom\n  - ../blocked/vault\n";
    sandbox.write("ledger/outlay.yaml", anchors);
    let mut command = sandbox.command(&["batch", "--dir", "ledger"]);
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped());
    let mut batch = command.spawn().unwrap();
    let deadline = Instant::now() + Duration::from_secs(120);
    for (size, next) in [(4, "d"), (5, "e")] {
        while !sandbox.path(&format!("often/{size:012}.checkpoint")).exists() {
            assert!(Instant::now() < deadline, "size {size} was not published");
            std::thread::sleep(Duration::from_millis(50));
        }
        batch.stdin.as_mut().unwrap().write_all(request(next).as_bytes()).unwrap();
    }
    let ended = batch.wait_with_output().unwrap();
    assert!(ended.status.success());
    assert_eq!(String::from_utf8_lossy(&ended.stderr).matches("not anchored").count(), 1);
    assert_eq!(audit(&sandbox, "--dir ledger --anchor seldom"), "0 consistent 0");

    let states = outlay::Home::at(sandbox.path("ledger")).unwrap().anchor_states().unwrap();
    let states: Vec<_> =
        states.iter().map(|one| format!("{} {}", one.state, one.unattested)).collect();
    assert_eq!(states, ["consistent 0", "consistent 0", "unknown 6"]);
    sandbox.write("ledger/outlay.yaml", "anchors: [{to: ../often, evry: 1s}]");
    run(&sandbox, "batch --dir ledger").exits(1).says("did you mean `every`");
}
