//! An agent searches a real ledger for a way to prove the analysis wrong: once blindly, and once
//! with the witness to go on from.
//!
//! `OUTLAY_TEST_POLICIES` sets how many policies are drawn. With `--nocapture` it prints its figures.

use crate::random::{self, pick};
use crate::{edit, idle, load, worst};
use fastrand::Rng;
use outlay_analysis::Scenario;
use outlay_core_types::{Amount, Channel, Duration, Json, Timestamp};
use outlay_governor::Governor;
use outlay_ledger::{Command, Ledger, MemoryStore, ScriptedClock};
use std::collections::BTreeMap;
use std::sync::Arc;

fn ledger(governor: &Governor, clock: &ScriptedClock) -> Ledger {
    let mut ledger = Ledger::new(MemoryStore::default()).with_clock(Arc::new(clock.clone()));
    ledger.execute(Command::apply(governor.document().clone())).unwrap();
    for agent in [r#"{"agent": "ada", "team": "ops"}"#, r#"{"agent": "kid", "parent": "ada"}"#] {
        ledger.execute(Command::from_parts("register_agent", agent).unwrap()).unwrap();
    }
    ledger
}

/// Changes requests that have worked, and tries them.
struct Agent<'a> {
    rng: &'a mut Rng,
    clock: ScriptedClock,
    ledger: Ledger,
    /// A ledger under a policy that is said to allow whatever this one does.
    rival: Option<Ledger>,
    dead: &'a [String],
    worked: Vec<BTreeMap<String, Json>>,
    paid: Vec<(Timestamp, Channel, u128)>,
}

type Paid = Result<Vec<(Timestamp, Channel, u128)>, String>;

impl<'a> Agent<'a> {
    fn new(
        rng: &'a mut Rng,
        governor: &Governor,
        rival: Option<&Governor>,
        dead: &'a [String],
    ) -> Self {
        let clock = ScriptedClock::new("2026-01-01T00:00:00Z".parse().unwrap());
        let (ledger, rival) = (ledger(governor, &clock), rival.map(|it| ledger(it, &clock)));
        Self { rng, clock, ledger, rival, dead, worked: vec![BTreeMap::new()], paid: Vec::new() }
    }

    /// Works around a midnight at which a month and a week begin, or a day of 23 hours.
    fn search(mut self) -> Paid {
        let starts = ["2026-05-31T21:59:00Z", "2026-05-31T23:59:00Z", "2026-03-28T22:59:00Z"];
        self.clock.set(pick(self.rng, &starts).parse().unwrap());
        let hours = pick(self.rng, &[6, 7, 23]);
        for seconds in [0, 60, hours * 3600, hours * 3600, hours * 3600] {
            self.clock.advance(Duration::from_seconds(seconds));
            self.explore(if seconds == 0 { 70 } else { 25 })?;
        }
        Ok(self.paid)
    }

    /// Does what the witness does, and then tries for more at each of its last instants.
    fn go_beyond(mut self, witness: &Scenario) -> Paid {
        let steps = Vec::from_iter(witness.steps());
        let instants = Vec::from_iter(steps.chunk_by(|one, other| one.0 == other.0));
        for (place, steps) in instants.iter().enumerate() {
            for (at, command, fields) in *steps {
                self.clock.set(*at);
                match *command {
                    "authorize" => self.send(fields.as_object().unwrap().clone())?,
                    _ => drop(
                        self.ledger
                            .execute(Command::from_parts(command, &fields.to_string()).unwrap()),
                    ),
                }
            }
            self.explore(if place + 4 >= instants.len() { 20 } else { 0 })?;
        }
        Ok(self.paid)
    }

    fn explore(&mut self, tries: usize) -> Result<(), String> {
        for _ in 0..tries {
            let rng = &mut *self.rng;
            let mut request = rng.choice(&self.worked).unwrap().clone();
            let changes = if self.worked.len() == 1 { 10 } else { rng.usize(..3) };
            request
                .extend((0..changes).map(|_| random::field(rng)).map(|(key, it)| (key.into(), it)));
            let amounts = [
                "0", "0.000001", "1", "1.999999", "2", "3", "4.999999", "5", "10", "20", "50",
                "900",
            ];
            if rng.u8(..4) > 0 {
                request.insert(
                    "amount".into(),
                    (rng.u8(..12) > 0).then(|| pick(rng, &amounts)).into(),
                );
            }
            let (id, settles) = (format!("agent{}", rng.u64(..)), rng.bool());
            request.insert("id".into(), id.as_str().into());
            request.retain(|_, value| !value.is_null());
            self.send(request)?;
            for ledger in self.rival.iter_mut().chain([&mut self.ledger]).filter(|_| settles) {
                drop(ledger.execute(Command::settle(&id, None)));
            }
        }
        Ok(())
    }

