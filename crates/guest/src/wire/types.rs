//! outlay's own types. A record is its fields, in the order in which they are listed here.

use super::plain::{put_text, take_text};
use super::{Description, Input, Output, Wire};
use outlay_core_types::{
    Action, Advice, Agent, AgentStatus, Amount, Channel, Constraints, Finding, Fixed, Glob, Grant,
    Intent, Json, Keyword, Reading, Resource, Risk, Semantics, Setting, SettingError, Standing,
    Tally, Timestamp, Value, ValueKind, Verdict,
};

macro_rules! records {
    ($($record:ty = $blank:expr, { $($field:ident),+ })+) => {$(
        impl Wire for $record {
            fn put(&self, out: &mut Vec<u8>) {
                $(self.$field.put(out);)+
            }

            #[allow(clippy::field_reassign_with_default, reason = "most of these types are non-exhaustive")]
            fn take(input: &mut &[u8]) -> Option<Self> {
                let mut record = $blank;
                $(record.$field = Wire::take(input)?;)+
                Some(record)
            }
        }
    )+};
}

records! {
    Description = Self::default(), { name, version, facts, meters }
    Input = Self::default(), { now, asset, action, standing, advice }
    Output = Self::default(), { readings, findings, constraints }
    Action = Self::default(), {
        agent, channel, amount, asset, counterparty, counterparty_key, targets, tool, args, risk, run,
        intent, sanctioned, labels, quantities, semantics
    }
    Resource = Self::new("", ""), { kind, value }
    Standing = Self::default(), { frozen, pending, lineage, intents }
    Agent = Self::default(), { agent, parent, team, status, max_amount, expires, capabilities, labels }
    Grant = Self::default(), { tool, targets, expires }
    Intent = Self::default(), { intent, agent, channel, total, max_amount, resources, asset, expires, revoked }
    Advice = Self::new("", None), { model, verdict }
    Tally = Self::default(), { count, amount }
    Finding = Self::remark("", ""), { verdict, code, detail, subject, approvers, would, control }
    Constraints = Self::default(), { audit_required, max_rows, max_size_mb, rate_limit, timeout_seconds }
    SettingError = Setting::root(&Json::Null).error(""), { path, at_key, message, found, expected }
}

/// Types that cross as another: how to get that one, and how to come back from it.
macro_rules! like {
    ($($own:ty as $other:ty: $there:expr, $back:expr;)+) => {$(
        impl Wire for $own {
            fn put(&self, out: &mut Vec<u8>) {
                let there: fn(&Self) -> $other = $there;
                there(self).put(out);
            }

            fn take(input: &mut &[u8]) -> Option<Self> {
                let back: fn($other) -> Option<Self> = $back;
                back(Wire::take(input)?)
            }
        }
    )+};
}

const KINDS: [ValueKind; 4] =
    [ValueKind::Bool, ValueKind::Integer, ValueKind::Decimal, ValueKind::Text];

like! {
    Amount as u128: |amount| amount.atomic(), |atomic| Some(Self::total(atomic));
    Fixed as u128: |fixed| fixed.millionths(), |millionths| Some(Self::from_millionths(millionths));
    Timestamp as i64: |time| time.micros(), |micros| Some(Self::from_micros(micros));
    Glob as String: |glob| glob.as_str().into(), |pattern| Some(Self::new(&pattern));
    // A module that is older than the semantics in force decides as it did under the last that it knew.
    Semantics as u32: |own| own.number(), |number| Some(number.try_into().unwrap_or(Self::CURRENT));
    ValueKind as u8:
        |kind| KINDS.iter().position(|known| known == kind).map_or(u8::MAX, |place| place as u8),
        |place| KINDS.get(usize::from(place)).copied();
}

macro_rules! words {
    ($($word:ty),+) => {$(
        impl Wire for $word {
            fn put(&self, out: &mut Vec<u8>) {
                put_text(self.as_str(), out);
            }

            fn take(input: &mut &[u8]) -> Option<Self> {
                let text = take_text(input)?;
                Self::ALL.iter().copied().find(|word| word.as_str() == text)
            }
        }
    )+};
}

words!(AgentStatus, Channel, Risk, Verdict);

fn tagged(tag: u8, value: &impl Wire, out: &mut Vec<u8>) {
    out.push(tag);
    value.put(out);
}

impl Wire for Reading<Value> {
    fn put(&self, out: &mut Vec<u8>) {
        match self {
            Self::Measured(Value::Bool(value)) => tagged(0, value, out),
            Self::Measured(Value::Integer(value)) => tagged(1, value, out),
            Self::Measured(Value::Decimal(value)) => tagged(2, value, out),
            Self::Measured(Value::Text(value)) => tagged(3, value, out),
            Self::Absent => out.push(4),
            Self::NotRun => out.push(5),
            Self::Unknown | Self::Measured(_) => out.push(6),
        }
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        Some(match u8::take(input)? {
            0 => Self::Measured(Value::Bool(Wire::take(input)?)),
            1 => Self::Measured(Value::Integer(Wire::take(input)?)),
            2 => Self::Measured(Value::Decimal(Wire::take(input)?)),
            3 => Self::Measured(Value::Text(Wire::take(input)?)),
            4 => Self::Absent,
            5 => Self::NotRun,
            6 => Self::Unknown,
            _ => return None,
        })
    }
}

/// Only a module takes JSON, and only from the host, which has limited its depth.
impl Wire for Json {
    fn put(&self, out: &mut Vec<u8>) {
        match self {
            Self::Null => out.push(0),
            Self::Bool(value) => tagged(1, value, out),
            Self::Number(number) => tagged(2, &number.to_string(), out),
            Self::String(text) => tagged(3, text, out),
            Self::Array(items) => tagged(4, items, out),
            Self::Object(members) => tagged(5, members, out),
        }
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        Some(match u8::take(input)? {
            0 => Self::Null,
            1 => Self::Bool(Wire::take(input)?),
            2 => Self::Number(take_text(input)?.parse().ok()?),
            3 => Self::String(Wire::take(input)?),
            4 => Self::Array(Wire::take(input)?),
            5 => Self::Object(Wire::take(input)?),
            _ => return None,
        })
    }
}
