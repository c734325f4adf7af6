//! Loads a policy into the engines that it describes, which then give one pure decision.
//!
//! ```
//! use outlay_core_types::{Request, Standing, Tally, Timestamp, Verdict};
//! use outlay_governor::Governor;
//!
//! let policy = r#"{"version": 1, "name": "demo",
//!     "envelopes": {"external": [{"name": "cap", "limit": 10, "window": "action"}]},
//!     "rules": [{"id": "all", "when": {}, "then": "APPROVE"}]}"#;
//! let governor = Governor::load(&policy.parse()?, &[])?;
//!
//! let (action, now) = (Request::new().amount("11").into(), Timestamp::EPOCH);
//! let snapshot = governor.snapshot(Standing::default(), &action, now, |_| {
//!     Ok::<_, std::convert::Infallible>(Tally::default())
//! })?;
//! let decision = governor.decide(&snapshot, &action, now).into_decision();
//! assert_eq!((decision.verdict, decision.control.as_str()), (Verdict::Review, "treasury"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![no_std]
#![forbid(unsafe_code)]
#![deny(clippy::arithmetic_side_effects, clippy::float_arithmetic, clippy::as_conversions)]

extern crate alloc;

mod builder;
mod fold;
mod listed;
mod load;
mod roster;
mod ruling;

pub use builder::{Builder, ModuleLoader};
pub use fold::{DISPOSITIVE, fold};
pub use listed::Listed;
pub use outlay_policy::{Filing, Part, form};
pub use outlay_treasury::{EarnedStep, EnvelopeSpec};
pub use ruling::Ruling;

use alloc::{sync::Arc, vec::Vec};
use outlay_core_types::{
    Action, Digest, Domain, Engine, Facts, Fixed, Json, Meter, Name, Need, Panel, Semantics,
    SettingError, Snapshot, Standing, Tally, Timestamp, control,
};

/// The number of [`Semantics::CURRENT`]. Each entry records the one that it was decided under.
pub const SEMANTICS: u32 = Semantics::CURRENT.number();

/// The built-in engines, in their order of attribution. Custom ones come after `policy`.
pub const BUILT_IN: [&str; 9] = [
    control::IDENTITY,
    control::INTENT,
    control::TREASURY,
    control::TRUST,
    control::RISK,
    control::ROI,
    control::POLICY,
    control::EIAP,
    control::ESCALATION,
];

/// The controls that are not engines, and so cannot be left out or replaced.
const FIXED_CONTROLS: [&str; 4] =
    [control::ARITHMETIC, control::AUDIT, control::FREEZE, control::SANCTIONS];

/// A loaded policy with its engines.
pub struct Governor {
    name: Name,
    digest: Digest,
    document: Json,
    semantics: Semantics,
    panel: Panel,
    listed: Vec<Listed>,
    compiled_in: Vec<Name>,
    /// For the envelopes that reports list. It has none if the policy leaves it out.
    treasury: Arc<outlay_treasury::Treasury>,
    policy: Arc<outlay_policy::Policy>,
}

impl Governor {
    /// Compiles a policy. `custom` engines run after `policy`, and rules may name their facts.
    pub fn load(document: &Json, custom: &[Arc<dyn Engine>]) -> Result<Self, SettingError> {
        Self::builder().engines(custom).load(document)
    }

    /// Starts to choose the engines of a governor.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// The digest of a policy as [`Governor::document`] gives it, without loading it.
    pub fn digest_of(document: &Json) -> Digest {
        Digest::of_json(Domain::new("outlay/policy/v1"), document)
    }

    /// Whether a control is built in, rather than a custom engine.
    pub fn is_own_control(name: &str) -> bool {
        BUILT_IN.contains(&name) || FIXED_CONTROLS.contains(&name)
    }

