//! Turns a policy document into a governor.

use crate::{Governor, Seat};
use alloc::{format, sync::Arc, vec::Vec};
use outlay_core_types::{
    Digest, Domain, Engine, FactSpec, Facts, Json, Meter, Semantics, Setting, SettingError, control,
};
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

const OWN_CONTROLS: [&str; 13] = [
    control::ARITHMETIC,
    control::AUDIT,
    control::EIAP,
    control::ESCALATION,
    control::FREEZE,
    control::IDENTITY,
    control::INTENT,
    control::POLICY,
    control::RISK,
    control::ROI,
    control::SANCTIONS,
    control::TREASURY,
    control::TRUST,
];

impl Governor {
    /// Compiles a policy. `custom` engines run after `policy`, and rules may name their facts.
    pub fn load(document: &Json, custom: &[Arc<dyn Engine>]) -> Result<Self, SettingError> {
        Self::load_under(document, custom, Semantics::CURRENT)
    }

    /// Compiles a policy as a version of the semantics does, to derive its decisions again.
    pub fn load_under(
        document: &Json,
        custom: &[Arc<dyn Engine>],
        semantics: Semantics,
    ) -> Result<Self, SettingError> {
        let root = Setting::root_under(document, semantics);
        // A newer policy is named as such before any of its new keys is called unknown.
        root.optional("version", check_version)?;
        let keys = [
            &["version", "name", "$schema"],
            Treasury::KEYS,
            Policy::KEYS,
            Identity::KEYS,
            Escalation::KEYS,
            Trust::KEYS,
            Risk::KEYS,
            Roi::KEYS,
            Eiap::KEYS,
        ];
        root.only_keys(&keys.concat())?;
        root.required("version", check_version)?;
        let name = root.required("name", Setting::name)?;

        let mut table = Table::default();
        let identity = table.seat(Identity::read(&root)?);
        let intent = table.seat(Intents::default());
        let treasury = table.seat(Treasury::read(&root)?);
        let trust = table.seat(Trust::read(&root)?);
        let risk = table.seat(Risk::read(&root)?);
        let roi = table.seat(Roi::read(&root)?);
        check_custom_names(&root, custom)?;
        let custom: Vec<_> = (custom.iter())
            .map(|engine| Seat { first_fact: table.declare(&**engine), engine: engine.clone() })
            .collect();
        // Rules may name the facts declared so far; the later ones follow from the verdict.
        let policy = table.seat(Policy::read(&root, &table.facts)?);
        let eiap = table.seat(Eiap::read(&root)?);
        let escalation = table.seat(Escalation::read(&root)?);
        table.check_facts(&root)?;
        let lists = policy.engine.approver_lists().chain(risk.engine.approver_lists());
        escalation.engine.check_approver_lists(&root, lists)?;

        let settings = [
            [("version", POLICY_VERSION.into()), ("name", (&name).into())].into(),
            identity.engine.settings(),
            treasury.engine.settings(),
            trust.engine.settings(),
            risk.engine.settings(),
            roi.engine.settings(),
            policy.engine.settings(),
            eiap.engine.settings(),
            escalation.engine.settings(),
        ];
        let document = Json::object(settings.into_iter().flatten());
        let Table { facts, mut meters } = table;
        meters.sort_by_key(Meter::id);
        meters.dedup_by_key(|meter| meter.id());
        Ok(Self {
            name,
            digest: Self::digest_of(&document),
            document,
            semantics,
            meters,
            blank_facts: Facts::declared(&facts),
            identity,
            intent,
            treasury,
            trust,
            risk,
            roi,
            policy,
            custom,
            eiap,
            escalation,
        })
    }

    /// Whether a control is built in, rather than a custom engine.
    #[doc(hidden)]
    pub fn is_own_control(name: &str) -> bool {
        OWN_CONTROLS.contains(&name)
    }

    /// Whether one of its engines publishes this fact.
    pub fn declares(&self, fact: &str) -> bool {
        self.blank_facts.iter().any(|(name, _)| *name == fact)
    }

    /// The digest of a policy as [`Governor::document`] gives it, without loading it.
    pub fn digest_of(document: &Json) -> Digest {
        Digest::of_json(Domain::new("outlay/policy/v1"), document)
    }
}

fn check_version(version: &Setting<'_>) -> Result<(), SettingError> {
    match version.count()? {
        POLICY_VERSION => Ok(()),
        other => Err(version.error(format!(
            "this is a version {other} policy, and this outlay reads version {POLICY_VERSION}"
        ))),
    }
}

fn check_custom_names(root: &Setting<'_>, custom: &[Arc<dyn Engine>]) -> Result<(), SettingError> {
    let mut taken = Vec::from(OWN_CONTROLS);
    for name in custom.iter().map(|engine| engine.name()) {
        if name.is_empty() || taken.contains(&name) {
            return Err(
                root.error(format!("a custom engine cannot be named {name:?}: the name is taken"))
            );
        }
        taken.push(name);
    }
    Ok(())
}

/// What the engines seated so far have declared.
#[derive(Default)]
struct Table {
    facts: Vec<FactSpec>,
    meters: Vec<Meter>,
}

impl Table {
    fn seat<E: Engine>(&mut self, engine: E) -> Seat<E> {
        Seat { first_fact: self.declare(&engine), engine }
    }

    fn declare(&mut self, engine: &dyn Engine) -> usize {
        let first_fact = self.facts.len();
        self.facts.extend(engine.facts());
        self.meters.extend_from_slice(engine.meters());
        first_fact
    }

    fn check_facts(&self, root: &Setting<'_>) -> Result<(), SettingError> {
        let mut names: Vec<&str> = self.facts.iter().map(FactSpec::name).collect();
        names.sort_unstable();
        match names.array_windows().find(|[left, right]| left == right) {
            Some([name, _]) => Err(root.error(format!("two engines declare the fact {name}"))),
            None => Ok(()),
        }
    }
}
