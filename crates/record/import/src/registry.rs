//! Identities, intents, the freeze and the review queue.

use crate::source::{Source, given, instant};
use crate::spend::{Book, DEFAULT_AGENT, asset_of};
use crate::{Kind, Read, Report, Result};
use outlay::ledger::command::{ByAgent, ByIntent, DeclareIntent, Reason, RegisterAgent};
use outlay::types::{Action, Glob, Name, Setting, Timestamp};
use outlay::{Amount, Channel, Command, Json};
use std::collections::{BTreeMap, BTreeSet};

/// The members of an identity for which a registration has no place.
const UNCARRIED: [&str; 7] = [
    "purpose",
    "controller",
    "operator",
    "wallets",
    "authorizedNetworks",
    "credentials",
    "riskProfile",
];

#[derive(Default)]
pub(crate) struct Registry {
    /// What comes before the spend, so that it counts for the right agents and intents.
    pub(crate) openings: Vec<Command>,
    pub(crate) closings: Vec<Command>,
    /// Limits that a registration cannot hold, and the policy must.
    pub(crate) daily_limits: Vec<(String, Amount)>,
    /// Delegates whose every request tesoro rejects.
    pub(crate) barred: Vec<String>,
    /// Whether our unnamed agent acts for tesoro's.
    pub(crate) links_default: bool,
    registered: BTreeSet<String>,
    acting: BTreeSet<String>,
}

struct Identity {
    parent: Option<String>,
    status: String,
    per_action: Option<Amount>,
    daily: Option<Amount>,
    networks: BTreeSet<String>,
}

impl Registry {
    pub(crate) fn read(
        source: &Source,
        book: &Book,
        now: Timestamp,
        report: &mut Report,
    ) -> Result<Self> {
        let acting = book.spends.iter().map(|spend| spend.agent.clone()).collect();
        let mut registry = Self { acting, ..Self::default() };
        source.side_file("identities.json", |file| registry.read_identities(file, report))?;
        source.side_file("intents.json", |file| registry.read_intents(file, now, report))?;
        source.side_file("freeze.json", |file| registry.read_freeze(file, report))?;
        source.side_file("review.json", |file| note_reviews(file, report))?;
        registry.link_default_agent(report);
        Ok(registry)
    }

    fn read_identities(&mut self, file: &Setting<'_>, report: &mut Report) -> Read<()> {
        let mut all = BTreeMap::new();
        for (name, written) in file.entries()? {
            all.insert(name, Identity::read(&written)?);
            note_uncarried(&format!("the agent {name}"), &written, &UNCARRIED, report);
        }
        let mut waiting: Vec<_> = all.iter().collect();
        while !waiting.is_empty() {
            // Parents go first. When none can, the parents form a ring, which is cut here.
            let is_ready = |(_, identity): &(_, &Identity)| {
                let parent = identity.parent.as_deref();
                parent.is_none_or(|it| self.registered.contains(it) || !all.contains_key(it))
            };
            let (name, identity) = waiting.remove(waiting.iter().position(is_ready).unwrap_or(0));
            let parent = identity.parent.as_deref().and_then(|parent| all.get(parent));
            if parent.is_some_and(|it| it.status == "suspended" || identity.widens(it)) {
                let detail = format!(
                    "{name} claims more than its parent, or its parent is suspended: the rule barred-delegates rejects it"
                );
                report.note(Kind::Changed, detail);
                self.barred.push((*name).into());
            }
            self.register(name, identity, report);
        }
        Ok(())
    }

    fn register(&mut self, name: &str, identity: &Identity, report: &mut Report) {
        let parent = identity.parent.as_deref().filter(|it| self.registered.contains(*it));
        let is_orphan = parent.is_none() && identity.parent.is_some();
        if is_orphan {
            let detail = format!("{name} has a missing parent, or a ring of them: it is suspended");
            report.note(Kind::Changed, detail);
        }
        self.openings.push(registration(name, parent, identity.per_action));
        self.closings.extend(match identity.status.as_str() {
            "revoked" => Some(Command::RevokeAgent(ByAgent::new(name))),
            "active" if !is_orphan => None,
            _ => Some(Command::SuspendAgent(ByAgent::new(name))),
        });
        self.daily_limits.extend(identity.daily.map(|limit| (name.into(), limit)));
        self.registered.insert(name.into());
        self.acting.insert(name.into());
        report.agents += 1;
    }

