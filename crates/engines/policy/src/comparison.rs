//! One comparison of one fact.

use crate::{
    argument::{ArgumentTest, Spellings, Values},
    fact::{Fact, Operand, View},
    form,
    literal::{Literal, Order, Sort},
    relation::Relation,
    text::TextTest,
    truth::Truth,
};
use alloc::{boxed::Box, format, string::String, vec::Vec};
use outlay_core_types::{Glob, Json, Keyword, Name, Reading, ReadingState, Semantics, fold_case};

#[derive(Clone, Debug)]
pub(crate) struct Comparison {
    pub(crate) fact: Fact,
    test: Test,
    written: Box<Written>,
}

#[derive(Clone, Debug)]
struct Written {
    fact: Name,
    comparator: &'static str,
    value: Json,
}

#[derive(Clone, Debug)]
enum Test {
    State(ReadingState),
    Ordered(Order, i128),
    /// Sorted.
    Among(Box<[i128]>),
    Text(TextTest),
    /// As written, and folded. Where they disagree, only the letter case differs.
    Party(Box<[TextTest; 2]>),
    Argument(Box<ArgumentTest>),
    Relation(Box<Relation>),
}

/// Makes the comparisons of one fact.
pub(crate) struct Subject<'a> {
    pub(crate) name: &'a str,
    pub(crate) fact: Fact,
    pub(crate) semantics: Semantics,
}

impl Subject<'_> {
    pub(crate) fn state(&self, state: ReadingState) -> Comparison {
        self.comparison("state", state.as_str().into(), Test::State(state))
    }

    pub(crate) fn among(&self, mut literals: Vec<Literal>) -> Comparison {
        literals.sort_by(Literal::compare);
        literals.dedup_by(|one, other| one.json == other.json);
        let values: Vec<Json> = literals.iter().map(|literal| literal.json.clone()).collect();
        let texts = || values.iter().filter_map(Json::as_str);
        let test = match Sort::of(&self.fact) {
            Sort::Argument => Test::Argument(ArgumentTest::Among(self.values(&values)).into()),
            Sort::Text => self.text(TextTest::among(texts().map(Into::into)), || {
                TextTest::among(texts().map(|text| self.semantics.fold(text)))
            }),
            _ => Test::Among(literals.iter().filter_map(|literal| literal.ordinal).collect()),
        };
        match <[Json; 1]>::try_from(values) {
            Ok([value]) => self.comparison("eq", value, test),
            Err(values) => self.comparison("in", Json::Array(values), test),
        }
    }

    pub(crate) fn ordered(&self, order: Order, bound: Literal) -> Comparison {
        let test = match (&bound.json, bound.ordinal) {
            (Json::Number(number), None) => {
                Test::Argument(ArgumentTest::Ordered(order, number.clone()).into())
            }
            (_, ordinal) => Test::Ordered(order, ordinal.unwrap_or_default()),
        };
        self.comparison(order.comparator(), bound.json, test)
    }

    /// `name` is the other fact's, as the rule has it.
    pub(crate) fn related(&self, relation: Relation, name: &str) -> Comparison {
        let comparator = relation.order.map_or("eq", Order::comparator);
        self.comparison(
            comparator,
            Json::object([("fact", name.into())]),
            Test::Relation(relation.into()),
        )
    }

    pub(crate) fn contains(&self, fragment: Json) -> Comparison {
        let test = match fragment.as_str() {
            Some(text) if Sort::of(&self.fact) == Sort::Text => {
                self.text(TextTest::Contains(text.into()), || TextTest::Contains(self.folded(text)))
            }
            text => {
                let item = self.values(core::slice::from_ref(&fragment));
                Test::Argument(ArgumentTest::Contains(text.map(Into::into), item).into())
            }
        };
        self.comparison("contains", fragment, test)
    }

    pub(crate) fn matches(&self, pattern: &str) -> Comparison {
        let argument = |spellings| Test::Argument(ArgumentTest::Matches(spellings).into());
        let glob = |pattern: &str| TextTest::Matches(Glob::new(pattern));
        let test = match self.fact {
            Fact::Command => argument(Spellings::command(pattern)),
            Fact::Argument(_) => argument(Spellings::pattern(pattern)),
            _ => self.text(glob(pattern), || glob(&self.folded(pattern))),
        };
        self.comparison("matches", pattern.into(), test)
    }

    /// A pattern or a fragment of a name, as it is compared with the folded name.
    fn folded(&self, fragment: &str) -> String {
        fold_case(&self.semantics.visible(fragment))
    }

    fn values(&self, literals: &[Json]) -> Values {
        Values::new(literals, self.fact == Fact::Command)
    }

    fn text(&self, exact: TextTest, folded: impl FnOnce() -> TextTest) -> Test {
        match self.fact {
            Fact::Counterparty => Test::Party([exact, folded()].into()),
            _ => Test::Text(exact),
        }
    }

    fn comparison(&self, comparator: &'static str, value: Json, test: Test) -> Comparison {
        let written = Written { fact: Name::new(self.name), comparator, value }.into();
        Comparison { fact: self.fact.clone(), test, written }
    }
}

