//! `exec`, `hook` and `mcp` on a machine that has only a token.

use super::{Running, eventually, token};
use crate::support::{Ran, Sandbox, at};
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

const POLICY: &str = r#"
version: 1
name: fleet
envelopes:
  external:
    - {name: each, limit: 10, window: lifetime, per: agent, hard: true}
rules:
  - {id: no-rm, when: {args.command: {matches: "rm **"}}, then: REJECT}
  - {id: paced, when: {tool: paced}, then: APPROVE, constraints: {rate_limit: 1}}
  - {id: asked, when: {tool: asked}, then: REVIEW}
  - {id: rest, when: {}, then: APPROVE}
"#;

struct Fleet {
    server: Running,
    home: Sandbox,
    elsewhere: Sandbox,
    plain: String,
    releasing: String,
}

impl Fleet {
    fn start() -> Self {
        let home = Sandbox::with_policy(POLICY);
        let [plain, releasing] =
            ["agent ann", "agent bob --may-release"].map(|words| token(&home, words));
        Self { server: Running::start(&home), home, elsewhere: Sandbox::empty(), plain, releasing }
    }

    /// The words of `line`, and then a script for `sh` if there is one.
    fn command(&self, token: &str, line: &str, script: &str) -> Command {
        let mut command = self.elsewhere.command(&line.split(' ').collect::<Vec<_>>());
        command.args(["--", "sh", "-c", script].into_iter().filter(|_| !script.is_empty()));
        command.env("OUTLAY_SERVER", self.server.url()).env("OUTLAY_TOKEN", token);
        command
    }

    fn exec(&self, token: &str, flags: &str, script: &str) -> Ran {
        Ran::of(&mut self.command(token, &format!("exec {flags}"), script), b"")
    }

    fn state(&self, id: &str) -> String {
        at(&self.home.run(&["show", id, "--json"]).json(), "state")
    }

    fn listed(&self, listing: &str) -> usize {
        self.home.run(&[listing, "--json"]).json().get(listing).unwrap().as_array().unwrap().len()
    }

    fn marks(&self) -> String {
        std::fs::read_to_string(self.elsewhere.path("marks")).unwrap_or_default()
    }
}

