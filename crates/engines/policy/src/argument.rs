//! Tests on a tool's arguments, which may be of any type and may or may not be paths.

use crate::{form, literal::Order, text::TextTest, truth::Truth};
use alloc::{borrow::Cow, boxed::Box, string::String, vec::Vec};
use outlay_core_types::{Glob, Json, Number, normalize};

#[derive(Clone, Debug)]
pub(crate) enum ArgumentTest {
    Among(Values),
    Ordered(Order, Number),
    /// A fragment of text, or an item of a list.
    Contains(Option<String>, Values),
    Matches(Spellings),
}

/// Literals, by type. A value can be told only against literals of its own type.
#[derive(Clone, Debug)]
pub(crate) struct Values {
    bools: Vec<bool>,
    /// Sorted.
    numbers: Vec<Number>,
    texts: Option<Spellings>,
}

/// One test of text, for text as it is written and for text read as a path.
#[derive(Clone, Debug)]
pub(crate) struct Spellings {
    written: TextTest,
    /// `None` for a shell command, which is never a path.
    normal: Option<Box<TextTest>>,
}

/// What a piece of text may be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shape {
    /// A path, URL or address, compared in its normal spelling.
    Path,
    /// Compared as written.
    Prose,
    /// `my files/../x` may be either, so both readings must agree.
    Either,
}

impl ArgumentTest {
    /// `None` when the value is of the wrong type.
    pub(crate) fn apply(&self, value: &Json) -> Option<Truth> {
        match (self, value) {
            (Self::Among(values), _) => values.hold(value),
            (Self::Ordered(order, bound), Json::Number(number)) => {
                Some(order.admits(number.cmp(bound)).into())
            }
            (Self::Contains(Some(fragment), values), Json::String(text)) => {
                let verbatim = values.texts.as_ref().is_some_and(|texts| texts.normal.is_none());
                Some(contains(text, fragment, verbatim))
            }
            (Self::Contains(_, values), Json::Array(items)) => {
                let found = |item| values.hold(item).unwrap_or(Truth::Untold);
                let truth = Truth::any(items.iter().map(found));
                let all_told = || items.iter().all(|item| values.hold(item).is_some());
                (truth != Truth::Untold || all_told()).then_some(truth)
            }
            (Self::Matches(pattern), Json::String(text)) => Some(pattern.apply(text)),
            _ => None,
        }
    }

    pub(crate) fn form(&self) -> form::Test {
        match self {
            Self::Among(Values { bools, numbers, texts }) => {
                let texts = texts.as_ref().map(Spellings::form);
                form::Test::Value(bools.clone(), numbers.clone(), texts)
            }
            Self::Matches(pattern) => {
                form::Test::Value(Vec::new(), Vec::new(), Some(pattern.form()))
            }
            Self::Ordered(order, bound) => {
                let (lowest, highest) = order.bounds(bound.clone());
                form::Test::Number(lowest, highest)
            }
            Self::Contains(fragment, values) => form::Test::Contains(fragment.as_ref().map(|it| {
                let written = form::Texts(TextTest::Contains(it.clone()));
                let in_address = ["0x".into(), it.to_ascii_lowercase(), String::new()];
                let mut normal = Vec::new();
                if values.texts.as_ref().is_some_and(|texts| texts.normal.is_some()) {
                    normal.push(written.clone());
                    if it.bytes().any(|byte| byte.is_ascii_uppercase()) {
                        normal.push(form::Texts(TextTest::Pieces(in_address.into())));
                        normal.extend(overlapping_address(it));
                    }
                }
                form::Spellings { written, normal }
            })),
        }
    }

    /// What it can be told of, for messages.
    pub(crate) fn expects(&self) -> &'static str {
        match self {
            Self::Among(Values { texts: Some(_), .. }) | Self::Matches(_) => "text",
            Self::Among(Values { numbers, .. }) if numbers.is_empty() => "true or false",
            Self::Among(_) | Self::Ordered(..) => "a number",
            Self::Contains(Some(_), _) => "text or a list of text",
            Self::Contains(None, _) => "a list of values like its own",
        }
    }
}

