//! Finds where values stand in a file. Only a fault needs that, so a sound file never pays for it.

use crate::diagnostic::Span;
use crate::yaml::Events;
use outlay_core_types::SettingError;
use saphyr_parser::{Event, ScalarStyle};

/// The place of each error: its value, or else the nearest thing above it that the file has.
/// `None` for the rare JSON that YAML's parser cannot follow.
pub(crate) fn locate(text: &str, errors: &[&SettingError]) -> Option<Vec<Span>> {
    let mut search =
        Search { events: Events::new(text), errors, spans: vec![Span::START; errors.len()] };
    let all: Vec<usize> = (0..errors.len()).collect();
    loop {
        match search.events.next().ok()? {
            (Event::StreamEnd, _) => return Some(search.spans),
            (Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd, _) => {}
            (Event::Scalar(text, ..), _) if text.is_empty() => {}
            (event, span) => search.visit(&event, span, None, 0, &all)?,
        }
    }
}

struct Search<'a> {
    events: Events<'a>,
    errors: &'a [&'a SettingError],
    spans: Vec<Span>,
}

impl Search<'_> {
    /// Reads one value. `wanted` numbers the errors whose paths lead through it.
    fn visit(
        &mut self,
        event: &Event<'_>,
        start: Span,
        key: Option<Span>,
        depth: usize,
        wanted: &[usize],
    ) -> Option<()> {
        let scalar = match event {
            Event::Scalar(text, ScalarStyle::Plain, ..) if text.is_empty() => None,
            Event::Scalar(..) => Some(start),
            _ => None,
        };
        for &number in wanted {
            let error = self.errors.get(number)?;
            let span = match (error.path.len() == depth, error.at_key) {
                (true, true) => key.or(scalar),
                (true, false) => scalar.or(key),
                (false, _) => key,
            };
            *self.spans.get_mut(number)? = span.unwrap_or(start);
        }
        if matches!(event, Event::Scalar(..)) {
            return Some(());
        }
        for index in 0usize.. {
            let (step, key, (member, span)) = match (event, self.events.next().ok()?) {
                (_, (Event::SequenceEnd | Event::MappingEnd | Event::StreamEnd, _)) => break,
                (Event::MappingStart(..), (Event::Scalar(name, ..), key)) => {
                    (name.into_owned(), Some(key), self.events.next().ok()?)
                }
                (_, item) => (index.to_string(), None, item),
            };
            let leads_here = |number: &usize| {
                self.errors.get(*number).is_some_and(|error| error.path.get(depth) == Some(&step))
            };
            let wanted: Vec<usize> = wanted.iter().copied().filter(leads_here).collect();
            self.visit(&member, span, key, depth + 1, &wanted)?;
        }
        Some(())
    }
}
