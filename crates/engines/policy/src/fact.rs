//! The facts that a rule may name, and their values for one action.

use alloc::boxed::Box;
use outlay_core_types::{
    Case, Channel, FactSpec, Facts, Fixed, Json, Keyword, Name, Reading, Risk, Setting,
    SettingError, Value, ValueKind,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Fact {
    Amount,
    Channel,
    Asset,
    Agent,
    Team,
    Tool,
    Resource,
    Risk,
    Counterparty,
    /// `args.command`: one shell command, or each of a list of them.
    Command,
    /// Any other argument, by the steps of its path.
    Argument(Box<[Name]>),
    /// An engine's fact, by its position.
    Published(usize, ValueKind),
}

const OF_THE_REQUEST: [(&str, Fact); 10] = [
    ("amount", Fact::Amount),
    ("channel", Fact::Channel),
    ("asset", Fact::Asset),
    ("agent", Fact::Agent),
    ("team", Fact::Team),
    ("tool", Fact::Tool),
    ("resource", Fact::Resource),
    ("action.risk", Fact::Risk),
    ("counterparty", Fact::Counterparty),
    ("args.command", Fact::Command),
];

/// One action as a condition sees it: with one of its targets, and one of its commands.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    pub(crate) case: &'a Case<'a>,
    pub(crate) facts: &'a Facts,
    pub(crate) target: Option<&'a str>,
    pub(crate) command: Reading<&'a Json>,
    /// Whether a comparison with an absent fact is false, rather than untold.
    pub(crate) tightening: bool,
}

/// A fact's value, in the form in which it is compared.
#[derive(Clone, Copy)]
pub(crate) enum Operand<'a> {
    /// A number, a truth value or a keyword, by its place in their order.
    Ordinal(i128),
    Text(&'a str),
    Json(&'a Json),
}

impl Fact {
    /// Reads the key under which `setting` stands.
    pub(crate) fn read(
        name: &str,
        setting: &Setting<'_>,
        published: &[FactSpec],
    ) -> Result<Self, SettingError> {
        if let Some((_, fact)) = OF_THE_REQUEST.into_iter().find(|(known, _)| *known == name) {
            return Ok(fact);
        }
        if name == "args" || name.starts_with("args.") {
            return Ok(Self::Argument(
                argument_path(name, setting)?.split('.').map(Name::new).collect(),
            ));
        }
        if let Some((at, spec)) = published.iter().enumerate().find(|(_, s)| s.name() == name) {
            return Ok(Self::Published(at, spec.kind()));
        }
        let known = (OF_THE_REQUEST.into_iter().map(|(name, _)| name))
            .chain(["args.<path>"])
            .chain(published.iter().map(FactSpec::name))
            .chain(["all", "any", "not"]);
        let mut error = setting.unknown("fact", name, known);
        error.at_key = true;
        Err(error)
    }

    #[inline(always)]
    pub(crate) fn reading<'a>(&self, view: &View<'a>) -> Reading<Operand<'a>> {
        let action = view.case.action;
        Reading::or_absent(match self {
            Self::Amount => self.decimal(view).map(Operand::Ordinal),
            Self::Channel => Some(Operand::Ordinal(place::<Channel>(action.channel))),
            Self::Asset => Some(Operand::Text(view.case.asset)),
            Self::Agent => Some(Operand::Text(&action.agent)),
            Self::Team => view.case.standing.team().map(|team| Operand::Text(team)),
            Self::Tool => action.tool.as_deref().map(Operand::Text),
            Self::Resource => view.target.map(Operand::Text),
            Self::Risk => action.risk.map(|risk| Operand::Ordinal(place::<Risk>(risk))),
            Self::Counterparty => action.counterparty.as_deref().map(Operand::Text),
            Self::Command => return view.command.map(Operand::Json),
            Self::Argument(path) => (path.iter())
                .try_fold(&action.args, |value, step| value.step(step))
                .filter(|value| !value.is_null())
                .map(Operand::Json),
            Self::Published(position, _) => return published(view.facts.at(*position)),
        })
    }

    /// Its value, if it is a measured decimal.
    #[inline(always)]
    pub(crate) fn decimal(&self, view: &View<'_>) -> Option<i128> {
        match self {
            Self::Amount => view.case.action.amount.map(Fixed::from),
            Self::Published(position, _) => view.facts.at(*position).measured()?.as_decimal(),
            _ => None,
        }
        .map(decimal)
    }
}

/// The path in `args.<path>`, the key under which `setting` stands.
pub(crate) fn argument_path<'a>(
    name: &'a str,
    setting: &Setting<'_>,
) -> Result<&'a str, SettingError> {
    let path = name.strip_prefix("args.").filter(|path| !path.split('.').any(str::is_empty));
    path.ok_or_else(|| setting.key_error("name an argument by its dotted path, as in args.rows"))
}

#[inline]
pub(crate) fn decimal(value: Fixed) -> i128 {
    i128::try_from(value.millionths()).unwrap_or(i128::MAX)
}

#[inline]
pub(crate) fn place<K: Keyword + PartialEq>(word: K) -> i128 {
    K::ALL
        .iter()
        .zip(0u8..=u8::MAX)
        .find(|(known, _)| **known == word)
        .map_or(0, |(_, at)| at.into())
}

#[inline]
fn published(reading: &Reading<Value>) -> Reading<Operand<'_>> {
    Reading::Measured(match reading {
        Reading::Absent => return Reading::Absent,
        Reading::NotRun => return Reading::NotRun,
        Reading::Measured(Value::Bool(value)) => Operand::Ordinal((*value).into()),
        Reading::Measured(Value::Integer(value)) => Operand::Ordinal((*value).into()),
        Reading::Measured(Value::Decimal(value)) => Operand::Ordinal(decimal(*value)),
        Reading::Measured(Value::Text(value)) => Operand::Text(value),
        Reading::Measured(_) | Reading::Unknown => return Reading::Unknown,
    })
}
