//! Turns points into requests.
//!
//! A draft is only a guess: a point may be one that no request has, and the ledger has the last word.

use crate::diagram::{Point, Set, Variable};
use crate::model::Model;
use crate::space::{Aspect, FIRST_MEASURED_RANK, MAX_AMOUNT, Reading, TOTAL_24H, kind};
use crate::texts::{MARK, example_of};
use outlay_core_types::{Amount, Channel, Json, Keyword, Risk, fold};
use outlay_governor::EnvelopeSpec;
use outlay_governor::form::{Test, When};
use std::collections::{BTreeMap, BTreeSet};

/// So many different requests are drawn from one set.
const PER_SET: usize = 6;
/// A request gets at most so many more targets, from among so many classes.
const MAX_TARGETS: usize = 6;
const MAX_CLASSES: usize = 64;
pub(super) const ONE: u128 = 1_000_000;

type Variables = BTreeMap<(String, Aspect), Variable>;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Draft {
    /// By the names that policies use. `team`, `parent` and `registered` are about the agent.
    fields: BTreeMap<String, Json>,
    /// The fields in which a new value opens a new bucket.
    fresh: BTreeSet<String>,
    more_targets: Vec<String>,
    /// Each argument that is to equal another field.
    copies: Vec<(String, String)>,
    /// The amounts that it may have, from the least to the most.
    pub(crate) amounts: Option<(u128, u128)>,
    /// Where the rules on the counterparty's total change their answer.
    pub(crate) totals: Vec<u128>,
    pub(crate) past: Past,
}

/// What the rules on `history` ask of the actions before a request.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Past {
    pub(crate) least_count: u128,
    pub(crate) least_amount: u128,
    pub(crate) most_amount: Option<u128>,
}

impl Past {
    fn of(model: Model<'_>, set: Set) -> Self {
        let extent = |fact: String| {
            let (variable, _) = model.policy.ordinal(&model, &fact)?;
            let known = model.and(set, model.range(variable, 0, i128::MAX));
            let (least, most) = model.extent(known, variable)?;
            Some((least.unsigned_abs(), (most < MAX_AMOUNT).then_some(most.unsigned_abs())))
        };
        let mut past = Self::default();
        for counter in &model.policy.counters {
            let [count, amount] = ["count", "amount"]
                .map(|sum| extent(format!("history.{}.{sum}", counter.name)).unwrap_or_default());
            past.least_count = past.least_count.max(count.0);
            past.least_amount = past.least_amount.max(amount.0);
            past.most_amount = past.most_amount.into_iter().chain(amount.1).min();
        }
        past
    }
}

/// A request, and what an operator must have set up for it.
pub(crate) struct Filled {
    pub(crate) request: Json,
    pub(crate) setup: Vec<(&'static str, Json)>,
}

impl Draft {
    /// A few requests from each set, the dearest first. The fields in `steady` keep one value.
    pub(crate) fn all_in(
        model: Model<'_>,
        sets: impl IntoIterator<Item = Set>,
        steady: &[String],
    ) -> Vec<Self> {
        let policy = model.policy;
        let keys = policy.enforced().flat_map(|it| [Some(&it.key), it.required.as_ref()]).flatten();
        let keys = keys.chain(policy.counters.iter().map(|counter| &counter.key));
        let mut keyed = BTreeSet::from_iter(keys.flat_map(|key| key.fields()));
        let mut facts = policy.rules.iter().map(|rule| &rule.when).flat_map(When::comparisons);
        let scored = facts.any(|it| {
            ["counterparty.", "trust.", "risk."].iter().any(|start| it.fact.starts_with(start))
        });
        keyed.extend(scored.then(|| "counterparty".into()));
        keyed.retain(|field| !steady.contains(field));

        let copies = copies(model);
        let mut rounds = vec![Vec::new(); PER_SET];
        for mut set in sets {
            for round in &mut rounds {
                let Some((draft, alike)) = Self::dearest(model, set, &keyed) else { break };
                // Nothing here says whether a rule wants two fields to be equal, or to differ.
                round.push(Self { copies: copies.clone(), ..draft.clone() });
                round.push(draft);
                set = model.without(set, alike);
            }
        }
        let mut seen = BTreeSet::new();
        rounds.concat().into_iter().filter(|draft| seen.insert(format!("{draft:?}"))).collect()
    }

