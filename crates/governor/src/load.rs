//! Turns a policy document into a governor.

use crate::roster::{Entry, Roster};
use crate::{Builder, Governor, Listed};
use alloc::{format, sync::Arc, vec::Vec};
use outlay_core_types::{Engine, Json, Panel, Role, Setting, SettingError, control};
use outlay_eiap::Eiap;
use outlay_escalation::Escalation;
use outlay_identity::Identity;
use outlay_intent::Intents;
use outlay_policy::Policy;
use outlay_risk::Risk;
use outlay_roi::Roi;
use outlay_treasury::Treasury;
use outlay_trust::Trust;

const POLICY_VERSION: u64 = 1;

/// The top-level keys of each built-in engine that has any.
const SECTIONS: [(&str, &[&str]); 8] = [
    (control::TREASURY, Treasury::KEYS),
    (control::POLICY, Policy::KEYS),
    (control::IDENTITY, Identity::KEYS),
    (control::ESCALATION, Escalation::KEYS),
    (control::TRUST, Trust::KEYS),
    (control::RISK, Risk::KEYS),
    (control::ROI, Roi::KEYS),
    (control::EIAP, Eiap::KEYS),
];

type Read<T> = Result<T, SettingError>;

pub(crate) fn governor(builder: &Builder, document: &Json) -> Read<Governor> {
    let root = Setting::root_under(document, builder.semantics);
    // A newer policy is named as such before any of its new keys is called unknown.
    root.optional("version", check_version)?;
    let keys = SECTIONS.iter().flat_map(|(_, keys)| *keys).chain(&["engines"]);
    root.only_keys(
        &["version", "name", "$schema"].iter().chain(keys).copied().collect::<Vec<_>>(),
    )?;
    root.required("version", check_version)?;
    let name = root.required("name", Setting::name)?;
    let roster = Roster::read(&root, builder)?;
    refuse_idle_settings(&root, &roster)?;

    let settings = [("version", POLICY_VERSION.into()), ("name", (&name).into())].into();
    let mut all = Assembly { root: &root, roster: &roster, panel: Panel::default(), settings };
    all.add(Identity::read(&root)?, Identity::settings)?;
    all.add(Intents::default(), |_| Vec::new())?;
    let treasury = all.add(Treasury::read(&root)?, Treasury::settings)?;
    all.add(Trust::read(&root)?, Trust::settings)?;
    let risk = all.add(Risk::read(&root)?, Risk::settings)?;
    all.add(Roi::read(&root)?, Roi::settings)?;
    let before_custom = all.panel.engines().len();
    for entry in roster.0.iter().filter(|entry| entry.listed.replaces.is_none()) {
        all.add_custom(LAST, entry, Role::Plain)?;
    }
    // Rules may name the facts declared so far; the later ones follow from the verdict.
    let policy = Policy::read(&root, all.panel.facts())?;
    let policy = all.insert(before_custom, policy, Policy::settings)?;
    all.add(Eiap::read(&root)?, Eiap::settings)?;
    let escalation = all.add(Escalation::read(&root)?, Escalation::settings)?;
    escalation.check_approver_lists(&root, policy.approver_lists().chain(risk.approver_lists()))?;

    let Assembly { mut panel, settings, .. } = all;
    for entry in roster.0.iter().filter(|entry| entry.listed.dispositive) {
        let name = panel.engines().map(Engine::name).find(|name| entry.listed.name == *name);
        name.into_iter().for_each(|name| panel.declare_dispositive(name));
    }
    let document = Json::object(settings.into_iter().chain(roster.settings()));
    Ok(Governor {
        name,
        digest: Governor::digest_of(&document),
        listed: Listed::all_in(&document),
        document,
        semantics: builder.semantics,
        panel,
        compiled_in: roster.compiled_in(),
        treasury,
        policy,
    })
}

fn check_version(version: &Setting<'_>) -> Result<(), SettingError> {
    match version.count()? {
        POLICY_VERSION => Ok(()),
        other => Err(version.error(format!(
            "this is a version {other} policy, and this outlay reads version {POLICY_VERSION}"
        ))),
    }
}

/// A limit or a rule that no engine reads would look as if it were in force.
fn refuse_idle_settings(root: &Setting<'_>, roster: &Roster<'_>) -> Read<()> {
    for (engine, keys) in SECTIONS.iter().filter(|(engine, _)| !roster.keeps(engine)) {
        if let Some(idle) = keys.iter().find_map(|key| root.get(key)) {
            let message = format!("nothing reads this, since `engines` leaves {engine} out");
            return Err(idle.key_error(message));
        }
    }
    Ok(())
}

/// A place after all the engines that have one so far.
const LAST: usize = usize::MAX;

/// The engines that have a place so far, and their settings in normal form.
struct Assembly<'a> {
    root: &'a Setting<'a>,
    roster: &'a Roster<'a>,
    panel: Panel,
    settings: Settings,
}

type Settings = Vec<(&'static str, Json)>;

impl Assembly<'_> {
    fn add<E: Engine + 'static>(
        &mut self,
        engine: E,
        settings: fn(&E) -> Settings,
    ) -> Read<Arc<E>> {
        self.insert(LAST, engine, settings)
    }

    /// Fills a built-in engine's place: with it, with its replacement, or with nothing.
    fn insert<E: Engine + 'static>(
        &mut self,
        place: usize,
        engine: E,
        settings: fn(&E) -> Settings,
    ) -> Read<Arc<E>> {
        let (name, engine) = (engine.name(), Arc::new(engine));
        let role = Role::of_built_in(name);
        let is_kept = self.roster.keeps(name);
        if is_kept {
            self.settings.extend(settings(&engine));
        }
        match self.roster.replacing(name) {
            Some(entry) => self.add_custom(place, entry, role)?,
            // Somebody must hold approval back: with no rules, `policy` sends everything to a person.
            None if is_kept || role == Role::Approval => {
                let placed = self.panel.insert(place, engine.clone(), role);
                placed.map_err(|error| self.root.error(error))?;
            }
            None => {}
        }
        Ok(engine)
    }

    fn add_custom(&mut self, place: usize, entry: &Entry<'_>, role: Role) -> Read<()> {
        let Some(engine) = entry.engine.clone() else { return Ok(()) };
        self.panel.insert(place, engine, role).map_err(|error| entry.place.error(error))
    }
}