impl Values {
    pub(crate) fn new(literals: &[Json], verbatim: bool) -> Self {
        let mut numbers: Vec<_> = literals.iter().filter_map(Json::as_number).cloned().collect();
        numbers.sort_unstable();
        let texts = || literals.iter().filter_map(Json::as_str);
        let normal = || TextTest::among(texts().map(|text| as_path(text).into_owned()));
        let spellings = || Spellings {
            written: TextTest::among(texts().map(Into::into)),
            normal: (!verbatim).then(|| normal().into()),
        };
        Self {
            bools: literals.iter().filter_map(Json::as_bool).collect(),
            numbers,
            texts: texts().next().map(|_| spellings()),
        }
    }

    fn hold(&self, value: &Json) -> Option<Truth> {
        match (value, &self.texts) {
            (Json::String(text), Some(texts)) => Some(texts.apply(text)),
            (Json::Number(number), _) if !self.numbers.is_empty() => {
                Some(self.numbers.binary_search(number).is_ok().into())
            }
            (Json::Bool(value), _) if !self.bools.is_empty() => {
                Some(self.bools.contains(value).into())
            }
            (_, None) if self.numbers.is_empty() && self.bools.is_empty() => Some(Truth::False),
            _ => None,
        }
    }
}

impl Spellings {
    pub(crate) fn pattern(pattern: &str) -> Self {
        let normal = match Shape::of(pattern) {
            Shape::Prose => Glob::new(pattern),
            _ => Glob::for_resource(pattern),
        };
        let written = TextTest::Matches(Glob::new(pattern));
        Self { written, normal: Some(TextTest::Matches(normal).into()) }
    }

    pub(crate) fn command(pattern: &str) -> Self {
        Self { written: TextTest::command(pattern), normal: None }
    }

    fn form(&self) -> form::Spellings {
        let normal = self.normal.iter().map(|test| form::Texts(TextTest::clone(test))).collect();
        form::Spellings { written: form::Texts(self.written.clone()), normal }
    }

    fn apply(&self, text: &str) -> Truth {
        let Some(normal) = &self.normal else { return self.written.passes(text).into() };
        match Shape::of(text) {
            Shape::Path => normal.passes(&normalize(text)).into(),
            Shape::Prose => self.written.passes(text).into(),
            Shape::Either => {
                Truth::agreed(self.written.passes(text), normal.passes(&as_path(text)))
            }
        }
    }
}

impl Shape {
    pub(crate) fn of(text: &str) -> Self {
        let start = text.trim_start();
        let is_scheme = |c: char| c.is_ascii_alphanumeric() || matches!(c, '+' | '-' | '.' | '*');
        let is_url = start.trim_start_matches(is_scheme).starts_with("://");
        let rooted = ["/", "./", "../", "~/", "0x", "0X"].iter().any(|r| start.starts_with(r));
        if is_url || rooted {
            let of_a_shell = |c: char| !is_url && ";|&$`<>".contains(c);
            let has_words = text.contains(|c: char| c.is_whitespace() || of_a_shell(c));
            return if has_words { Self::Either } else { Self::Path };
        }
        let has_words = text.contains("://") || text.contains(" /") || start.contains('\n');
        if has_words && !text.contains("/..") { Self::Prose } else { Self::Either }
    }
}

/// Text read as a path, if it can be one.
fn as_path(text: &str) -> Cow<'_, str> {
    let trimmed = text.trim();
    let may_be = trimmed.contains('/') || trimmed.starts_with("0x") || trimmed.starts_with("0X");
    if may_be && Shape::of(text) != Shape::Prose { normalize(trimmed) } else { text.into() }
}

/// A fragment is looked for in both spellings, so that a rule can also ask for `..` itself.
fn contains(text: &str, fragment: &str, verbatim: bool) -> Truth {
    let written = text.contains(fragment);
    if verbatim {
        return written.into();
    }
    let normal = as_path(text);
    let found = normal.contains(fragment)
        || (normal.starts_with("0x") && normal.contains(&fragment.to_ascii_lowercase()));
    match (written, found) {
        (false, true) if Shape::of(text) == Shape::Path => Truth::True,
        (true, false) if !text.contains("..") => Truth::True,
        _ => Truth::agreed(written, found),
    }
}

/// The addresses in which [`contains`] finds a fragment that begins within their `0x`.
fn overlapping_address(fragment: &str) -> Option<form::Texts> {
    let lower = fragment.to_ascii_lowercase();
    let start = [lower.clone(), ["0", &lower].concat()].into_iter().find(|it| it.starts_with("0x"));
    start.map(|start| form::Texts(TextTest::Pieces([start, String::new()].into())))
}