    /// A request of the set, and all the points that would give the same one.
    fn dearest(model: Model<'_>, set: Set, keyed: &BTreeSet<String>) -> Option<(Self, Set)> {
        if model.is_spent() {
            return None;
        }
        let (_, dearest) = model.extent(set, model.amount())?;
        let mut best = model.and(set, model.is(model.amount(), dearest));
        for field in keyed.iter().filter(|field| *field != "risk") {
            let mut open = model.is_open_text(field, Reading::Own);
            if field.starts_with("args.") {
                open = model.and(open, model.is_text(field));
            }
            best = Some(model.and(best, open)).filter(|it| *it != Set::NONE).unwrap_or(best);
        }
        for &channel in Channel::ALL {
            let usual =
                default_asset(model, channel).map(|it| model.is_word("asset", Reading::Own, it));
            let other = model.without(model.on(channel), usual.unwrap_or(Set::ALL));
            best = Some(model.without(best, other)).filter(|it| *it != Set::NONE).unwrap_or(best);
        }
        let point = model.sample(best)?;
        let variables = model.variables();
        let is_sent = |variable: Variable| variable.order.0 < FIRST_MEASURED_RANK;
        let risk = keyed.contains("risk").then(|| (model.risk(), point.get(model.risk())));
        let sent = point.chosen().filter(|it| is_sent(it.0)).chain(risk);
        let alike = model.all(sent.map(|(variable, value)| model.is(variable, value)));
        let own = model.and(set, alike);
        let least = model.start_of_top(own, model.amount())?;

        let mut draft = Self::default();
        let chosen = BTreeSet::from_iter(point.chosen().map(|it| it.0));
        let fields =
            variables.iter().filter(|it| chosen.contains(it.1)).map(|((field, _), _)| field);
        for field in BTreeSet::from_iter(fields.chain(keyed)) {
            draft.set(model, field, &point, &variables, keyed.contains(field));
        }
        draft.amounts =
            (dearest >= 0).then(|| (least.max(0).unsigned_abs(), dearest.unsigned_abs()));
        if let Some((total, _)) = model.policy.ordinal(&model, TOTAL_24H) {
            let ends =
                model.ends(own, total).into_iter().filter(|end| (0..MAX_AMOUNT).contains(end));
            draft.totals = ends.rev().map(i128::unsigned_abs).collect();
        }
        draft.past = Past::of(model, own);
        draft.more_targets = more_targets(model, set, &point);
        Some((draft, model.and(alike, model.range(model.amount(), least, dearest))))
    }

    fn set(&mut self, model: Model<'_>, field: &str, point: &Point, all: &Variables, is_key: bool) {
        let value = |aspect| all.get(&(field.into(), aspect)).map(|variable| point.get(*variable));
        let ordinal = value(Aspect::Value).filter(|value| *value >= 0);
        let place = ordinal.and_then(|value| usize::try_from(value).ok());
        let text = |reading| text(model, field, reading, point, all);
        let json: Option<Json> = match field {
            "channel" => place.and_then(|at| Channel::ALL.get(at)).map(|it| it.as_str().into()),
            "risk" => place.and_then(|at| Risk::ALL.get(at)).map(|it| it.as_str().into()),
            "identity.registered" | "intent.declared" => {
                (ordinal == Some(1)).then_some(true.into())
            }
            _ if field.starts_with("quantities.") => place.map(|it| (it as u64).into()),
            _ if field.starts_with("args.") => match value(Aspect::Kind).unwrap_or(kind::PROSE) {
                kind::PROSE..=kind::EITHER => text(Reading::Own).map(Json::from),
                kind::PATH_RESPELT | kind::EITHER_RESPELT => text(Reading::Second).map(|path| {
                    let (root, rest) =
                        path.strip_prefix('/').map_or(("./", &*path), |it| ("/", it));
                    format!("{root}{MARK}/../{rest}").into()
                }),
                kind::NUMBER => Some(number(model, field, place.unwrap_or_default())),
                kind::LIST => Some(Json::Array(items(model, field))),
                kind::MAPPING => Some(Json::Object(BTreeMap::new())),
                value => (value >= kind::FALSE).then(|| (value == kind::TRUE).into()),
            },
            "counterparty" => text(Reading::Own).map(|folded| {
                text(Reading::Second)
                    .filter(|written| fold(written) == folded)
                    .unwrap_or(folded)
                    .into()
            }),
            "agent" => {
                self.fields
                    .extend(text(Reading::Second).map(|name| ("parent".into(), name.into())));
                text(Reading::Own).map(Json::from)
            }
            _ => text(Reading::Own).map(Json::from),
        };
        let channel =
            usize::try_from(point.get(model.channel())).ok().and_then(|at| Channel::ALL.get(at));
        let usual_asset = channel.and_then(|&it| default_asset(model, it));
        let json = json.filter(|it| field != "asset" || it.as_str() != usual_asset);
        self.fresh.extend(is_key.then(|| field.into()));
        self.fields.extend(json.map(|json| (field.into(), json)));
    }