    /// Gathers what the engines need for this action, and only that, by asking `answer`.
    pub fn snapshot<E>(
        &self,
        standing: Standing,
        action: &Action,
        now: Timestamp,
        answer: impl FnMut(&Need) -> Result<Tally, E>,
    ) -> Result<Snapshot, E> {
        self.panel.snapshot(standing, action, now, answer)
    }

    /// Decides. The same arguments always give the same ruling.
    pub fn decide(&self, snapshot: &Snapshot, action: &Action, now: Timestamp) -> Ruling {
        Ruling::new(self.panel.decide(snapshot, action, now), self.digest, self.semantics)
    }

    /// The policy's name.
    pub fn name(&self) -> &Name {
        &self.name
    }

    /// Covers the policy's meaning and its lists, engines and modules, not its layout.
    pub fn digest(&self) -> Digest {
        self.digest
    }

    /// The version of the semantics under which it decides. Spell its actions under the same one.
    pub fn semantics(&self) -> Semantics {
        self.semantics
    }

    /// The policy with every default stated. It loads to the same digest.
    pub fn document(&self) -> &Json {
        &self.document
    }

    /// Its engines, with their facts.
    pub fn panel(&self) -> &Panel {
        &self.panel
    }

    /// The counters that the engines need kept, each once, in order of id.
    pub fn meters(&self) -> &[Meter] {
        self.panel.meters()
    }

    /// Whether one of its engines publishes this fact.
    pub fn declares(&self, fact: &str) -> bool {
        self.panel.facts().iter().any(|own| own.name() == fact)
    }

    /// Whether these are the facts that its engines publish, with none missing and none more.
    pub fn declares_exactly(&self, facts: &Facts) -> bool {
        facts.iter().count() == self.panel.facts().len()
            && facts.iter().all(|(name, _)| self.declares(name))
    }

    /// The entries of `engines` in [`Governor::document`].
    pub fn listed(&self) -> &[Listed] {
        &self.listed
    }

    /// The names of the custom engines that the program supplied, in their order. Modules are not
    /// among them, since the policy itself holds those.
    pub fn custom_engines(&self) -> Vec<Name> {
        self.compiled_in.clone()
    }

    /// Whether the policy says that this engine is not to run.
    pub fn disables(&self, engine: &str) -> bool {
        self.listed.iter().any(|listed| !listed.enabled && listed.name == engine)
    }

    /// The name of the engine in the place of a built-in one: its replacement, or else itself.
    pub fn in_place_of<'a>(&'a self, built_in: &'a str) -> &'a str {
        let replaces = |listed: &&Listed| listed.replaces.as_deref() == Some(built_in);
        self.listed.iter().find(replaces).map_or(built_in, |listed| &listed.name)
    }

    /// Its rules and listed names by the actions to which they can matter, and the rest of its
    /// document. [`Builder::load_excerpt`] puts them together again.
    pub fn filing(&self) -> (Filing, Json) {
        let members = self.document.as_object().into_iter().flatten();
        let rest = members.filter(|(key, _)| !["rules", "sanctions"].contains(&key.as_str()));
        let rest = Json::object(rest.map(|(key, value)| (key.as_str(), value.clone())));
        (self.policy.filing(self.semantics), rest)
    }

    /// Every envelope of both channels, with its window as it stands at `now`.
    pub fn envelopes(&self, now: Timestamp) -> Vec<EnvelopeSpec> {
        self.treasury.envelopes(now)
    }

    /// Its compiled rules, in the order in which they win.
    pub fn rules(&self) -> Vec<form::Rule> {
        self.policy.rules()
    }

    /// The entries of its `history`.
    pub fn counters(&self) -> Vec<form::Counter> {
        self.policy.counters()
    }

    /// The share of an envelope at which an alert is raised.
    pub fn alert_share(&self) -> Fixed {
        self.treasury.alert_share()
    }
}

impl core::fmt::Debug for Governor {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        write!(f, "Governor({:?}, {})", self.name, self.digest)
    }
}