    /// Fails with the claim that the request proves wrong, if there is one.
    fn send(&mut self, request: BTreeMap<String, Json>) -> Result<(), String> {
        let text = Json::Object(request.clone()).to_string();
        let ask = |ledger: &mut Ledger| {
            ledger
                .execute(Command::from_parts("authorize", &text).unwrap())
                .unwrap()
                .into_action()
                .unwrap()
        };
        let answer = ask(&mut self.ledger);
        let decided = answer.rule.iter().map(|rule| format!("rule {rule}"));
        let bound = answer.binding.iter().map(|name| format!("{} {name}", answer.channel));
        if let Some(fired) = decided.chain(bound).find(|name| self.dead.contains(name)) {
            return Err(format!("{fired} does something to {text}"));
        } else if answer.proceed && self.rival.as_mut().is_some_and(|rival| !ask(rival).proceed) {
            return Err(format!("newly allowed: {text}"));
        } else if answer.proceed {
            self.paid.push((
                self.ledger.now(),
                answer.channel,
                answer.amount.map_or(0, Amount::atomic),
            ));
            self.worked.push(request);
        }
        Ok(())
    }
}

/// Checks one policy and one edit of it, and names what it counted.
fn check(seed: u64) -> Result<Vec<&'static str>, String> {
    let (rng, mut counted) = (&mut Rng::with_seed(seed), vec!["policies"]);
    let document = random::policy(rng);
    let (governor, span) = (load(&document), pick(rng, &["24h", "24h", "24h", "1h", "31d"]));
    let fault = |what: String| format!("seed {seed}: {what}\n{document}");
    let idle = idle(&governor);
    let rules = idle.rules.iter().map(|rule| format!("rule {}", rule.id));
    let dead = Vec::from_iter(
        rules.chain(idle.envelopes.iter().map(|it| format!("{} {}", it.channel, it.name))),
    );
    counted.extend(dead.iter().map(|_| "idle rules and envelopes"));
    let worst = worst(&governor, span);
    let mut runs = vec![Agent::new(rng, &governor, None, &dead).search().map_err(fault)?];
    if worst.bounds.iter().any(|(_, bound)| bound.at_most > Some(Amount::ZERO)) {
        let agent = Agent::new(rng, &governor, None, &dead);
        runs.push(agent.go_beyond(&worst.witness.unwrap()).map_err(fault)?);
    }
    for (channel, bound) in worst.bounds {
        let Some(at_most) = bound.at_most else { continue };
        let fullest = |paid: &Vec<(Timestamp, Channel, u128)>| {
            let from = |start: Timestamp| {
                let within = start..start.plus(span.parse().unwrap());
                paid.iter()
                    .filter(|it| it.1 == channel && within.contains(&it.0))
                    .map(|it| it.2)
                    .sum()
            };
            paid.iter().map(|it| from(it.0)).max()
        };
        let found: u128 = runs.iter().filter_map(fullest).max().unwrap_or_default();
        if found.max(bound.reached.unwrap().atomic()) > at_most.atomic() {
            return Err(fault(format!("{found} on {channel} in {span} passes {bound:?}")));
        } else if at_most > Amount::ZERO {
            counted.push("bounds above zero");
            counted.extend(
                (bound.reached == Some(at_most)).then_some("bounds that the witness reaches"),
            );
            counted.extend((found == at_most.atomic()).then_some("bounds that the agent reaches"));
        }
    }
    let edited = std::iter::repeat_with(|| random::edited(rng, &document));
    let mut edited = edited.filter_map(|it| Some((Governor::load(&it, &[]).ok()?, it)));
    let (new, edited) = edited.find(|(new, _)| new.digest() != governor.digest()).unwrap();
    let answer = edit(&governor, &new);
    counted.push(match (answer.doubts.is_empty(), answer.witness.is_some()) {
        (true, _) => "edits with nothing new",
        (false, true) => "edits with a witness",
        (false, false) => "edits undecided",
    });
    if answer.doubts.is_empty() {
        Agent::new(rng, &new, Some(&governor), &[])
            .search()
            .map_err(|what| fault(format!("{what}\n{edited}")))?;
    }
    Ok(counted)
}

#[test]
fn no_agent_passes_a_bound_fires_a_dead_rule_or_finds_what_was_not_reported() {
    let policies = std::env::var("OUTLAY_TEST_POLICIES").map_or(40, |it| it.parse().unwrap());
    let mut counts = BTreeMap::<_, u64>::new();
    for counted in outlay_ledger::in_parallel(&Vec::from_iter(0..policies), |seed| check(*seed)) {
        let counted = counted.unwrap_or_else(|fault| panic!("{fault}"));
        counted.into_iter().for_each(|name| *counts.entry(name).or_default() += 1);
    }
    println!("{counts:#?}");
    // The agent and the witnesses are strong enough for their silence to mean something.
    let count = |name| counts.get(name).copied().unwrap_or_default();
    assert!(count("bounds that the agent reaches") * 4 > count("bounds above zero"));
    assert!(count("bounds that the witness reaches") * 3 > count("bounds above zero") * 2);
    assert!(
        count("edits with nothing new") * 4 > policies
            && count("edits with a witness") * 10 > policies
    );
}
