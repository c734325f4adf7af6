//! Composes the engines into one pure decision: gate, measure, judge, fold, attribute.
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

mod decide;
mod fold;
mod load;
mod ruling;

#[doc(hidden)]
pub use fold::fold_with;
pub use fold::{DISPOSITIVE, fold};
pub use outlay_treasury::EnvelopeSpec;
pub use ruling::Ruling;

use alloc::{sync::Arc, vec::Vec};
use outlay_core_types::{Digest, Engine, Facts, Fixed, Json, Meter, Name, Semantics, Timestamp};

/// The number of [`Semantics::CURRENT`]. Each entry records the one that it was decided under.
pub const SEMANTICS: u32 = Semantics::CURRENT.number();

/// A loaded policy with its engines.
pub struct Governor {
    name: Name,
    digest: Digest,
    document: Json,
    semantics: Semantics,
    meters: Vec<Meter>,
    /// Every declared fact, not yet run.
    blank_facts: Facts,
    identity: Seat<outlay_identity::Identity>,
    intent: Seat<outlay_intent::Intents>,
    treasury: Seat<outlay_treasury::Treasury>,
    trust: Seat<outlay_trust::Trust>,
    risk: Seat<outlay_risk::Risk>,
    roi: Seat<outlay_roi::Roi>,
    policy: Seat<outlay_policy::Policy>,
    custom: Vec<Seat<Arc<dyn Engine>>>,
    eiap: Seat<outlay_eiap::Eiap>,
    escalation: Seat<outlay_escalation::Escalation>,
}

/// An engine, and the position of its first fact.
struct Seat<E> {
    engine: E,
    first_fact: usize,
}

impl Governor {
    /// The policy's name.
    pub fn name(&self) -> &Name {
        &self.name
    }

    /// Covers the policy's meaning and its lists, not its layout.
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

    /// The counters that the engines need kept, each once, in order of id.
    pub fn meters(&self) -> &[Meter] {
        &self.meters
    }

    /// The names of the custom engines, in their order.
    pub fn custom_engines(&self) -> Vec<Name> {
        self.custom.iter().map(|seat| seat.engine.name().into()).collect()
    }

    /// Every envelope of both channels, with its window as it stands at `now`.
    pub fn envelopes(&self, now: Timestamp) -> Vec<EnvelopeSpec> {
        self.treasury.engine.envelopes(now)
    }

    /// The share of an envelope at which an alert is raised.
    pub fn alert_share(&self) -> Fixed {
        self.treasury.engine.alert_share()
    }
}

impl core::fmt::Debug for Governor {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        write!(f, "Governor({:?}, {})", self.name, self.digest)
    }
}
