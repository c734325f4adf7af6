//! The module's side of each call.

use crate::wire::{self, Description, Input, Output, Wire, call};
use outlay_core_types::{
    Decision, Engine, Facts, Finding, Json, Name, Needs, Reading, Role, Setting, SettingError,
    Steps, Tally, Value, Verdict,
};

/// An engine, and what it has been told of one decision. [`export!`](crate::export) keeps one.
pub struct Guest {
    engine: Box<dyn Engine>,
    buffer: Vec<u8>,
    deciding: Option<(Input, Vec<Tally>, Decision)>,
}

type NamedFacts = Vec<(Name, Reading<Value>)>;

impl Guest {
    /// A guest that has been told nothing.
    pub fn new(engine: impl Engine + 'static) -> Self {
        Self { engine: Box::new(engine), buffer: Vec::new(), deciding: None }
    }

    /// Room for the next call's input.
    pub fn buffer(&mut self, length: usize) -> &mut [u8] {
        self.buffer.resize(length, 0);
        &mut self.buffer
    }

    /// Answers a call on what the buffer holds. An empty answer means that it made no sense.
    pub fn call(&mut self, call: u32) -> &[u8] {
        let input = std::mem::take(&mut self.buffer);
        self.buffer = self.answer(call, &input).unwrap_or_default();
        &self.buffer
    }

    fn answer(&mut self, call: u32, input: &[u8]) -> Option<Vec<u8>> {
        Some(match call {
            call::DESCRIBE => self.describe()?.to_bytes(),
            call::CONFIGURE => self.configure(&wire::read(input)?).err().to_bytes(),
            call::NEEDS => self.needs(&wire::read(input)?).to_bytes(),
            call::MEASURE => self.measure(wire::read(input)?).to_bytes(),
            call::JUDGE => self.judge(wire::read(input)?)?.to_bytes(),
            call::CONCLUDE => self.conclude(wire::read(input)?)?.to_bytes(),
            _ => return None,
        })
    }

    fn describe(&self) -> Option<Description> {
        let meters = self.engine.meters().iter().map(|meter| serde_json::to_string(meter).ok());
        Some(Description {
            name: self.engine.name().into(),
            version: self.engine.version(),
            facts: self
                .engine
                .facts()
                .iter()
                .map(|fact| (fact.name().into(), fact.kind()))
                .collect(),
            meters: meters.collect::<Option<_>>()?,
        })
    }

    fn configure(&mut self, settings: &Json) -> Result<(), SettingError> {
        if let Some(configured) = self.engine.configure(&Setting::root(settings))? {
            self.engine = configured;
        }
        Ok(())
    }

    fn needs(&self, input: &Input) -> Vec<wire::Need> {
        let mut needs = Needs::default();
        self.engine.needs(&input.case(), &mut needs);
        let numbered = needs.as_slice().iter().map(|need| {
            let place = self.engine.meters().iter().position(|meter| meter.id() == need.meter);
            (place.map_or(u32::MAX, |place| place as u32), need.bucket.clone(), need.since)
        });
        numbered.collect()
    }

    fn measure(&mut self, (input, tallies): (Input, Vec<Tally>)) -> Output {
        let mut decision = Decision::new(Name::default(), Facts::declared(self.engine.facts()));
        steps(&*self.engine, &tallies, 0).measure(&input.case(), &mut decision);
        let output = output(&*self.engine, &mut decision, 0);
        self.deciding = Some((input, tallies, decision));
        output
    }

    fn judge(&mut self, facts: NamedFacts) -> Option<Output> {
        let (input, tallies, decision) = self.deciding.as_mut()?;
        decision.facts = facts.into_iter().collect();
        steps(&*self.engine, tallies, 0).judge(&input.case(), decision);
        let (findings, constraints) =
            (std::mem::take(&mut decision.findings), decision.constraints.clone());
        Some(Output { readings: Vec::new(), findings, constraints })
    }

    fn conclude(
        &mut self,
        (verdict, findings, facts): (Verdict, Vec<Finding>, Option<NamedFacts>),
    ) -> Option<Output> {
        let (input, tallies, decision) = self.deciding.as_mut()?;
        if let Some(facts) = facts {
            decision.facts = facts.into_iter().collect();
        }
        // The host sends the engine's own facts last.
        let first_fact = decision.facts.len().checked_sub(self.engine.facts().len())?;
        let others = findings.len();
        decision.findings = findings;
        steps(&*self.engine, tallies, first_fact).conclude(&input.case(), verdict, decision);
        decision.findings.drain(..others);
        Some(output(&*self.engine, decision, first_fact))
    }
}

/// An approval is kept here, since it is the host that knows whether this engine may give one.
fn steps<'a>(engine: &'a dyn Engine, tallies: &'a [Tally], first_fact: usize) -> Steps<'a> {
    Steps::new(engine, Role::Approval, first_fact, tallies)
}

fn output(engine: &dyn Engine, decision: &mut Decision, first_fact: usize) -> Output {
    let own = (first_fact..).take(engine.facts().len());
    let readings = own.map(|position| decision.facts.at(position).clone()).collect();
    Output { readings, findings: std::mem::take(&mut decision.findings), ..Output::default() }
}

impl std::fmt::Debug for Guest {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Guest").field("engine", &self.engine.name()).finish_non_exhaustive()
    }
}
