//! Builds exact JSON from YAML's events, and remembers where each value stands.

use crate::diagnostic::Span;
use outlay_core_types::Json;
use saphyr_parser::{Event, Marker, Parser, ScalarStyle, ScanError, StrInput};
use std::collections::BTreeMap;

const NO_ALIASES: &str = "anchors and aliases are not read: write the value out, \
                          and put text that begins with * or & in quotes";

const RUNS_ON: &str = "this item runs on to the next line: \
                       is a comma missing, or a dash out of line? If it is one item, put it in quotes";

/// Where a value stands, and its members by key or index.
#[derive(Clone, Debug)]
pub(crate) struct Place {
    pub(crate) key: Option<Span>,
    /// `None` for a list, a mapping or nothing at all, which are pointed at by their key.
    pub(crate) scalar: Option<Span>,
    pub(crate) start: Span,
    pub(crate) members: BTreeMap<String, Place>,
}

pub(crate) struct Fault {
    pub(crate) span: Span,
    pub(crate) message: String,
}

impl Place {
    pub(crate) fn new(start: Span) -> Self {
        Self { key: None, scalar: None, start, members: BTreeMap::new() }
    }
}

/// The one document in `text`; null when there is none.
pub(crate) fn parse(text: &str) -> Result<(Json, Place), Fault> {
    let mut events = Events { text, parser: Parser::new_from_str(text) };
    let mut document = (Json::Null, Place::new(Span::START));
    loop {
        match events.next()? {
            (Event::StreamEnd, _) => return Ok(document),
            (Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd, _) => {}
            (event, span) => match events.value(event, span, Json::MAX_DEPTH)? {
                (Json::Null, _) => {}
                first if document.0.is_null() => document = first,
                _ => return fault(span, "a second document begins here, and a file holds one"),
            },
        }
    }
}

struct Events<'a> {
    text: &'a str,
    parser: Parser<'a, StrInput<'a>>,
}

impl<'a> Events<'a> {
    fn next(&mut self) -> Result<(Event<'a>, Span), Fault> {
        let Some(next) = self.parser.next_event() else {
            return Ok((Event::StreamEnd, Span::START));
        };
        let (event, source) = next.map_err(|error| {
            likely_cause(self.text, error.marker().line()).unwrap_or_else(|| unreadable(&error))
        })?;
        let span = span(source.start, source.end);
        match &event {
            Event::Scalar(.., Some(_))
            | Event::SequenceStart(_, Some(_))
            | Event::MappingStart(_, Some(_)) => {
                fault(span, "tags are not read: put text that begins with ! in quotes")
            }
            Event::Alias(_)
            | Event::Scalar(_, _, 1.., _)
            | Event::SequenceStart(1.., _)
            | Event::MappingStart(1.., _) => fault(span, NO_ALIASES),
            _ => Ok((event, span)),
        }
    }

    fn value(&mut self, event: Event<'a>, span: Span, room: usize) -> Result<(Json, Place), Fault> {
        let mut place = Place::new(span);
        let json = match (event, room.checked_sub(1)) {
            (Event::Scalar(text, ScalarStyle::Plain, ..), _) => {
                place.scalar = (!text.is_empty()).then_some(span);
                plain(&text).or_else(|message| fault(span, message))?
            }
            (Event::Scalar(text, ..), _) => {
                place.scalar = Some(span);
                text.into_owned().into()
            }
            (_, None) => return fault(span, format!("nested more than {} deep", Json::MAX_DEPTH)),
            (Event::SequenceStart(..), Some(room)) => self.list(&mut place, room)?,
            (Event::MappingStart(..), Some(room)) => self.mapping(&mut place, room)?,
            _ => return fault(span, "expected a value"),
        };
        Ok((json, place))
    }

    fn list(&mut self, place: &mut Place, room: usize) -> Result<Json, Fault> {
        let mut items = Vec::new();
        loop {
            let (item, at) = match self.next()? {
                (Event::SequenceEnd, _) => return Ok(Json::Array(items)),
                // YAML would join the lines into one name, which matches none of those meant.
                (Event::Scalar(text, ScalarStyle::Plain, ..), span)
                    if span.length == usize::MAX && !text.is_empty() =>
                {
                    return fault(span, RUNS_ON);
                }
                (event, span) => self.value(event, span, room)?,
            };
            place.members.insert(items.len().to_string(), at);
            items.push(item);
        }
    }