    /// Asks for no more than is needed to show something: `enough`, or else a small round sum. It
    /// asks for as much as it may of the quantity that an envelope limits.
    pub(crate) fn moderate(&mut self, enough: Option<u128>, filled: Option<&EnvelopeSpec>) {
        if let Some((least, most)) = &mut self.amounts {
            *most = enough.unwrap_or(least.div_ceil(ONE).max(1) * ONE).clamp(*least, *most);
        }
        if let Some(EnvelopeSpec { unit: Some(unit), limit, .. }) = filled {
            let half = u64::try_from(limit.units() / 2).unwrap_or(u64::MAX);
            let asked = self.fields.entry(format!("quantities.{unit}")).or_insert(Json::Null);
            *asked = asked.as_number().and_then(|it| it.to_u64()).unwrap_or(1).max(half).into();
        }
    }

    pub(crate) fn has_fresh_values(&self) -> bool {
        let is_marked = |field| {
            self.fields.get(field).and_then(Json::as_str).is_some_and(|it| it.contains(MARK))
        };
        self.fresh.iter().any(is_marked)
    }

    pub(crate) fn has_more_targets(&self) -> bool {
        !self.more_targets.is_empty()
    }

    /// The request with this amount, and with these numbers in its fresh values and in its agent.
    pub(crate) fn fill(
        &self,
        amount: Option<u128>,
        serials: (usize, usize),
        all_targets: bool,
    ) -> Filled {
        let mut fields = self.fields.clone();
        for field in &self.fresh {
            let serial =
                if ["agent", "team"].contains(&field.as_str()) { serials.1 } else { serials.0 };
            if let Some(Json::String(text)) = fields.get_mut(field) {
                *text = text.replace(MARK, &format!("x{serial}"));
            }
        }
        fields.extend(amount.map(|it| ("amount".into(), Amount::total(it).brief().into())));
        for (argument, other) in &self.copies {
            let value = match (other.as_str(), fields.get(other)) {
                ("amount", Some(Json::String(amount))) => amount.parse().ok(),
                ("agent", None) => Some("default".into()),
                (_, value) => value.cloned(),
            };
            match (value, fields.get(argument).cloned()) {
                (Some(value), _) => fields.insert(argument.clone(), value),
                (None, own) => own.and_then(|own| fields.insert(other.clone(), own)),
            };
        }
        if all_targets {
            let target = |it: &String| {
                Json::object([("kind", "name".into()), ("value", it.as_str().into())])
            };
            fields.insert("targets".into(), Json::array(self.more_targets.iter().map(target)));
        }
        let setup = setup(&mut fields);
        let mut request = Json::Null;
        for (field, value) in fields {
            let parts = if field.starts_with("args.") { usize::MAX } else { 2 };
            put(&mut request, &Vec::from_iter(field.splitn(parts, '.')), value);
        }
        if request.is_null() {
            request = Json::Object(BTreeMap::new());
        }
        Filled { request, setup }
    }
}

/// Takes out the fields that are about the agent, and gives the commands that make them so.
fn setup(fields: &mut BTreeMap<String, Json>) -> Vec<(&'static str, Json)> {
    let [team, parent, registered, declared] =
        ["team", "parent", "identity.registered", "intent.declared"]
            .map(|field| fields.remove(field));
    if let Some(team) = team.as_ref().and_then(Json::as_str) {
        // Where any agent will do, each team has its own, so that none is moved back and forth.
        fields.entry("agent".into()).or_insert(format!("agent-of-{team}").into());
    }
    let agent = ("agent", fields.get("agent").cloned().unwrap_or("default".into()));
    let mut setup =
        Vec::from_iter(parent.clone().map(|it| ("register_agent", Json::object([("agent", it)]))));
    let stated = Vec::from_iter(
        team.map(|it| ("team", it)).into_iter().chain(parent.map(|it| ("parent", it))),
    );
    if registered.is_some() || !stated.is_empty() {
        setup.push(("register_agent", Json::object(stated.into_iter().chain([agent.clone()]))));
    }
    let channel = fields.get("channel").cloned().unwrap_or("external".into());
    let usual = || {
        format!("{}-{}", agent.1.as_str().unwrap_or_default(), channel.as_str().unwrap_or_default())
    };
    if let Some(intent) = fields.get("intent").cloned().or_else(|| declared.map(|_| usual().into()))
    {
        setup.push((
            "declare_intent",
            Json::object([("intent", intent), ("channel", channel), agent]),
        ));
    }
    setup
}

fn default_asset<'a>(model: Model<'a>, channel: Channel) -> Option<&'a str> {
    model.policy.assets(channel).first().copied()
}

