//! The facts that a rule may name, and their values for one action.

use crate::history::Past;
use alloc::{boxed::Box, format, string::String, vec::Vec};
use outlay_core_types::{
    Case, Channel, FactSpec, Facts, Fixed, Json, Keyword, Name, Reading, Risk, Setting,
    SettingError, Tally, Value, ValueKind, check_label_name,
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
    Label(Name),
    Quantity(Name),
    /// How many earlier actions an entry of `history` has counted, by the entry's position.
    PastCount(usize),
    /// What they came to.
    PastAmount(usize),
}

/// What rules may name besides the request.
#[derive(Clone, Copy)]
pub(crate) struct Vocabulary<'a> {
    pub(crate) published: &'a [FactSpec],
    /// The names of the entries of `history`.
    pub(crate) history: &'a [Name],
}

/// All that is known of one action.
pub(crate) struct Known<'a> {
    pub(crate) case: &'a Case<'a>,
    pub(crate) facts: &'a Facts,
    /// One for each entry of `history`.
    pub(crate) pasts: &'a [Past],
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
    pub(crate) pasts: &'a [Past],
    pub(crate) target: Option<&'a str>,
    pub(crate) command: Reading<&'a Json>,
    /// Whether a comparison with an absent fact is false, rather than untold.
    pub(crate) tightening: bool,
}

impl<'a> Known<'a> {
    #[inline]
    pub(crate) fn view(&self, target: Option<&'a str>, tightening: bool) -> View<'a> {
        let Self { case, facts, pasts } = *self;
        View { case, facts, pasts, target, command: Reading::Absent, tightening }
    }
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
        Vocabulary { published, history }: Vocabulary<'_>,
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
        let checked = |name| check_label_name(name).map_err(|error| setting.key_error(error));
        if let Some(label) = name.strip_prefix("labels.") {
            return checked(label).map(|()| Self::Label(Name::new(label)));
        }
        if let Some(quantity) = name.strip_prefix("quantities.") {
            return checked(quantity).map(|()| Self::Quantity(Name::new(quantity)));
        }
        let of_entry = |(at, entry)| {
            let named = |sum| format!("history.{entry}.{sum}");
            [(named("count"), Self::PastCount(at)), (named("amount"), Self::PastAmount(at))]
        };
        let of_history: Vec<(String, Self)> =
            history.iter().enumerate().flat_map(of_entry).collect();
        if let Some((_, fact)) = of_history.iter().find(|(known, _)| known == name) {
            return Ok(fact.clone());
        }
        let known = (OF_THE_REQUEST.into_iter().map(|(name, _)| -> &str { name }))
            .chain(["args.<path>", "labels.<name>", "quantities.<name>"])
            .chain(published.iter().map(|spec| -> &str { spec.name() }))
            .chain(of_history.iter().map(|(name, _)| name.as_str()))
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
            Self::Label(name) => action.labels.get(name).map(|value| Operand::Text(value)),
            Self::Quantity(name) => {
                action.quantities.get(name).map(|&n| Operand::Ordinal(n.into()))
            }
            // Where the action's targets have different pasts, no one value stands for them.
            Self::PastCount(_) | Self::PastAmount(_) => {
                let mut values = self.past_values(view);
                let only = values.next().filter(|&first| values.all(|other| other == first));
                return Reading::or_unknown(only.map(Operand::Ordinal));
            }
        })
    }

    /// The type of its values, where they are numbers or truth values.
    pub(crate) fn kind(&self) -> Option<ValueKind> {
        match self {
            Self::Amount | Self::PastAmount(_) => Some(ValueKind::Decimal),
            Self::Quantity(_) | Self::PastCount(_) => Some(ValueKind::Integer),
            Self::Published(_, kind) => Some(*kind),
            _ => None,
        }
    }

    /// For a fact of history, its value for each target. Any other fact has none.
    pub(crate) fn past_values<'a>(&self, view: &View<'a>) -> impl Iterator<Item = i128> + use<'a> {
        let (past, value): (_, fn(&Tally) -> i128) = match self {
            Self::PastCount(at) => (view.pasts.get(*at), |tally| tally.count.into()),
            Self::PastAmount(at) => (view.pasts.get(*at), |tally| decimal(tally.amount.into())),
            _ => (None, |_| 0),
        };
        past.into_iter().flatten().map(value)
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