    /// tesoro holds an agent to its newest live intent alone, on both channels.
    fn read_intents(
        &mut self,
        file: &Setting<'_>,
        now: Timestamp,
        report: &mut Report,
    ) -> Read<()> {
        let mut by_agent = BTreeMap::<_, Vec<_>>::new();
        for (id, written) in file.entries()? {
            let intent = read_intent(id, &written, report)?;
            let is_active =
                given(&written, "status", Setting::text)?.is_none_or(|it| it == "active");
            let created = given(&written, "createdAt", instant)?;
            let agent = written.required("agentId", Setting::text)?;
            by_agent.entry(agent).or_default().push((created, is_active, intent));
        }
        for (agent, mut intents) in by_agent {
            intents.sort_by_key(|(created, ..)| std::cmp::Reverse(*created));
            let (mut has_live, mut channels) = (false, BTreeSet::new());
            for (_, is_active, mut intent) in intents {
                let is_live = is_active && intent.expires.is_none_or(|expires| now < expires);
                let is_shadowed = is_live && has_live;
                if is_shadowed {
                    let id = &intent.intent;
                    let detail =
                        format!("the intent {id} is revoked: a newer one of {agent} rules");
                    report.note(Kind::Changed, detail);
                }
                has_live |= is_live;
                intent.agent = Some(Name::new(&agent));
                channels.extend(intent.channel);
                self.declare(intent, !is_active || is_shadowed);
                report.intents += 1;
            }
            let both = BTreeSet::from([Channel::External, Channel::Internal]);
            for &channel in both.difference(&channels) {
                let mut closed = DeclareIntent::default();
                closed.intent = format!("{agent}/no-{channel}-intent").into();
                (closed.agent, closed.channel) = (Some(Name::new(&agent)), Some(channel));
                self.declare(closed, true);
                let detail = format!(
                    "as in tesoro, {agent} may spend nothing on the {channel} channel until it has an intent there"
                );
                report.note(Kind::Changed, detail);
            }
            self.acting.insert(agent);
        }
        Ok(())
    }

    fn declare(&mut self, intent: DeclareIntent, is_revoked: bool) {
        self.closings
            .extend(is_revoked.then(|| Command::RevokeIntent(ByIntent::new(&intent.intent))));
        self.openings.push(Command::DeclareIntent(intent));
    }

    fn read_freeze(&mut self, file: &Setting<'_>, report: &mut Report) -> Read<()> {
        report.frozen = !file.json().is_null() && file.required("frozen", Setting::bool)?;
        let reason = given(file, "reason", Setting::text)?.unwrap_or("frozen in tesoro".into());
        self.closings.extend(report.frozen.then(|| Command::Freeze(Reason::new(&reason))));
        Ok(())
    }

    /// Otherwise a caller that names no agent would find its budgets new.
    fn link_default_agent(&mut self, report: &mut Report) {
        let ours = Action::DEFAULT_AGENT;
        self.links_default = self.acting.contains(DEFAULT_AGENT) && !self.acting.contains(ours);
        if !self.links_default {
            return;
        }
        if !self.registered.contains(DEFAULT_AGENT) {
            self.openings.push(registration(DEFAULT_AGENT, None, None));
        }
        self.openings.push(registration(ours, Some(DEFAULT_AGENT), None));
        let detail = format!(
            "a request with no agent is from {ours} here, which now acts for {DEFAULT_AGENT} and shares its budgets"
        );
        report.note(Kind::Changed, detail);
    }
}

impl Identity {
    fn read(written: &Setting<'_>) -> Read<Self> {
        let limits = written.section("spendingLimits");
        Ok(Self {
            parent: given(written, "parentAgentId", Setting::text)?.filter(|it| !it.is_empty()),
            status: given(written, "status", Setting::text)?.unwrap_or("active".into()),
            per_action: given(&limits, "perAction", Setting::amount)?,
            daily: given(&limits, "daily", Setting::amount)?,
            networks: written
                .section("authorizedNetworks")
                .list(Setting::text)?
                .into_iter()
                .collect(),
        })
    }

    fn widens(&self, parent: &Self) -> bool {
        let exceeds = |own: Option<Amount>, limit| own.zip(limit).is_some_and(|(own, it)| own > it);
        exceeds(self.per_action, parent.per_action)
            || exceeds(self.daily, parent.daily)
            || !parent.networks.is_empty() && !self.networks.is_subset(&parent.networks)
    }
}

