//! The answers of `outlay analyze`, for people.

use crate::output::{Tone, plain};
use outlay::Amount;
use outlay::types::{Channel, Duration};
use outlay_analysis::{Bound, Edit, Idle, LEFT_OUT, Unattended, in_words};

/// Longer lists are cut, and `--json` has them whole.
const SHOWN: usize = 8;

fn cut(mut lines: Vec<String>) -> Vec<String> {
    if lines.len() > SHOWN + 1 {
        let more = lines.split_off(SHOWN).len();
        lines.push(format!("and {more} more, which --json lists"));
    }
    lines
}

fn indented(lines: Vec<String>) -> impl Iterator<Item = String> {
    cut(lines).into_iter().map(|line| format!("  {}", plain(&line)))
}

/// What a channel's bound comes to, as the end of a sentence.
pub(crate) fn figure(channel: Channel, bound: &Bound) -> String {
    let what = spent_on(channel);
    match bound.at_most {
        Some(Amount::ZERO) => format!("nothing {what}"),
        Some(most) => format!("at most {} {what}", most.brief()),
        None if bound.undecided => format!("an undecided amount {what}"),
        None => format!("an unbounded amount {what}"),
    }
}

fn spent_on(channel: Channel) -> &'static str {
    match channel {
        Channel::External => "in payments",
        Channel::Internal => "in running costs",
    }
}

/// What the witness shows, which `outlay simulate` repeats.
pub(crate) fn reached(span: Duration, answer: &Unattended) -> String {
    let sums = answer.bounds.iter().map(|(channel, bound)| {
        format!("{} {}", bound.reached.unwrap_or(Amount::ZERO).brief(), spent_on(*channel))
    });
    let sums = Vec::from_iter(sums).join(" and ");
    format!("With no person, agents authorize {sums}, each within {}.", in_words(span))
}

pub(crate) fn answer(
    span: Duration,
    is_live: bool,
    answer: &Unattended,
    idle: &Idle,
    max: Option<(Amount, bool)>,
) -> String {
    let span = in_words(span);
    let when = if is_live { "the next" } else { "any" };
    let mut lines = Vec::new();
    for (channel, bound) in &answer.bounds {
        let tone = if bound.at_most.is_some() { Tone::Good } else { Tone::Bad };
        let figure = tone.on(&figure(*channel, bound));
        lines.push(format!(
            "In {when} {span}, with no person, agents can authorize {figure} ({channel})."
        ));
        let terms =
            bound.set_by.iter().map(|term| format!("{}: {}.", term.amount.brief(), term.because));
        lines.extend(indented(terms.collect()));
        let rules = cut(bound.approved_by.iter().map(ToString::to_string).collect()).join(", ");
        let reached = bound.reached.filter(|_| bound.at_most != Some(Amount::ZERO));
        let notes = [
            bound.way.clone(),
            bound.remedy.clone(),
            (bound.way.is_none() && !rules.is_empty())
                .then(|| format!("The rules that approve it: {rules}.")),
            bound.undecided.then(|| "The search was cut short, so the truth may be lower.".into()),
            reached.map(|reached| match bound.at_most == Some(reached) {
                true => "A scenario reaches all of it.".into(),
                false => format!("A scenario reaches {}.", reached.brief()),
            }),
        ];
        lines.extend(indented(notes.into_iter().flatten().collect()));
    }
    if answer.witness.iter().flat_map(|it| it.steps()).any(|(_, command, _)| command == "import") {
        lines.push(
            "The scenario imports some actions that a person would have to approve. They are not \
             part of what it reaches."
                .into(),
        );
    }
    let rules = idle.rules.iter().map(|rule| format!("The rule {}: {}.", rule.id, rule.because));
    let envelopes = idle
        .envelopes
        .iter()
        .map(|it| format!("The {} envelope {}: {}.", it.channel, it.name, it.because));
    let found = Vec::from_iter(rules.chain(envelopes));
    lines.push(match found.is_empty() {
        true => "No rule or envelope was found to do nothing.".into(),
        false => Tone::Wait.on("These do nothing:"),
    });
    lines.extend(indented(found));
    lines.extend(
        idle.undecided.then(|| "  The search was cut short, so others are undecided.".into()),
    );
    if !answer.assumed.is_empty() {
        lines.push(plain(&format!(
            "Taken at their worst: {}.",
            cut(answer.assumed.clone()).join("; ")
        )));
    }
    lines.push(format!("Left out: {}.", LEFT_OUT.join("; ")));
    lines.extend(max.map(|(max, is_within)| match is_within {
        true => Tone::Good.on(&format!("Neither channel can pass {}.", max.brief())),
        false => Tone::Bad.on(&format!("It is not proven to stay within {}.", max.brief())),
    }));
    lines.join("\n")
}

pub(crate) fn edit(edit: &Edit) -> String {
    if edit.doubts.is_empty() {
        let proof = "whatever this policy approves with no person, the old one approves too.";
        return format!("{} {proof}", Tone::Good.on("Nothing new:"));
    }
    let mut lines = vec![match edit.witness {
        Some(_) => Tone::Bad.on("This policy allows something that the old one stopped."),
        None => Tone::Wait.on(
            "Undecided: no request was found that is newly allowed, and no proof that none is.",
        ),
    }];
    if let Some(witness) = &edit.witness {
        let steps = witness
            .steps()
            .map(|(at, command, fields)| plain(&format!("  {at} {command} {fields}")));
        let mut steps = Vec::from_iter(steps);
        if let Some(hidden @ 2..) = steps.len().checked_sub(SHOWN) {
            steps.splice(
                ..hidden,
                [format!("  after {hidden} earlier steps, which --witness writes:")],
            );
        }
        lines.extend(steps);
    }
    lines.extend(
        edit.old_answer
            .iter()
            .map(|it| plain(&format!("To the last request, the old policy says {it}"))),
    );
    lines.push("What may be looser:".into());
    lines.extend(indented(edit.doubts.clone()));
    lines.join("\n")
}