impl Comparison {
    #[inline(always)]
    pub(crate) fn truth(&self, view: &View<'_>) -> Truth {
        // Most comparisons are of a number with a bound, or of a name, and need no call.
        let action = view.case.action;
        if let Test::Ordered(order, bound) = &self.test
            && let Some(value) = self.fact.decimal(view)
        {
            order.admits(value.cmp(bound)).into()
        } else if let Test::Party(tests) = &self.test
            && let (Some(exact), Some(folded)) = (&action.counterparty, &action.counterparty_key)
        {
            let [as_written, as_folded] = &**tests;
            Truth::agreed(as_written.passes(exact), as_folded.passes(folded))
        } else if let (Test::Text(test), Fact::Resource, Some(target)) =
            (&self.test, &self.fact, view.target)
        {
            test.passes(target).into()
        } else {
            self.truth_of_reading(view)
        }
    }

    fn truth_of_reading(&self, view: &View<'_>) -> Truth {
        let operand = match (&self.test, self.fact.reading(view)) {
            (Test::State(state), reading) => return (reading.state() == *state).into(),
            (Test::Relation(relation), _) => return relation.truth(&self.fact, view),
            (_, Reading::Measured(operand)) => operand,
            // Targets with different pasts may all give the same answer.
            (_, Reading::Unknown) => {
                let each =
                    self.fact.past_values(view).map(|value| self.truth_of(Operand::Ordinal(value)));
                return each
                    .reduce(|one, other| if one == other { one } else { Truth::Untold })
                    .unwrap_or(Truth::Untold);
            }
            (_, Reading::Absent) if view.tightening => return Truth::False,
            _ => return Truth::Untold,
        };
        self.truth_of(operand)
    }

    #[inline]
    fn truth_of(&self, operand: Operand<'_>) -> Truth {
        match (&self.test, operand) {
            (Test::Ordered(order, bound), Operand::Ordinal(value)) => {
                order.admits(value.cmp(bound)).into()
            }
            (Test::Among(values), Operand::Ordinal(value)) => {
                values.binary_search(&value).is_ok().into()
            }
            (Test::Text(test), Operand::Text(text)) => {
                if matches!(self.fact, Fact::Asset) && text.bytes().any(|b| b.is_ascii_lowercase())
                {
                    return test.passes(&text.to_ascii_uppercase()).into();
                }
                test.passes(text).into()
            }
            (Test::Argument(test), Operand::Json(value)) => {
                test.apply(value).unwrap_or(Truth::Untold)
            }
            _ => Truth::Untold,
        }
    }

    /// The one or two facts that it reads.
    pub(crate) fn facts(&self) -> impl Iterator<Item = &Fact> {
        let other =
            if let Test::Relation(relation) = &self.test { Some(&relation.other) } else { None };
        [&self.fact].into_iter().chain(other)
    }

    /// A sentence that says so, if its argument is of the wrong type. It never quotes the value.
    pub(crate) fn wrong_type(&self, view: &View<'_>) -> Option<String> {
        let (Test::Argument(test), Reading::Measured(Operand::Json(value))) =
            (&self.test, self.fact.reading(view))
        else {
            return None;
        };
        let (fact, found, expected) = (&self.written.fact, value.kind(), test.expects());
        let sentence = || format!("{fact} has the wrong type: it is {found}, not {expected}");
        test.apply(value).is_none().then(sentence)
    }

    /// Unless the fact begins with one of these, or is absent, the comparison is false.
    pub(crate) fn prefixes(&self) -> Option<Vec<&[u8]>> {
        match &self.test {
            Test::Text(test) => test.prefixes(),
            Test::Party(tests) => {
                let [exact, folded] = &**tests;
                Some([exact.prefixes()?, folded.prefixes()?].concat())
            }
            _ => None,
        }
    }

    /// The order in which conditions are tried: an exact name rules out the most, and costs little.
    pub(crate) fn cost(&self) -> u8 {
        match self.test {
            Test::Text(TextTest::Among(_)) => 0,
            Test::Party(ref tests) if matches!(**tests, [TextTest::Among(_), _]) => 0,
            Test::State(_) | Test::Ordered(..) | Test::Among(_) => 1,
            Test::Text(_) | Test::Party(_) => 2,
            Test::Argument(_) | Test::Relation(_) => 3,
        }
    }

    pub(crate) fn form(&self) -> form::Comparison {
        let texts = |test: &TextTest| form::Texts(test.clone());
        let test = match &self.test {
            Test::State(state) => form::Test::State(*state),
            Test::Ordered(order, bound) => {
                let (lowest, highest) = order.bounds(*bound);
                form::Test::Within(lowest, highest)
            }
            Test::Among(values) => form::Test::Among(values.to_vec()),
            Test::Text(test) => form::Test::Text(texts(test)),
            Test::Party(tests) => {
                let [exact, folded] = &**tests;
                form::Test::Party(texts(exact), texts(folded))
            }
            Test::Argument(test) => test.form(),
            Test::Relation(_) => {
                let other = self.written.value.get("fact").and_then(Json::as_str);
                form::Test::Relation(Name::new(other.unwrap_or_default()))
            }
        };
        form::Comparison { fact: self.written.fact.clone(), test, written: self.to_json() }
    }

    pub(crate) fn to_json(&self) -> Json {
        self.spelt_with(self.written.comparator)
    }

    /// Its negation, where a comparator says that.
    pub(crate) fn negated_json(&self) -> Option<Json> {
        match self.written.comparator {
            "eq" => Some(self.spelt_with("ne")),
            "in" => Some(self.spelt_with("not_in")),
            _ => None,
        }
    }

    fn spelt_with(&self, comparator: &str) -> Json {
        let Written { fact, value, .. } = &*self.written;
        Json::object([(fact.as_str(), Json::object([(comparator, value.clone())]))])
    }
}