fn put(json: &mut Json, path: &[&str], value: Json) {
    let Some((first, rest)) = path.split_first() else { return *json = value };
    if json.as_object().is_none() {
        *json = Json::Object(BTreeMap::new());
    }
    if let Some(members) = json.as_object_mut() {
        put(members.entry((*first).into()).or_default(), rest, value);
    }
}

fn text(
    model: Model<'_>,
    field: &str,
    reading: Reading,
    point: &Point,
    all: &Variables,
) -> Option<String> {
    let class = match all.get(&(field.into(), Aspect::Text(reading))) {
        Some(variable) => usize::try_from(point.get(*variable)).ok()?,
        None if field.starts_with("args.") => 0,
        None => return None,
    };
    let first = (field.to_owned(), Aspect::Pattern(reading, String::new()));
    let loose = all.range(first..).map_while(|((own, aspect), variable)| match aspect {
        Aspect::Pattern(of, regex) if own == field && *of == reading => {
            Some((regex.as_str(), *variable))
        }
        _ => None,
    });
    let wanted = Vec::from_iter(loose.filter(|it| point.get(it.1) == 1).map(|it| it.0));
    let classes = model.classes(field);
    let is_loose = class < classes.open() && !wanted.is_empty();
    is_loose
        .then(|| example_of(&wanted))
        .flatten()
        .or_else(|| classes.text(class).map(String::from))
}

/// A number that is one of those that policies name, or lies between two of them.
fn number(model: Model<'_>, field: &str, rank: usize) -> Json {
    let numbers = model.numbers(field);
    if let Some(named) = numbers.get(rank / 2).filter(|_| rank % 2 == 1) {
        return Json::Number(named.clone());
    }
    let at = |at: Option<usize>| numbers.get(at?)?.to_string().parse::<f64>().ok();
    let between = match (at((rank / 2).checked_sub(1)), at(Some(rank / 2))) {
        (Some(low), Some(high)) if low + 1.0 >= high => low.midpoint(high),
        (Some(low), _) => low + 1.0,
        (None, high) => high.map_or(1.0, |high| high - 1.0),
    };
    between.to_string().parse().unwrap_or_default()
}

fn approving<'a>(model: Model<'a>) -> impl Iterator<Item = &'a outlay_governor::form::Comparison> {
    let rules =
        model.policy.rules.iter().filter(|rule| rule.then == outlay_core_types::Verdict::Approve);
    rules.take(super::MAX_DRAFTS).map(|rule| &rule.when).flat_map(When::comparisons)
}

/// The items that approving rules look for in a list.
fn items(model: Model<'_>, field: &str) -> Vec<Json> {
    approving(model).filter_map(|it| it.written.get(field)?.get("contains").cloned()).collect()
}

fn copies(model: Model<'_>) -> Vec<(String, String)> {
    let copy = |comparison: &outlay_governor::form::Comparison| match &comparison.test {
        Test::Relation(other) => {
            let pair = [comparison.fact.to_string(), other.to_string()];
            let [first, second] = pair;
            Some(if first.starts_with("args.") { (first, second) } else { (second, first) })
        }
        _ => None,
    };
    approving(model)
        .filter_map(copy)
        .filter(|(argument, _)| argument.starts_with("args."))
        .collect()
}

/// Other targets with which the same request stays in the set.
fn more_targets(model: Model<'_>, set: Set, point: &Point) -> Vec<String> {
    let (resource, classes) = (model.text("resource", Reading::Own), model.classes("resource"));
    let rest = point.chosen().filter(|(variable, _)| !variable.per_target);
    let same = model.and(set, model.all(rest.map(|(variable, value)| model.is(variable, value))));
    let others = (0..classes.len().min(MAX_CLASSES)).filter(|&class| {
        class as i128 != point.get(resource) && model.meets(same, model.is(resource, class as i128))
    });
    others.filter_map(|class| classes.text(class)).take(MAX_TARGETS).map(String::from).collect()
}
