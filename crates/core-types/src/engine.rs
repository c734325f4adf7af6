//! The contract between the governor and an engine.

use crate::{
    Action, Advice, Channel, Conclusion, FactSpec, Facts, Findings, Measures, Meter, Name, Needs,
    Setting, SettingError, Standing, Tally, Timestamp, Verdict,
};
use alloc::boxed::Box;

/// One control. It is a pure function of what it is given, and it can only tighten.
///
/// The governor calls `needs`, loads those tallies, calls every engine's `measure`, then every
/// `judge`, then every `conclude`. An engine is given only the tallies that it asked for.
///
/// ```
/// use outlay_core_types::*;
///
/// struct NoWeekendRuns;
///
/// impl Engine for NoWeekendRuns {
///     fn name(&self) -> &'static str {
///         "weekend"
///     }
///
///     fn judge(&self, case: &Case<'_>, _: &[Tally], _: &Facts, out: &mut Findings) {
///         if case.action.run.as_deref() == Some("weekend") {
///             out.add(Finding::new(Verdict::Review, "weekend-run", "nobody is watching"));
///         }
///     }
/// }
///
/// let (action, standing) = (Request::new().run("weekend").into(), Standing::default());
/// let case = Case::new(&action, &standing, Timestamp::EPOCH);
/// assert_eq!(run_alone(&NoWeekendRuns, &case, |_| Tally::default()).verdict(), Some(Verdict::Review));
/// ```
pub trait Engine: Send + Sync {
    /// The control to which its findings are attributed, and its name in a policy's `engines`.
    fn name(&self) -> &'static str;

    /// The version of its logic. Raise it whenever some action could get other needs, facts or
    /// findings than before: the journal records it, and derives each decision again only with the
    /// version that made it. An engine that states none has version 0.
    fn version(&self) -> u32 {
        0
    }

    /// Reads the `settings` that a policy gives it, which are null when it gives none. The engine
    /// that it returns decides under that policy; with `None`, this one does.
    fn configure(&self, settings: &Setting<'_>) -> Result<Configured, SettingError> {
        settings.only_keys(&[]).map(|()| None)
    }

    /// The facts that it publishes. Rules may name them.
    fn facts(&self) -> &[FactSpec] {
        &[]
    }

    /// The counters that the ledger must keep for it.
    fn meters(&self) -> &[Meter] {
        &[]
    }

    /// Asks for the tallies that this action touches.
    fn needs(&self, _case: &Case<'_>, _needs: &mut Needs) {}

    /// Publishes facts. A tally that is missing is unknown, never zero.
    fn measure(&self, _case: &Case<'_>, _tallies: &[Tally], _out: &mut Measures<'_>) {}

    /// Examines the action, and adds a finding for each objection. Every engine has published its
    /// facts by now, so `facts` is complete.
    fn judge(&self, _case: &Case<'_>, _tallies: &[Tally], _facts: &Facts, _out: &mut Findings) {}

    /// Acts on the verdict that the engines reached, as few need to. All are shown the same one.
    fn conclude(&self, _case: &Case<'_>, _verdict: Verdict, _out: &mut Conclusion<'_>) {}

    /// The asset of an action on this channel that names none. Only the engine in the
    /// [`Role::Budgets`](crate::Role::Budgets) is asked.
    fn default_asset(&self, _channel: Channel) -> Option<&Name> {
        None
    }

    /// A new engine that takes one action through `measure`, `judge` and `conclude` in this one's
    /// place, and is then dropped. It is for an interpreter, whose state must not outlive a decision.
    fn for_one_decision(&self) -> Option<Box<dyn Engine>> {
        None
    }
}

/// What [`Engine::configure`] gives: an engine with those settings, or `None` to stay as it is.
pub type Configured = Option<Box<dyn Engine>>;

/// The action, and what is known about it apart from tallies.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Case<'a> {
    /// The request, with one spelling for each thing.
    pub action: &'a Action,
    /// The records of its agent.
    pub standing: &'a Standing,
    /// The time of the decision, which is an engine's only clock.
    pub now: Timestamp,
    /// The action's asset, or the channel's first.
    pub asset: &'a str,
    /// What the advisor answered, if it was asked.
    pub advice: Option<&'a Advice>,
}

impl<'a> Case<'a> {
    /// A case with no advice. An action that names no asset is in the one that a policy without
    /// `assets` gives it: USDC on the external channel, and USD on the internal.
    #[inline]
    pub fn new(action: &'a Action, standing: &'a Standing, now: Timestamp) -> Self {
        let asset = action.asset.as_deref().unwrap_or(usual_asset(action.channel));
        Self { action, standing, now, asset, advice: None }
    }
}

pub(crate) fn usual_asset(channel: Channel) -> &'static str {
    match channel {
        Channel::External => "USDC",
        Channel::Internal => "USD",
    }
}
