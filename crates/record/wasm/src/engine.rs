//! A module as an [`Engine`]. Nothing that it answers is trusted until it has been checked.

use crate::machine::{Failure, Machine, Program};
use outlay_core_types::{
    Case, Conclusion, Configured, Engine, FactSpec, Facts, Finding, Findings, Measures, Meter,
    Name, Needs, Reading, Request, Setting, SettingError, Tally, Value, Verdict, control,
    is_unprintable,
};
use outlay_guest::wire::{Description, Input, Need, Output, Wire, call};
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};

/// The most facts, meters, or findings of one step.
const MAX_ITEMS: usize = 64;
const MAX_NEEDS: usize = 4096;
const MAX_NAME_BYTES: usize = 128;

#[derive(Clone)]
pub(crate) struct Module(Arc<Described>);

struct Described {
    program: Program,
    name: &'static str,
    version: u32,
    facts: Vec<FactSpec>,
    meters: Vec<Meter>,
}

/// A module's part in one decision.
struct Deciding {
    module: Module,
    /// `None` before the first step.
    state: Mutex<Option<Result<State, Failure>>>,
}

struct State {
    machine: Machine,
    /// The facts as they were last sent.
    facts: Vec<u8>,
}

impl Module {
    pub(crate) fn new(program: Program) -> Result<Self, String> {
        let described = program.start().and_then(|mut machine| machine.call(call::DESCRIBE, &[]));
        let Description { name, version, facts, meters } =
            described.map_err(|failure| format!("the module {failure}"))?;
        if facts.len().max(meters.len()) > MAX_ITEMS {
            return Err(format!("a module has at most {MAX_ITEMS} facts and {MAX_ITEMS} meters"));
        }
        let fact = |(name, kind): &(Name, _)| Ok::<_, String>(FactSpec::new(lasting(name)?, *kind));
        let meter = |text: &String| {
            serde_json::from_str(text).map_err(|error| format!("a meter of the module: {error}"))
        };
        Ok(Self(Arc::new(Described {
            name: lasting(&name)?,
            version,
            facts: facts.iter().map(fact).collect::<Result<_, _>>()?,
            meters: meters.iter().map(meter).collect::<Result<_, _>>()?,
            program,
        })))
    }

    fn ask_needs(&self, case: &Case<'_>) -> Result<Vec<(&Meter, Need)>, Failure> {
        if self.0.meters.is_empty() {
            return Ok(Vec::new());
        }
        let mut input = Vec::new();
        Input::put_case(case, &mut input);
        let needs: Vec<Need> = self.0.program.start()?.call(call::NEEDS, &input)?;
        let is_few = needs.len() <= MAX_NEEDS;
        let checked =
            needs.into_iter().map(|need| Some((self.0.meters.get(need.0 as usize)?, need)));
        checked.collect::<Option<_>>().filter(|_| is_few).ok_or(Failure::Nonsense)
    }

    /// Every fact by name, with the engine's own last and in its order.
    fn facts_as_bytes(&self, facts: &Facts) -> Vec<u8> {
        let own = self
            .0
            .facts
            .iter()
            .map(|fact| (Name::fixed(fact.name()), facts.get(fact.name()).clone()));
        let others = facts
            .iter()
            .filter(|(name, _)| !self.0.facts.iter().any(|own| own.name() == name.as_str()));
        Vec::from_iter(others.map(|(name, reading)| (name.clone(), reading.clone())).chain(own))
            .to_bytes()
    }

    fn checked(&self, output: Output) -> Result<Output, Failure> {
        let is_short = |name: &Name| name.len() <= Request::MAX_NAME_BYTES;
        let fits = |(reading, fact): (&Reading<Value>, &FactSpec)| match reading.measured() {
            Some(Value::Text(text)) if !is_short(text) => false,
            Some(Value::Decimal(number)) if *number > outlay_core_types::Amount::MAX.into() => {
                false
            }
            value => value.is_none_or(|value| value.kind() == fact.kind()),
        };
        let is_sound = |finding: &Finding| {
            is_plain_name(&finding.code)
                && finding.subject.iter().chain(&finding.approvers).all(is_short)
        };
        let limits = [output.constraints.max_size_mb, output.constraints.timeout_seconds];
        let is_valid = (output.readings.is_empty() || output.readings.len() == self.0.facts.len())
            && output.readings.iter().zip(&self.0.facts).all(fits)
            && output.findings.len() <= MAX_ITEMS
            && output.findings.iter().all(is_sound)
            && limits.iter().flatten().all(|limit| *limit <= outlay_core_types::Amount::MAX.into());
        is_valid.then_some(output).ok_or(Failure::Nonsense)
    }

    fn refusal(&self, failure: Failure) -> Finding {
        Finding::new(
            Verdict::Reject,
            crate::FAILED,
            format!("the engine {} {failure}", self.0.name),
        )
    }
}

