//! Builds exact JSON from YAML's events.

use crate::diagnostic::Span;
use outlay_core_types::Json;
use saphyr_parser::{Event, Marker, Parser, ScalarStyle, ScanError, StrInput};
use std::collections::BTreeMap;

const NO_ALIASES: &str = "anchors and aliases are not read: write the value out, \
                          and put text that begins with * or & in quotes";

const RUNS_ON: &str = "this item runs on to the next line: \
                       is a comma missing, or a dash out of line? If it is one item, put it in quotes";

/// The most that one file may hold, so that a file of tiny values cannot exhaust the memory.
const MAX_VALUES: usize = 4_000_000;
const MAX_MAPPINGS: usize = 1_000_000;

pub(crate) struct Fault {
    pub(crate) span: Span,
    pub(crate) message: String,
}

/// The one document in `text`; null when there is none.
pub(crate) fn parse(text: &str) -> Result<Json, Fault> {
    let mut events = Events::new(text);
    let mut document = Json::Null;
    loop {
        match events.next()? {
            (Event::StreamEnd, _) => return Ok(document),
            (Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd, _) => {}
            (event, span) => match events.value(event, span, Json::MAX_DEPTH)? {
                Json::Null => {}
                first if document.is_null() => document = first,
                _ => return fault(span, "a second document begins here, and a file holds one"),
            },
        }
    }
}

/// Refuses a file with more values, or more mappings among them, than any real one has.
pub(crate) fn check_count(values: usize, mappings: usize) -> Result<(), String> {
    if values > MAX_VALUES {
        return Err(format!("a file holds at most {MAX_VALUES} values"));
    }
    if mappings > MAX_MAPPINGS {
        return Err(format!("a file holds at most {MAX_MAPPINGS} mappings"));
    }
    Ok(())
}

/// The parser's events, without those that this reader refuses.
pub(crate) struct Events<'a> {
    text: &'a str,
    parser: Parser<'a, StrInput<'a>>,
    values: usize,
    mappings: usize,
}

impl<'a> Events<'a> {
    pub(crate) fn new(text: &'a str) -> Self {
        Self { text, parser: Parser::new_from_str(text), values: 0, mappings: 0 }
    }

    pub(crate) fn next(&mut self) -> Result<(Event<'a>, Span), Fault> {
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

    fn value(&mut self, event: Event<'a>, span: Span, room: usize) -> Result<Json, Fault> {
        self.values += 1;
        self.mappings += usize::from(matches!(event, Event::MappingStart(..)));
        check_count(self.values, self.mappings).or_else(|message| fault(span, message))?;
        match (event, room.checked_sub(1)) {
            (Event::Scalar(text, ScalarStyle::Plain, ..), _) => {
                plain(&text).or_else(|message| fault(span, message))
            }
            (Event::Scalar(text, ..), _) => Ok(Json::from(&*text)),
            (_, None) => fault(span, format!("nested more than {} deep", Json::MAX_DEPTH)),
            (Event::SequenceStart(..), Some(room)) => self.list(room),
            (Event::MappingStart(..), Some(room)) => self.mapping(room),
            _ => fault(span, "expected a value"),
        }
    }

    fn list(&mut self, room: usize) -> Result<Json, Fault> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd, _) => {
                    items.shrink_to_fit();
                    return Ok(Json::Array(items));
                }
                // YAML would join the lines into one name, which matches none of those meant.
                (Event::Scalar(text, ScalarStyle::Plain, ..), span)
                    if span.length == usize::MAX && !text.is_empty() =>
                {
                    return fault(span, RUNS_ON);
                }
                (event, span) => items.push(self.value(event, span, room)?),
            }
        }
    }

    fn mapping(&mut self, room: usize) -> Result<Json, Fault> {
        let mut members: BTreeMap<String, (usize, Json)> = BTreeMap::new();
        loop {
            let (key, key_span) = match self.next()? {
                (Event::MappingEnd, _) => {
                    let members = members.into_iter().map(|(key, (_, value))| (key, value));
                    return Ok(Json::object(members));
                }
                (Event::Scalar(key, ScalarStyle::Plain, ..), span) if key == "<<" => {
                    return fault(span, "merge keys are not read: write the values out");
                }
                (Event::Scalar(key, ..), span) => (String::from(&*key), span),
                (_, span) => return fault(span, "a key is text, not a list or a mapping"),
            };
            if let Some((line, _)) = members.get(&key) {
                return fault(key_span, format!("duplicate key {key:?}, first on line {line}"));
            }
            let (event, span) = self.next()?;
            members.insert(key, (key_span.line, self.value(event, span, room)?));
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
        Some(Fault { span: Span::line(line), message: message.into() })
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