#[test]
fn a_command_runs_once_and_never_sees_the_token() {
    let fleet = Fleet::start();
    let (ann, mark) = (&fleet.plain, r#"echo "ran$OUTLAY_TOKEN" >> marks"#);
    let deliver =
        |_| fleet.command(ann, "exec --id a --amount 4", mark).stderr(Stdio::null()).spawn();
    let racing: Vec<_> = (0..6).map(deliver).collect();
    let mut codes: Vec<_> =
        racing.into_iter().map(|child| child.unwrap().wait().unwrap().code()).collect();
    codes.sort();
    assert_eq!(codes, [0, 2, 2, 2, 2, 2].map(Some));
    assert_eq!(fleet.state("a"), "settled");

    fleet.exec(ann, "--id a --amount 4", "echo other >> marks").exits(1).says("different request");
    fleet.exec(ann, "--amount 7", mark).exits(2).says("REJECT by treasury");
    fleet.exec(&fleet.releasing, "--tool paced", "true").exits(0);
    fleet.exec(&fleet.releasing, "--tool paced", mark).exits(2).says("rate_limit is 1 a minute");
    assert_eq!(fleet.listed("holds"), 0);

    fleet.exec(ann, "--id b --tool asked", mark).exits(2).says("once it is approved");
    fleet.home.run(&["approve", "b", "--by", "fin"]).exits(0);
    fleet.home.run(&["freeze"]).exits(0);
    fleet.exec(ann, "--id b --tool asked", mark).exits(2).says("frozen");
    fleet.home.run(&["thaw"]).exits(0);
    assert_eq!(fleet.marks(), "ran\n");
    fleet.exec(ann, "--id b --tool asked", mark).exits(0);
    assert_eq!(fleet.marks(), "ran\nran\n");
    fleet.home.run(&["audit"]).exits(0);
}

#[test]
fn a_hold_is_freed_only_with_the_right_to_release_and_never_in_doubt() {
    let fleet = Fleet::start();
    fleet.exec(&fleet.releasing, "--id freed --amount 1", "exit 7").exits(7);
    fleet.exec(&fleet.plain, "--id kept --amount 1", "exit 7").exits(7).says("--may-release");
    fleet.exec(&fleet.releasing, "--id doubt --amount 1", "kill -9 $$").exits(137);
    let lose_the_server = format!("kill -9 {}; sleep 0.2", fleet.server.child.id());
    fleet
        .exec(&fleet.releasing, "--id lost --amount 1", &lose_the_server)
        .says("could not be recorded");
    let states = ["freed", "kept", "doubt", "lost"].map(|id| fleet.state(id));
    assert_eq!(states, ["voided", "held", "held", "held"]);

    fleet.exec(&fleet.releasing, "--amount 1", "echo ran >> marks").exits(1).says("cannot reach");
    assert_eq!(fleet.marks(), "");
}

#[test]
fn a_wait_for_a_review_outlives_a_restart() {
    let fleet = Fleet::start();
    let mut exec =
        fleet.command(&fleet.plain, "exec --id w --tool asked --wait", "echo ran >> marks");
    let mut waiting = exec.stderr(Stdio::piped()).spawn().unwrap();
    let mut said = BufReader::new(waiting.stderr.take().unwrap()).lines();
    assert!(said.next().unwrap().unwrap().contains("waiting for a person"));

    let Fleet { server, home, elsewhere, .. } = fleet;
    let address = server.address.clone();
    server.stop();
    std::thread::sleep(std::time::Duration::from_millis(300));
    home.run(&["approve", "w", "--by", "fin"]).exits(0);
    let _again =
        Running::spawn(home.command(&["serve", "--listen", &address]).stderr(Stdio::null()));
    assert_eq!(waiting.wait().unwrap().code(), Some(0));
    assert_eq!(std::fs::read_to_string(elsewhere.path("marks")).unwrap(), "ran\n");
}

#[test]
fn the_hook_asks_the_server_and_blocks_without_it() {
    let fleet = Fleet::start();
    let hook = |token: &str, line: &str, tool: &str, command: &str| {
        let event =
            format!(r#"{{"tool_name": "{tool}", "tool_input": {{"command": "{command}"}}}}"#);
        Ran::of(&mut fleet.command(token, line, ""), event.as_bytes())
    };
    let bob = &fleet.releasing;
    fleet.elsewhere.write("outlay.yaml", "hook: {tools: [{match: Bash, price: 11}]}");
    assert_eq!(hook(&fleet.plain, "hook", "Bash", "ls").exits(0).stdout, "");
    hook(bob, "hook --dir .", "Bash", "ls").exits(0).says("deny").says("treasury");
    hook(bob, "hook", "Bash", "ls; rm -r x").exits(0).says("deny").says("no-rm");
    hook(bob, "hook", "asked", "ls").exits(0).says(r#""ask""#);
    assert_eq!((fleet.listed("holds"), fleet.listed("reviews")), (0, 0));

    hook(bob, "hook --dir missing", "Bash", "ls").exits(2).says("no outlay.yaml in");
    hook(bob, "hook --agent ann", "Bash", "ls").exits(2).says("outlay.yaml names");
    fleet.home.run(&["token", "revoke", "bob"]).exits(0);
    hook(bob, "hook", "Bash", "ls").exits(2).says("revoked");
    fleet.server.terminate();
    eventually(|| (hook(&fleet.plain, "hook", "Bash", "ls").code == 2).then_some(()));
}

#[test]
fn the_proxy_charges_each_call_to_its_token() {
    const SERVER: &str = r#"echo "up$OUTLAY_TOKEN" >> ../marks
        sed -un 's/.*"id":\("[^"]*"\).*/{"jsonrpc":"2.0","id":\1,"result":{"content":[]}}/p'"#;
    let fleet = Fleet::start();
    fleet.elsewhere.write("outlay.yaml", "mcp: {tools: [{match: search, price: 6}]}");
    fleet.elsewhere.write("below/empty", "");
    let call = |token: &str, tool: &str| {
        let call = format!(
            "{{\"jsonrpc\":\"2.0\",\"id\":\"1\",\"method\":\"tools/call\",\"params\":{{\"name\":\"{tool}\"}}}}\n"
        );
        let below = fleet.elsewhere.path("below");
        Ran::of(fleet.command(token, "mcp", SERVER).current_dir(below), call.as_bytes())
    };
    let bob = &fleet.releasing;
    call(bob, "search").exits(0).says(r#""content":[]"#);
    call(bob, "search").exits(0).says("REJECT by treasury");
    call(bob, "paced").exits(0).says(r#""content":[]"#);
    call(bob, "paced").exits(0).says("rate_limit is 1 a minute");
    call(&fleet.plain, "search").exits(0).says(r#""content":[]"#).says("without --may-release");
    call(&token(&fleet.home, "reviewer fin"), "search").exits(1).says("an agent's token");
    assert_eq!((fleet.listed("holds"), fleet.marks()), (0, "up\n".repeat(5)));
    fleet.home.run(&["audit"]).exits(0);
}
