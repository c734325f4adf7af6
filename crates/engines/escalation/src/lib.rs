#![doc = include_str!("../README.md")]
#![no_std]
#![forbid(unsafe_code)]
#![deny(clippy::arithmetic_side_effects, clippy::float_arithmetic, clippy::as_conversions)]

extern crate alloc;

use alloc::{format, string::ToString, vec::Vec};
use outlay_core_types::{
    Case, Conclusion, Duration, Engine, FactSpec, Finding, Json, Name, Reading, Review, Setting,
    SettingError, ValueKind, Verdict, control, fold,
};

const PENDING: FactSpec = FactSpec::new("escalation.pending", ValueKind::Integer);
const MAX_QUORUM: i64 = 100;

/// Sets the terms on which a REVIEW or ESCALATE waits for people.
#[derive(Clone, Debug)]
pub struct Escalation {
    quorum: u64,
    timeout: Duration,
    review_timeout: Duration,
    max_pending: u64,
    /// Empty when anybody may answer.
    approvers: Vec<Name>,
}

impl Default for Escalation {
    fn default() -> Self {
        Self {
            quorum: 1,
            timeout: Duration::from_seconds(300),
            review_timeout: Duration::from_seconds(86_400),
            max_pending: 1000,
            approvers: Vec::new(),
        }
    }
}

impl Escalation {
    /// The top-level keys of a policy that it reads.
    pub const KEYS: &'static [&'static str] = &["escalation"];

    /// Reads a document that is for this engine alone, and refuses any other key.
    pub fn load(root: &Setting<'_>) -> Result<Self, SettingError> {
        root.only_keys(Self::KEYS).and_then(|()| Self::read(root))
    }

    /// Reads its key from the top of a policy.
    pub fn read(root: &Setting<'_>) -> Result<Self, SettingError> {
        let (section, usual) = (root.section("escalation"), Self::default());
        section.only_keys(&["quorum", "timeout", "review_timeout", "max_pending", "approvers"])?;
        let quorum = section.optional("quorum", |quorum| quorum.integer(1..=MAX_QUORUM))?;
        let duration = |key| section.optional(key, Setting::duration);
        let max_pending = section.optional("max_pending", Setting::count)?;
        let escalation = Self {
            quorum: quorum.map_or(usual.quorum, i64::unsigned_abs),
            timeout: duration("timeout")?.unwrap_or(usual.timeout),
            review_timeout: duration("review_timeout")?.unwrap_or(usual.review_timeout),
            max_pending: max_pending.unwrap_or(usual.max_pending),
            approvers: section.optional("approvers", read_approvers)?.unwrap_or_default(),
        };
        escalation.check_approver_lists(root, [escalation.approvers.as_slice()].into_iter())?;
        Ok(escalation)
    }

    /// Its key with every default stated and one spelling for each meaning.
    pub fn settings(&self) -> Vec<(&'static str, Json)> {
        let always = [
            ("quorum", self.quorum.into()),
            ("timeout", self.timeout.to_string().into()),
            ("review_timeout", self.review_timeout.to_string().into()),
            ("max_pending", self.max_pending.into()),
        ];
        let approvers =
            (!self.approvers.is_empty()).then(|| ("approvers", Json::array(&self.approvers)));
        [("escalation", Json::object(always.into_iter().chain(approvers)))].into()
    }

    /// Refuses a list with fewer different people than the quorum. An empty list is no list.
    pub fn check_approver_lists<'a>(
        &self,
        root: &Setting<'_>,
        lists: impl Iterator<Item = &'a [Name]>,
    ) -> Result<(), SettingError> {
        let too_few = |list: &Vec<Name>| {
            u64::try_from(list.len()).is_ok_and(|count| (1..self.quorum).contains(&count))
        };
        lists.map(people).find(too_few).map_or(Ok(()), |list| {
            Err(root.section("escalation").section("quorum").error(format!(
                "a quorum of {} can never be met: one list of approvers names only {}",
                self.quorum,
                list.join(", ")
            )))
        })
    }

    fn review(&self, case: &Case<'_>, verdict: Verdict, findings: &[Finding]) -> Review {
        let mut lists: Vec<Vec<Name>> = Vec::new();
        for finding in findings.iter().filter(|found| found.verdict.is_some_and(Verdict::waits)) {
            let own = Some(people(&finding.approvers)).filter(|own| !own.is_empty());
            let list = own.unwrap_or_else(|| self.approvers.clone());
            if !list.is_empty() && !lists.contains(&list) {
                lists.push(list);
            }
        }
        // Run alone, it is shown a verdict without the findings behind it.
        if lists.is_empty() && !self.approvers.is_empty() {
            lists.push(self.approvers.clone());
        }
        let wait = if verdict == Verdict::Escalate { self.timeout } else { self.review_timeout };
        Review::new(case.now.plus(wait), self.quorum, lists)
    }
}

impl Engine for Escalation {
    #[inline]
    fn name(&self) -> &'static str {
        control::ESCALATION
    }

    #[inline]
    fn facts(&self) -> &[FactSpec] {
        &[PENDING]
    }

    #[inline]
    fn conclude(&self, case: &Case<'_>, verdict: Verdict, out: &mut Conclusion<'_>) {
        if !verdict.waits() {
            return out.publish(PENDING, Reading::<i64>::Absent);
        }
        let (pending, room) = (case.standing.pending, self.max_pending);
        out.publish(PENDING, Reading::or_unknown(i64::try_from(pending).ok()));
        if pending < room {
            out.review(self.review(case, verdict, out.findings()));
        } else {
            let detail =
                format!("it needs a person, but the queue is full: {pending} waiting, of {room}");
            out.reject("queue-full", detail);
        }
    }
}

fn read_approvers(setting: &Setting<'_>) -> Result<Vec<Name>, SettingError> {
    let list = people(&setting.list(Setting::name)?);
    if list.is_empty() || list.iter().any(|name| name.is_empty()) {
        return Err(
            setting.error("name the people who may answer, or leave the key out for anybody")
        );
    }
    Ok(list)
}

/// The different people in a list, in one spelling and order.
fn people(list: &[Name]) -> Vec<Name> {
    let mut people: Vec<Name> = list.iter().map(|name| fold(name).into()).collect();
    people.sort_unstable();
    people.dedup();
    people
}
