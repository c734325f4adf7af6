//! The decision path.

use crate::{Governor, Ruling, fold};
use alloc::{format, vec::Vec};
use outlay_core_types::{
    Action, Case, Conclusion, Decision, Engine, Finding, Findings, Measures, Name, Need, Needs,
    Snapshot, Standing, Tally, Timestamp, Verdict, control,
};

/// Runs `$body` for each engine, in the order of attribution. A macro, so that the built-in
/// engines are called directly and their empty steps cost nothing.
macro_rules! each_engine {
    ($governor:ident, |$engine:ident, $first_fact:pat_param| $body:expr) => {
        each_engine!(@ $governor, $engine, $first_fact, $body, identity intent treasury trust risk roi policy);
        for seat in &$governor.custom {
            let ($engine, $first_fact) = (&*seat.engine, seat.first_fact);
            $body;
        }
        each_engine!(@ $governor, $engine, $first_fact, $body, eiap escalation);
    };
    (@ $governor:ident, $engine:ident, $first_fact:pat_param, $body:expr, $($seat:ident)+) => {$({
        let ($engine, $first_fact) = (&$governor.$seat.engine, $governor.$seat.first_fact);
        $body;
    })+};
}

impl Governor {
    /// Gathers what the engines need for this action, and only that, by asking `answer`.
    pub fn snapshot<E>(
        &self,
        standing: Standing,
        action: &Action,
        now: Timestamp,
        mut answer: impl FnMut(&Need) -> Result<Tally, E>,
    ) -> Result<Snapshot, E> {
        let mut snapshot = Snapshot::default();
        if action.bad_amount.is_none() {
            let mut case = Case::new(action, &standing, now);
            case.asset = self.asset(action);
            each_engine!(self, |engine, _| {
                let mut needs = Needs::default();
                engine.needs(&case, &mut needs);
                if !needs.as_slice().is_empty() {
                    let tallies: Result<Vec<Tally>, E> =
                        needs.as_slice().iter().map(&mut answer).collect();
                    snapshot.tallies.insert(engine.name().into(), tallies?);
                }
            });
        }
        snapshot.standing = standing;
        Ok(snapshot)
    }

    /// Decides. The same arguments always give the same ruling.
    pub fn decide(&self, snapshot: &Snapshot, action: &Action, now: Timestamp) -> Ruling {
        let asset = self.asset(action);
        let mut decision = Decision::new(asset.clone(), self.blank_facts.blank());
        if let Some(error) = action.bad_amount {
            refuse(&mut decision, control::ARITHMETIC, error.code(), format!("{error}").into());
            settle_verdict(&mut decision);
            return Ruling::new(decision, self.digest, self.semantics);
        }
        let mut case = Case::new(action, &snapshot.standing, now);
        (case.asset, case.advice) = (asset, snapshot.advice.as_ref());
        // The usual three are found in one pass, and their names are known when this is compiled.
        let [mut treasury, mut trust, mut risk] = [[].as_slice(); 3];
        let mut has_others = false;
        for (engine, tallies) in &snapshot.tallies {
            match engine.as_str() {
                control::TREASURY => treasury = tallies,
                control::TRUST => trust = tallies,
                control::RISK => risk = tallies,
                _ => has_others = true,
            }
        }
        let tallies = |engine: &str| match engine {
            control::TREASURY => treasury,
            control::TRUST => trust,
            control::RISK => risk,
            _ if has_others => snapshot.tallies.get(engine).map_or([].as_slice(), Vec::as_slice),
            _ => &[],
        };

        each_engine!(self, |engine, first_fact| {
            let mut out = Measures::new(engine, first_fact, &mut decision);
            engine.measure(&case, tallies(engine.name()), &mut out);
        });
        each_engine!(self, |engine, _| Findings::hear(
            &mut decision,
            engine,
            &case,
            tallies(engine.name())
        ));
        if snapshot.standing.frozen {
            let detail = "all spending is frozen until someone runs `outlay thaw`";
            refuse(&mut decision, control::FREEZE, "frozen", detail.into());
        }
        settle_verdict(&mut decision);

        let (judged, found) = (decision.verdict, decision.findings.len());
        each_engine!(self, |engine, first_fact| {
            let mut out = Conclusion::new(Measures::new(engine, first_fact, &mut decision));
            engine.conclude(&case, judged, &mut out);
        });
        if decision.findings.len() != found {
            settle_verdict(&mut decision);
        }
        Ruling::new(decision, self.digest, self.semantics)
    }

    fn asset<'a>(&'a self, action: &'a Action) -> &'a Name {
        self.treasury.engine.asset(action)
    }
}

fn refuse(decision: &mut Decision, control: &'static str, code: &'static str, detail: Name) {
    let mut finding = Finding::new(Verdict::Reject, code, detail);
    finding.control = control.into();
    decision.findings.push(finding);
}

/// With no opinion at all, a decision stays as it began: refused.
fn settle_verdict(decision: &mut Decision) {
    if let Some((verdict, control)) = fold(&decision.findings) {
        (decision.verdict, decision.control) = (verdict, control.clone());
    }
    if !decision.verdict.waits() {
        decision.review = None;
    }
}
