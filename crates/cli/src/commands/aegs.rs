//! The AEGS commands: a record, the journal against a profile, and the declaration.

use crate::context::Context;
use crate::exit::{Ended, Exit, Failure};
use crate::output::plain;
use crate::show::{self, counted};
use clap::Args;
use outlay::ledger::{Recorded, command, entry::Body};
use outlay::types::Name;
use outlay::{Command, Json, Outcome};
use outlay_aegs::Profile;

/// How many entries are read at a time.
const CHUNK: usize = 256;

#[derive(Args)]
#[command(
    after_help = "Examples:\n  outlay record a1 --profile aegs-2\n  outlay record a1 --audience vendor"
)]
pub(crate) struct Record {
    /// The action's id
    id: String,
    /// aegs-1, aegs-2 or none; it never changes a verdict [default: aegs-1]
    #[arg(long)]
    profile: Option<String>,
    /// auditor, who sees everything, or vendor, who sees no limit or reason [default: auditor]
    #[arg(long)]
    audience: Option<String>,
}

impl From<Record> for Command {
    fn from(flags: Record) -> Self {
        let mut record = command::Record::new(&flags.id);
        record.profile = flags.profile.map(Name::from);
        record.audience = flags.audience.map(Name::from);
        Self::Record(record)
    }
}

#[derive(Args)]
#[command(after_help = "It exits 1 if a record lacks a control that the profile requires.")]
pub(crate) struct Conformance {
    /// aegs-1, aegs-2 or none
    #[arg(long, default_value = "aegs-1")]
    profile: Profile,
    /// List at most this many records that fall short
    #[arg(long, value_name = "COUNT", default_value = "10")]
    limit: usize,
}

impl Conformance {
    pub(crate) fn run(self, context: &Context) -> Ended {
        let (mut records, mut short, mut listed) = (0, 0, Vec::new());
        each_record(context, |id, record| {
            let unmet = self.profile.unmet(record);
            records += 1;
            short += u64::from(!unmet.is_empty());
            if !unmet.is_empty() && listed.len() < self.limit {
                listed.push((id.to_owned(), unmet));
            }
        })?;
        let name = self.profile.name();
        let unmet = listed.iter().map(|(id, unmet)| (id, Json::array(unmet.iter().copied())));
        let json = Json::object([
            ("profile", name.into()),
            ("records", records.into()),
            ("nonConformant", short.into()),
            ("unmet", Json::object(unmet)),
        ]);
        let describe = || {
            if self.profile == Profile::None {
                return "The profile none requires nothing, and claims nothing.".into();
            }
            let lines = listed
                .iter()
                .map(|(id, unmet)| format!("\n  {}: {} did not run", plain(id), unmet.join(", ")));
            let (good, all) = (records - short, counted(records, "record"));
            format!("{name} is met by {good} of {all}.{}", lines.collect::<String>())
        };
        context.say(|| json, describe)?;
        Ok(if short == 0 { Exit::DONE } else { Exit::INVALID })
    }
}

pub(crate) fn declaration(context: &Context) -> Ended {
    let declaration = outlay_aegs::declaration()?;
    context.say(|| &declaration, || show::indented(&declaration))?;
    Ok(Exit::DONE)
}

fn each_record(context: &Context, mut visit: impl FnMut(&str, &Json)) -> Result<(), Failure> {
    let mut ledger = context.home()?.connect()?;
    let (mut from, end) = (0, ledger.head()?.entries);
    while from < end {
        let (mut asked, lines) = (Vec::new(), ledger.page(from, CHUNK)?);
        from = lines.last().map_or(end, |(last, _)| last.saturating_add(1));
        for (_, line) in lines {
            let entry = outlay_audit::Entry::parse(&line).map_err(outlay::Error::from)?;
            if let body @ Body::Authorize(_) = Recorded::without_arguments(&entry)?.body {
                asked.extend(body.id().map(|id| Command::Record(command::Record::new(id))));
            }
        }
        for (command, answer) in asked.iter().zip(ledger.execute_all(&asked)) {
            if let (Some(id), Outcome::Record(record)) = (command.id(), answer?) {
                visit(id, &record);
            }
        }
    }
    Ok(())
}