impl Engine for Module {
    fn name(&self) -> &'static str {
        self.0.name
    }

    fn version(&self) -> u32 {
        self.0.version
    }

    fn configure(&self, settings: &Setting<'_>) -> Result<Configured, SettingError> {
        let failed = |failure| settings.error(format!("on these settings, the module {failure}"));
        let mut machine = self.0.program.start().map_err(failed)?;
        let refusal: Option<SettingError> =
            machine.call(call::CONFIGURE, &settings.json().to_bytes()).map_err(failed)?;
        if let Some(mut error) = refusal {
            error.path.splice(..0, settings.error("").path);
            return Err(error);
        }
        let configured =
            Self::new(self.0.program.starting_as(&machine)).map_err(|why| settings.error(why))?;
        Ok(Some(Box::new(configured)))
    }

    fn facts(&self) -> &[FactSpec] {
        &self.0.facts
    }

    fn meters(&self) -> &[Meter] {
        &self.0.meters
    }

    /// A failure here asks for nothing, and [`Deciding::measure`] meets it again.
    fn needs(&self, case: &Case<'_>, needs: &mut Needs) {
        for (meter, (_, bucket, since)) in self.ask_needs(case).unwrap_or_default() {
            needs.bucket(meter, &bucket, since);
        }
    }

    fn for_one_decision(&self) -> Option<Box<dyn Engine>> {
        Some(Box::new(Deciding { module: self.clone(), state: Mutex::default() }))
    }
}

impl Deciding {
    /// Makes a call, unless an earlier one has failed.
    fn step(
        &self,
        call: impl FnOnce(&mut State) -> Result<Output, Failure>,
    ) -> Result<Output, Failure> {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let start =
            || self.module.0.program.start().map(|machine| State { machine, facts: Vec::new() });
        let running = state.get_or_insert_with(start).as_mut().map_err(|failure| *failure)?;
        let output = call(running).and_then(|output| self.module.checked(output));
        output.inspect_err(|&failure| *state = Some(Err(failure)))
    }

    fn has_failed(&self) -> bool {
        matches!(*self.state.lock().unwrap_or_else(PoisonError::into_inner), Some(Err(_)))
    }
}

impl Engine for Deciding {
    fn name(&self) -> &'static str {
        self.module.0.name
    }

    fn measure(&self, case: &Case<'_>, tallies: &[Tally], out: &mut Measures<'_>) {
        let measured = self.step(|state| {
            if tallies.is_empty() {
                self.module.ask_needs(case)?;
            }
            let mut input = Vec::with_capacity(512);
            Input::put_case(case, &mut input);
            tallies.to_vec().put(&mut input);
            let output: Output = state.machine.call(call::MEASURE, &input)?;
            // All that a native engine can find here is that it has published an undeclared fact.
            output.findings.is_empty().then_some(output).ok_or(Failure::Nonsense)
        });
        let facts = &self.module.0.facts;
        let readings =
            measured.map_or_else(|_| vec![Reading::Unknown; facts.len()], |output| output.readings);
        facts.iter().zip(readings).for_each(|(fact, reading)| out.publish(*fact, reading));
    }

    fn judge(&self, _: &Case<'_>, _: &[Tally], facts: &Facts, out: &mut Findings) {
        let judged = self.step(|state| {
            state.facts = self.module.facts_as_bytes(facts);
            state.machine.call(call::JUDGE, &state.facts)
        });
        match judged {
            Ok(output) => {
                out.constrain(&output.constraints);
                output.findings.into_iter().for_each(|finding| out.add(as_its_own(finding)));
            }
            Err(failure) => out.add(self.module.refusal(failure)),
        }
    }

    fn conclude(&self, _: &Case<'_>, verdict: Verdict, out: &mut Conclusion<'_>) {
        if self.has_failed() {
            return;
        }
        let concluded = self.step(|state| {
            // A sentence may be reworded by a later release, and must not change what a module does.
            let unworded = out.findings().iter().cloned().map(|mut finding| {
                finding.detail = Name::default();
                finding
            });
            let mut input = (verdict, Vec::from_iter(unworded)).to_bytes();
            let facts =
                Some(self.module.facts_as_bytes(out.facts())).filter(|facts| *facts != state.facts);
            facts.is_some().put(&mut input);
            input.extend(facts.unwrap_or_default());
            state.machine.call(call::CONCLUDE, &input)
        });
        match concluded {
            Ok(output) => {
                self.module
                    .0
                    .facts
                    .iter()
                    .zip(output.readings)
                    .for_each(|(fact, reading)| out.publish(*fact, reading));
                output
                    .findings
                    .into_iter()
                    .for_each(|finding| out.reject_with(as_its_own(finding)));
            }
            Err(failure) => out.reject_with(self.module.refusal(failure)),
        }
    }
}

/// Whatever its role, a module cannot speak as the sanctions lists.
fn as_its_own(mut finding: Finding) -> Finding {
    if finding.control == control::SANCTIONS {
        finding.control = Name::default();
    }
    finding
}

fn is_plain_name(name: &str) -> bool {
    (1..=MAX_NAME_BYTES).contains(&name.len())
        && !name.contains(|c: char| c.is_whitespace() || is_unprintable(c))
}

/// The contract has names that last as long as the program. Each is kept once, however often it is loaded.
fn lasting(name: &str) -> Result<&'static str, String> {
    static NAMES: Mutex<BTreeSet<&'static str>> = Mutex::new(BTreeSet::new());
    if !is_plain_name(name) {
        return Err(format!(
            "the module's names are from 1 to {MAX_NAME_BYTES} bytes long, with no space or control character"
        ));
    }
    let mut names = NAMES.lock().unwrap_or_else(PoisonError::into_inner);
    let kept = names.get(name).copied().unwrap_or_else(|| String::leak(name.into()));
    names.insert(kept);
    Ok(kept)
}
