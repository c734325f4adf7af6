//! Reconciling effects whose outcome is unknown, and exporting the record of them all.

use super::exec::{boundary, with_members};
use super::secrets;
use crate::context::Context;
use crate::exit::{Ended, Exit, Failure};
use crate::output::{self, plain};
use crate::show::{self, counted};
use clap::Args;
use outlay::boundary::adapters::{Http, Refunds};
use outlay::boundary::{
    Adapter, Boundary, EffectState, Export, Observation, Operation, Unresolved,
};
use outlay::{ActionOutcome, Amount, Command, Json, Outcome, State};
use std::io::{self, BufWriter, Write};

const EXAMPLES: &str = "\
Examples:
  outlay reconcile
  outlay reconcile --url https://pay.example/v1 --header-env Authorization=PAY_TOKEN
  outlay reconcile a1 --as applied --by olga --note 'it is on the bank statement'
  outlay reconcile a1 --as partial --amount 20 --by olga

Nothing is ever sent again. An applied effect is settled, and an absent one is voided.";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Reconcile {
    /// The action's id [default: every action whose effect is unknown or partial]
    id: Option<String>,
    /// Ask nobody and change nothing
    #[arg(long, conflicts_with = "finding")]
    list: bool,
    /// The HTTP destination that --header-env is for, by its base URL
    #[arg(long, requires = "header_env")]
    url: Option<String>,
    /// A header for that destination, and the environment variable with its value; may be repeated
    #[arg(long, value_name = "HEADER=VARIABLE", requires = "url")]
    header_env: Vec<String>,
    /// Say what happened yourself: applied, partial or absent
    #[arg(long = "as", value_name = "STATE", requires_all = ["id", "by"], help_heading = "Resolving")]
    finding: Option<EffectState>,
    /// Who says so
    #[arg(long, value_name = "NAME", requires = "finding", help_heading = "Resolving")]
    by: Option<String>,
    /// What it cost [default: as held]
    #[arg(long, requires = "finding", allow_hyphen_values = true, help_heading = "Resolving")]
    amount: Option<Amount>,
    /// How you know
    #[arg(
        long,
        value_name = "TEXT",
        requires = "finding",
        allow_hyphen_values = true,
        help_heading = "Resolving"
    )]
    note: Option<String>,
}

/// An action, and what was learnt of it.
type Row = (ActionOutcome, Option<Observation>);

impl Reconcile {
    pub(crate) fn run(self, context: &Context) -> Ended {
        let gate = context.unadvised_backend()?.gate();
        let boundary = boundary(gate.clone());
        if let (Some(id), Some(by), Some(state)) = (&self.id, &self.by, self.finding) {
            let mut finding = Observation::new(state);
            (finding.amount, finding.detail) = (self.amount, self.note);
            let resolved = boundary.resolve(id, by, finding)?;
            context.print("reconcile", &Outcome::Action(Box::new(resolved)))?;
            return Ok(Exit::DONE);
        }
        let actions = match &self.id {
            Some(id) => vec![(boundary.dispatched(id)?, gate.ask(Command::show(id))?)],
            None => boundary
                .unresolved()?
                .into_iter()
                .filter(is_worth_listing)
                .map(|open| (open.operation, open.outcome))
                .collect(),
        };
        let bar = output::progress("asking", actions.len() as u64);
        let rows = bar
            .wrap_iter(actions.into_iter())
            .map(|(operation, outcome)| self.ask(&boundary, &operation, outcome));
        let rows = rows.collect::<Result<Vec<_>, _>>()?;
        let open =
            rows.iter().filter(|(outcome, _)| show::has_open_attempt(outcome)).count() as u64;
        let json = rows.iter().map(|(outcome, seen)| {
            with_members(outcome, [("observation", Json::encode(seen).map_err(Failure::invalid)?)])
        });
        let json = Json::object([
            ("actions", Json::Array(json.collect::<Result<_, _>>()?)),
            ("open", open.into()),
        ]);
        context.say(|| json, || for_people(&rows, open))?;
        Ok(Exit::DONE)
    }

    fn ask(
        &self,
        boundary: &Boundary,
        operation: &Operation,
        outcome: ActionOutcome,
    ) -> Result<Row, Failure> {
        if self.list {
            return Ok((outcome, None));
        }
        let Some(adapter) = self.adapter(operation)? else {
            let why = match operation.adapter() {
                "" => "it has no destination that outlay can ask".into(),
                kind => format!("the {kind} adapter has no destination that outlay can ask"),
            };
            let is_open = show::has_open_attempt(&outcome);
            return Ok((outcome, is_open.then(|| Observation::unknown(why))));
        };
        let reconciled = boundary.reconcile(operation.id(), &*adapter)?;
        Ok((reconciled.outcome, Some(reconciled.observation)))
    }

    /// Credentials go to the URL that the operator named, never to one that the journal names.
    fn adapter(&self, operation: &Operation) -> Result<Option<Box<dyn Adapter>>, Failure> {
        let Some(mut http) = Http::of(operation) else {
            return Ok(Refunds::of(operation).map(|refunds| Box::new(refunds) as _));
        };
        if self.url.as_ref().is_some_and(|url| url.trim_end_matches('/') == http.base()) {
            for header in &self.header_env {
                let (name, value) = secrets::header(header)?;
                http = http.header(&name, &value).map_err(Failure::invalid)?;
            }
        }
        Ok(Some(Box::new(http)))
    }
}

/// Once a person has settled or voided it, only a destination could add anything.
fn is_worth_listing(open: &Unresolved) -> bool {
    open.outcome.state == Some(State::Held) || !open.operation.adapter().is_empty()
}

fn for_people(rows: &[Row], open: u64) -> String {
    if rows.is_empty() {
        return "No effect is unknown.".into();
    }
    let row = |(outcome, seen): &Row| {
        let detail = seen.as_ref().and_then(|seen| seen.detail.as_deref());
        let detail = detail.map(|detail| format!("\n  {}", plain(detail))).unwrap_or_default();
        format!("{}: {}{detail}\n", plain(&outcome.id), show::effect(outcome))
    };
    let summary = match open {
        0 => "Nothing is left open.".into(),
        _ => format!(
            "{} still open. Once you know: outlay reconcile ID --as applied|partial|absent --by NAME",
            counted(open, "attempt")
        ),
    };
    rows.iter().map(row).chain([summary]).collect()
}

pub(crate) fn export(context: &Context) -> Ended {
    let mut ledger = context.home()?.connect()?;
    let mut out = BufWriter::new(io::stdout().lock());
    for record in Export::new(&mut ledger)? {
        let written = record.map(|record| writeln!(out, "{record}"));
        written.inspect_err(|_| drop(out.flush()))?.map_err(output::write_failed)?;
    }
    out.flush().map_err(output::write_failed)?;
    Ok(Exit::DONE)
}