fn registration(agent: &str, parent: Option<&str>, max_amount: Option<Amount>) -> Command {
    let mut register = RegisterAgent::default();
    (register.agent, register.parent) = (Name::new(agent), parent.map(Name::new));
    register.max_amount = max_amount.map(|amount| amount.to_string());
    Command::RegisterAgent(register)
}

fn read_intent(id: &str, written: &Setting<'_>, report: &mut Report) -> Read<DeclareIntent> {
    let list = |key| written.section(key).list(Setting::text);
    let asset = given(written, "asset", Setting::text)?.unwrap_or("USDC".into());
    let channel =
        if asset == asset_of(Channel::Internal) { Channel::Internal } else { Channel::External };
    let mut intent = DeclareIntent::default();
    (intent.intent, intent.asset, intent.channel) =
        (Name::new(id), Some(asset.into()), Some(channel));
    intent.purpose = given(written, "purpose", Setting::text)?;
    intent.total = Some(written.required("maximumAmount", Setting::amount)?.to_string());
    intent.max_amount =
        given(written, "maximumPerAction", Setting::amount)?.map(|it| it.to_string());
    intent.expires = given(written, "expiresAt", instant)?;

    let (patterns, channels) = (list("allowedResources")?, list("allowedChannels")?);
    let (plain, special): (Vec<_>, Vec<_>) =
        patterns.iter().partition(|it| !it.contains(['?', '[']));
    for pattern in special {
        let detail = format!("the pattern {pattern} of the intent {id}: what it covered is REVIEW");
        report.note(Kind::NotCarried, detail);
    }
    intent.resources = (!patterns.is_empty()).then(|| plain.iter().map(|it| glob(it)).collect());
    let is_on_channel = channels.is_empty() || channels.contains(&channel.to_string());
    if !is_on_channel || !list("allowedCategories")?.is_empty() {
        let detail = format!(
            "the categories or channels of the intent {id}: every action under it is REVIEW"
        );
        report.note(Kind::NotCarried, detail);
        intent.resources = Some(Vec::new());
    }
    note_uncarried(
        &format!("the intent {id}"),
        written,
        &["expectedOutcome", "declaredBy"],
        report,
    );
    Ok(intent)
}

/// In `fnmatch` a star crosses slashes, but one that is a whole segment never stands for none.
pub fn glob(pattern: &str) -> Glob {
    let segment = |segment: &str| match segment.split('*').collect::<Vec<_>>().as_slice() {
        [_, _, ..] if segment.trim_matches('*').is_empty() => "*/**".into(),
        [first, middle @ .., last] => {
            let middle = middle.iter().filter(|piece| !piece.is_empty());
            [first].into_iter().chain(middle).chain([last]).copied().collect::<Vec<_>>().join("**")
        }
        _ => segment.to_owned(),
    };
    Glob::new(&pattern.split('/').map(segment).collect::<Vec<_>>().join("/"))
}

fn note_uncarried(whose: &str, written: &Setting<'_>, keys: &[&str], report: &mut Report) {
    let is_set = |key: &&str| {
        written.json().get(key).is_some_and(|it| !it.is_null() && *it != Json::Array(Vec::new()))
    };
    let set: Vec<&str> = keys.iter().copied().filter(is_set).collect();
    if !set.is_empty() {
        report.note(Kind::NotCarried, format!("of {whose}: {}", set.join(", ")));
    }
}

fn note_reviews(file: &Setting<'_>, report: &mut Report) -> Read<()> {
    let mut answered = 0;
    for item in file.items()? {
        if item.required("resolution", Setting::text)? != "pending" {
            answered += 1;
            continue;
        }
        let id = item.required("requestId", Setting::text)?;
        report.note(Kind::NotCarried, format!("the pending review of {id}: ask again"));
    }
    if answered > 0 {
        let detail = format!("answered reviews ({answered}), which grant nothing in tesoro");
        report.note(Kind::NotCarried, detail);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_star_crosses_slashes_and_covers_no_more_than_in_fnmatch() {
        let table = [
            ("/photos/*", "/photos/a/b", "/photos"),
            ("/photos/*", "/photos/a", "/photoshop/a"),
            ("/a/*/c", "/a/x/y/c", "/a/c"),
            ("/a/*.png", "/a/x/y.png", "/a/y.jpg"),
            ("llm:**", "llm:a/b", "other"),
        ];
        for (pattern, inside, outside) in table {
            let glob = super::glob(pattern);
            assert!(glob.matches(inside) && !glob.matches(outside), "{pattern}");
        }
    }
}
