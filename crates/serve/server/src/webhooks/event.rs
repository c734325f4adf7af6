//! What is worth telling, and its words for a chat room.

use outlay::ledger::entry::{Approval, Body};
use outlay::ledger::{Ledger, Recorded, view::Alert};
use outlay::types::{Keyword, Name, Timestamp};
use outlay::{ActionOutcome, Code, Command, Error, Outcome};
use serde_json::{Value, json};

const MAX_QUOTED_CHARS: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Review,
    Answer,
    Alert,
}

impl Kind {
    /// What a webhook gets unless it names its events. A later kind is only for those who ask.
    pub(super) const USUAL: &[Self] = &[Self::Review, Self::Alert];
}

impl Keyword for Kind {
    const ALL: &'static [Self] = &[Self::Review, Self::Answer, Self::Alert];

    fn as_str(self) -> &'static str {
        match self {
            Self::Review => "review.pending",
            Self::Answer => "review.answered",
            Self::Alert => "budget.alert",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Format {
    Json,
    Slack,
    Discord,
}

impl Keyword for Format {
    const ALL: &'static [Self] = &[Self::Json, Self::Slack, Self::Discord];

    fn as_str(self) -> &'static str {
        match self {
            Self::Json => "json",
            Self::Slack => "slack",
            Self::Discord => "discord",
        }
    }
}

pub(super) struct Event {
    pub(super) kind: Kind,
    /// The same on every server and at every attempt.
    pub(super) id: String,
    at: Timestamp,
    text: String,
    data: Value,
}

/// The events of one journal entry. A review that has ended since is not told of as pending.
pub(super) fn in_entry(
    ledger: &mut Ledger,
    line: &str,
    wanted: &[Kind],
) -> Result<Vec<Event>, Error> {
    // Nearly all entries have none of these, and are not worth parsing.
    let has_any = |marks: &[&str]| marks.iter().any(|mark| line.contains(mark));
    let may_answer = wanted.contains(&Kind::Answer)
        && has_any(&[r#""kind":"approve""#, r#""kind":"deny""#, r#""kind":"expire""#]);
    if !may_answer && !has_any(&[r#""review":"#, r#""alerts":"#]) {
        return Ok(Vec::new());
    }
    let Recorded { at, hash, body, .. } = line.parse()?;
    let Some(id) = body.id() else { return Ok(Vec::new()) };
    let event = |kind, index: usize, (text, data)| Event {
        kind,
        id: format!("msg_{hash:.32}_{index}"),
        at,
        text,
        data,
    };
    let alerts = (1..).zip(body.alerts());
    let mut events: Vec<_> =
        alerts.map(|(index, raised)| event(Kind::Alert, index, alert(id, raised))).collect();
    let asks = match &body {
        Body::Authorize(body) => body.ruling.decision.verdict.waits(),
        Body::Approve(body) => body.result == Approval::NewFinding,
        _ => false,
    };
    if asks {
        let action = ledger.execute(Command::show(id))?.into_action()?;
        events.extend(action.is_pending().then(|| event(Kind::Review, 0, review(&action))));
    }
    if let Some((result, by)) = ending(&body).filter(|_| may_answer) {
        // An action that can no longer be shown must not hold up every later event.
        let action = match ledger.execute(Command::show(id)).and_then(Outcome::into_action) {
            Err(error) if error.code == Code::Unavailable => return Err(error),
            shown => shown.ok(),
        };
        events.push(event(Kind::Answer, 0, answer(id, result, by, action.as_ref())));
    }
    Ok(events)
}

/// How a review ended, and whose answer ended it, if this entry is its end.
fn ending(body: &Body) -> Option<(&'static str, Option<&Name>)> {
    match body {
        Body::Approve(body) if body.result == Approval::Held => Some(("approved", Some(&body.by))),
        Body::Approve(body) if body.result == Approval::Refused => {
            Some(("refused", Some(&body.by)))
        }
        Body::Deny(body) => Some(("denied", Some(&body.by))),
        Body::Expire(_) => Some(("expired", None)),
        _ => None,
    }
}

impl Event {
    /// `link` is where people reach the server.
    pub(super) fn body(&self, format: Format, link: Option<&str>) -> String {
        let text =
            [Some(self.text.as_str()), link].into_iter().flatten().collect::<Vec<_>>().join("\n");
        // Slack reads mentions and links between angle brackets, even inside code.
        let escaped = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        let body = match format {
            Format::Slack => json!({"text": escaped}),
            Format::Discord => json!({"content": text, "allowed_mentions": {"parse": []}}),
            Format::Json => json!({
                "version": 1, "type": self.kind.as_str(), "timestamp": self.at, "text": escaped, "data": self.data,
            }),
        };
        body.to_string()
    }
}

fn review(action: &ActionOutcome) -> (String, Value) {
    let ActionOutcome { id, agent, verdict, control, amount, asset, counterparty, tool, .. } =
        action;
    let mut text = format!("{verdict}: {} asks", quoted(agent));
    let money = amount.zip(asset.as_ref());
    text.extend(money.map(|(amount, asset)| format!(" for {amount} {}", quoted(asset))));
    text.extend(counterparty.iter().map(|to| format!(" to pay {}", quoted(to))));
    text.extend(tool.iter().map(|tool| format!(" with {}", quoted(tool))));
    text +=
        &format!(" and waits for a person.\nWhy: {}\nId: {}", quoted(action.reason()), quoted(id));
    text.extend(action.expires.map(|expires| format!(", until {:.19}Z", expires.to_string())));
    let data = json!({
        "id": id, "agent": agent, "verdict": verdict, "control": control, "reason": action.reason(),
        "channel": action.channel, "amount": amount, "asset": asset, "counterparty": counterparty,
        "tool": tool, "expires": action.expires, "seen": action.seen,
    });
    (text, data)
}

fn answer(
    id: &Name,
    result: &str,
    by: Option<&Name>,
    action: Option<&ActionOutcome>,
) -> (String, Value) {
    let agent = action.map(|action| &action.agent);
    let whose = agent.map(|agent| format!(" of {}", quoted(agent))).unwrap_or_default();
    let how = match (result, by.map(|by| quoted(by))) {
        ("refused", Some(by)) => format!("was approved by {by}, but the policy now refuses it"),
        (_, Some(by)) => format!("was {result} by {by}"),
        (_, None) => "expired with no answer".into(),
    };
    let text = format!("The request {}{whose} {how}.", quoted(id));
    (text, json!({"id": id, "agent": agent, "result": result, "by": by}))
}

fn alert(id: &Name, alert: &Alert) -> (String, Value) {
    let Alert { envelope, channel, bucket, used, limit, share, held, refused, unit, .. } = alert;
    let bucket = Some(bucket).filter(|bucket| !bucket.is_empty());
    let whose = bucket.map(|bucket| format!(" for {}", quoted(bucket))).unwrap_or_default();
    let things = unit.as_ref().map(|unit| format!(" {}", quoted(unit))).unwrap_or_default();
    let besides =
        held.map(|held| format!(" Calls in flight hold {held} more.")).unwrap_or_default();
    let stopped = if *refused { " It has begun to stop actions." } else { "" };
    let text = format!(
        "Budget alert: {} ({channel}) has used {used} of {limit}{things}{whose}.{besides}{stopped}",
        quoted(envelope)
    );
    let data = json!({
        "id": id, "envelope": envelope, "channel": channel, "bucket": bucket, "used": used,
        "limit": limit, "share": share, "held": held, "refused": refused, "unit": unit,
    });
    (text, data)
}

/// A caller's text as one short span of code, in which chat tools read no markup.
fn quoted(text: &str) -> String {
    let harmless = |c: char| match c {
        '`' => '\'',
        c if outlay::types::is_unprintable(c) => ' ',
        c => c,
    };
    let short: String = text.chars().take(MAX_QUOTED_CHARS).map(harmless).collect();
    match text.chars().nth(MAX_QUOTED_CHARS) {
        Some(_) => format!("`{short}…`"),
        None if short.trim().is_empty() => "nothing".into(),
        None => format!("`{short}`"),
    }
}