    fn mapping(&mut self, place: &mut Place, room: usize) -> Result<Json, Fault> {
        let mut members = BTreeMap::new();
        loop {
            let (key, key_span) = match self.next()? {
                (Event::MappingEnd, _) => return Ok(Json::Object(members)),
                (Event::Scalar(key, ScalarStyle::Plain, ..), span) if key == "<<" => {
                    return fault(span, "merge keys are not read: write the values out");
                }
                (Event::Scalar(key, ..), span) => (key.into_owned(), span),
                (_, span) => return fault(span, "a key is text, not a list or a mapping"),
            };
            if let Some(first) = place.members.get(&key).and_then(|first| first.key) {
                let message = format!("duplicate key {key:?}, first on line {}", first.line);
                return fault(key_span, message);
            }
            let (event, span) = self.next()?;
            let (value, at) = self.value(event, span, room)?;
            place.members.insert(key.clone(), Place { key: Some(key_span), ..at });
            members.insert(key, value);
        }
    }
}

/// What a value without quotes is. Anything that is not plainly something else is text.
fn plain(text: &str) -> Result<Json, String> {
    Ok(match text {
        "" | "~" | "null" | "Null" | "NULL" => Json::Null,
        _ if text.eq_ignore_ascii_case("true") => true.into(),
        _ if text.eq_ignore_ascii_case("false") => false.into(),
        _ if is_number(text) => Json::Number(text.parse().map_err(|error| format!("{error}"))?),
        // Read as text, a pattern in these would keep them and never match.
        _ if text.starts_with(['“', '‘', '„']) && text.ends_with(['”', '’', '“']) => {
            return Err("curly quotes do not quote: use \" or '".into());
        }
        _ => text.into(),
    })
}

/// JSON's numbers, and also `+1` and `.5`. With a leading zero, `007` is a name.
fn is_number(text: &str) -> bool {
    fn unsigned(text: &str) -> &str {
        text.strip_prefix(['+', '-']).unwrap_or(text)
    }
    let digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let whole = |text: &str| digits(text) && (text == "0" || !text.starts_with('0'));
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    digits(unsigned(exponent))
        && match unsigned(mantissa).split_once('.') {
            Some((before, after)) => (before.is_empty() || whole(before)) && digits(after),
            None => whole(unsigned(mantissa)),
        }
}

fn unreadable(error: &ScanError) -> Fault {
    let message = match error.info() {
        info if info.contains("anchor") => NO_ALIASES.into(),
        info if info.contains("recursion limit") => {
            format!("nested more than {} deep", Json::MAX_DEPTH)
        }
        info => format!("not valid YAML: {info}"),
    };
    Fault { span: span(*error.marker(), *error.marker()), message }
}

/// A habit from other formats that may be why the text, up to this line, is not YAML.
fn likely_cause(text: &str, line: usize) -> Option<Fault> {
    (1..=line).zip(text.lines()).find_map(|(line, text)| {
        let message = match text.trim_start_matches([' ', '\t']) {
            text if text.starts_with("```") => "a Markdown fence is not part of the file",
            text if text.starts_with("//") => "a comment begins with #, not //",
            text if text.starts_with('\u{a0}') || text.contains(":\u{a0}") => {
                "this line has a no-break space where YAML needs an ordinary one"
            }
            _ => return None,
        };
        Some(Fault { span: Span { line, column: 1, length: usize::MAX }, message: message.into() })
    })
}

fn span(start: Marker, end: Marker) -> Span {
    let on_one_line = start.line() == end.line();
    let length = if on_one_line { end.col().saturating_sub(start.col()) } else { usize::MAX };
    Span { line: start.line(), column: start.col() + 1, length }
}

fn fault<T>(span: Span, message: impl Into<String>) -> Result<T, Fault> {
    Err(Fault { span, message: message.into() })
}
