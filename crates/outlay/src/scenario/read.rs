//! Reads a scenario's file.

use super::{Scenario, Step};
use outlay_config::{Diagnostic, Document, STARTER_POLICY, load_policy};
use outlay_core_types::{Engine, Json, Setting, SettingError, Timestamp};
use outlay_governor::Governor;
use outlay_ledger::{Command, Error};
use std::path::Path;
use std::sync::Arc;

/// 2026-03-02T09:00:00Z
const DEFAULT_START_MICROS: i64 = 1_772_442_000_000_000;
const MAX_TIMES: i64 = 1_000_000;
const STEP_KEYS: [&str; 4] = ["expect", "times", "wait", "at"];
/// In a file these may be bare numbers, which are read exactly from their text.
const AMOUNT_FIELDS: [&str; 3] = ["amount", "max_amount", "total"];

impl Scenario {
    /// Reads a document, with paths in it relative to `base`, for a governor with these custom engines.
    pub fn from_document(
        document: &Document,
        base: &Path,
        engines: &[Arc<dyn Engine>],
    ) -> Result<Self, Diagnostic> {
        let reader = Reader { document, base, engines };
        let explain = |error: SettingError| document.explain(&error);
        let root = document.root();
        root.only_keys(&["about", "start", "policy", "steps"]).map_err(explain)?;
        let policy = match root.get("policy") {
            Some(policy) => reader.policy(&policy, &["policy"])?,
            None => {
                Document::parse("the starter policy", STARTER_POLICY)?
                    .governor_at(&[], base, engines)?
                    .0
            }
        };
        let steps = root.required("steps", Setting::items).map_err(explain)?;
        let start = root.optional("start", instant).map_err(explain)?;
        Ok(Self {
            about: root.optional("about", Setting::text).map_err(explain)?,
            start: start.unwrap_or(Timestamp::from_micros(DEFAULT_START_MICROS)),
            policy: policy.document().clone(),
            engines: engines.into(),
            steps: steps
                .iter()
                .enumerate()
                .map(|(index, step)| reader.step(index, step).map_err(explain))
                .collect::<Result<_, _>>()?,
        })
    }
}

struct Reader<'a> {
    document: &'a Document,
    base: &'a Path,
    engines: &'a [Arc<dyn Engine>],
}

impl Reader<'_> {
    /// A policy written in place, or the path of one.
    fn policy(&self, setting: &Setting<'_>, path: &[&str]) -> Result<Governor, Diagnostic> {
        let loaded = match setting.json().as_str() {
            Some(file) => load_policy(&self.base.join(file), self.engines),
            None => self.document.governor_at(path, self.base, self.engines),
        };
        Ok(loaded?.0)
    }

    fn step(&self, index: usize, step: &Setting<'_>) -> Result<Step, SettingError> {
        step.only_keys(&[Command::NAMES, &STEP_KEYS].concat())?;
        let entries = step.entries()?;
        let actions: Vec<_> =
            entries.iter().filter(|(key, _)| !matches!(*key, "expect" | "times")).collect();
        let (name, fields) = match actions.as_slice() {
            [("wait", length)] if entries.len() == 1 => return read_text(length).map(Step::Wait),
            [("at", time)] if entries.len() == 1 => return instant(time).map(Step::At),
            [(name, fields)] if !STEP_KEYS.contains(name) => (*name, fields),
            _ => return Err(step.error(
                "a step is one command with its `expect` and `times`, or a `wait` or an `at` alone",
            )),
        };
        let command = match fields
            .get("policy")
            .filter(|_| name == "apply" && fields.only_keys(&["policy"]).is_ok())
        {
            Some(policy) => self
                .policy(&policy, &["steps", &index.to_string(), name, "policy"])
                .map(|governor| Command::apply(governor.document().clone()))
                .map_err(Error::invalid),
            None => Command::from_parts(name, &with_amounts_as_text(fields.json()).to_string()),
        };
        let times = step
            .optional("times", |times| times.integer(1..=MAX_TIMES))?
            .unwrap_or(1)
            .unsigned_abs();
        let expect = step.optional("expect", |expect| match expect.json() {
            expected @ Json::Object(_) => Ok(expected.clone()),
            other => Err(expect.error(format!("expected a mapping, found {}", other.kind()))),
        })?;
        Ok(Step::Run { name: name.into(), command: Box::new(command), times, expect })
    }
}

fn instant(setting: &Setting<'_>) -> Result<Timestamp, SettingError> {
    read_text(setting)
}

fn read_text<T: std::str::FromStr<Err: std::fmt::Display>>(
    setting: &Setting<'_>,
) -> Result<T, SettingError> {
    setting.text()?.parse().map_err(|error| setting.error(error))
}

fn with_amounts_as_text(fields: &Json) -> Json {
    let as_text = |(key, value): (&String, &Json)| match value {
        Json::Number(number) if AMOUNT_FIELDS.contains(&key.as_str()) => {
            (key.clone(), number.to_string().into())
        }
        _ => (key.clone(), value.clone()),
    };
    match fields {
        Json::Null => Json::Object(Default::default()),
        Json::Object(members) => Json::object(members.iter().map(as_text)),
        other => other.clone(),
    }
}
