//! Deciding an action, and taking it for execution.

use super::Planner;
use crate::State;
use crate::arguments::{give_back, lend};
use crate::command::Advised;
use crate::entry::{About, Authorized, Body, Imported};
use crate::state::{Step, Tracked};
use crate::{Code, Error, Result};
use outlay_core_types::{
    Action, Agent, Finding, Json, Labels, Name, Request, check_labels, control,
};

impl Planner<'_, '_> {
    pub(super) fn authorize(
        &mut self,
        mut request: Request,
        advised: Option<&Advised>,
    ) -> Result<Option<Body>> {
        let Some(action) = self.admit(&mut request)? else { return Ok(None) };
        let standing = self.books.standing(&action, self.now)?;
        let ruling =
            self.decide(&action, standing, advised.map(|advised| advised.advice.clone()))?;
        let alerts = self.decision_alerts(&request, &action, &ruling, ruling.decision.verdict)?;
        let advice = advised.and_then(|advised| advised.words.clone());
        give_back(&mut request, action.args);
        Ok(Some(Body::Authorize(Box::new(Authorized { advice, alerts, request, ruling }))))
    }

    pub(super) fn import(&mut self, mut request: Request, source: &Name) -> Result<Option<Body>> {
        let Some(action) = self.admit(&mut request)? else { return Ok(None) };
        if let Some(error) = action.bad_amount {
            return Err(Error::invalid(error));
        }
        if request.asset.is_none() {
            return Err(Error::invalid("an imported action must name its asset"));
        }
        let lineage = self.books.lineage(&action.agent)?;
        give_back(&mut request, action.args);
        Ok(Some(Body::Import(Box::new(Imported {
            lineage,
            request,
            semantics: action.semantics,
            source: source.clone(),
        }))))
    }

    /// Spells a request under the semantics in force.
    pub(crate) fn action(&mut self, request: &Request) -> Result<Action> {
        Ok(Action::under(request, self.books.semantics()?))
    }

    /// Fills in the request's id and fixed labels, and gives its action, which has its arguments on
    /// loan. It is `None` when the request repeats an earlier one.
    fn admit(&mut self, request: &mut Request) -> Result<Option<Action>> {
        request.check()?;
        let id = match request.id.clone() {
            None => self.books.random.action_id(self.now)?,
            Some(id) => match self.books.find_action(&id)? {
                None => id,
                Some(earlier) if is_repeat(request, &earlier) => return Ok(None),
                Some(_) => {
                    let message =
                        format!("the id {id:?} belongs to a different request: use a new id");
                    return Err(Error::new(Code::IdConflict, message));
                }
            },
        };
        request.id = Some(id);
        self.add_fixed_labels(request)?;
        Ok(Some(lend(request, self.books.semantics()?)))
    }

    /// Adds the labels that are fixed on the agent or its ancestors. One that the request
    /// contradicts stays as it was sent, for the identity engine to refuse.
    pub(crate) fn add_fixed_labels(&mut self, request: &mut Request) -> Result<()> {
        let lineage =
            self.books.lineage(request.agent.as_deref().unwrap_or(Action::DEFAULT_AGENT))?;
        add_labels_of(&lineage, &mut request.labels);
        Ok(check_labels(&request.labels)?)
    }

    pub(super) fn claim(&mut self, id: &Name) -> Result<Option<Body>> {
        let action = self.books.action(id)?;
        if !action.can(Step::Claim, self.now) {
            return Err(match action.state(self.now) {
                State::Held => {
                    Error::wrong_state(format!("cannot claim {id:?}: it has been claimed already"))
                }
                _ => self.cannot("claim", &action),
            });
        }
        if self.books.is_paced_claim(&action)? {
            self.check_rate(&action)?;
        }
        match self.objection(&action)? {
            Some(why) => Err(Error::wrong_state(format!("cannot claim {id:?}: {why}"))),
            None => Ok(Some(Body::Claim(About { id: id.clone() }))),
        }
    }

    /// Why a held action may not run after all: a freeze, sanctions, its identity or its intent.
    pub(crate) fn objection(&mut self, action: &Tracked) -> Result<Option<String>> {
        let stops = |finding: &&Finding| {
            let lifted =
                action.shown().decision.findings.iter().any(|shown| shown.is_same_as(finding));
            [control::SANCTIONS, control::FREEZE, control::IDENTITY]
                .contains(&finding.control.as_str())
                && finding.verdict.is_some()
                && !lifted
        };
        if let Some(finding) = self.decide_again(action)?.decision.findings.iter().find(stops) {
            return Ok(Some(finding.detail.to_string()));
        }
        for name in &action.latest().decision.intents {
            let Some(declared) = self.books.declaration(name)? else { continue };
            if declared.intent.revoked
                || declared.intent.expires.is_some_and(|expires| expires <= self.now)
            {
                return Ok(Some(format!("its intent {name:?} has been revoked or has expired")));
            }
        }
        Ok(None)
    }
}

fn add_labels_of(lineage: &[Agent], labels: &mut Labels) {
    for (name, value) in lineage.iter().flat_map(|agent| &agent.labels) {
        labels.entry(name.clone()).or_insert_with(|| value.clone());
    }
}

/// Whether both ask for the same thing, however each is spelt.
fn is_repeat(request: &mut Request, earlier: &Tracked) -> bool {
    let (asset, first) = (&earlier.latest().decision.asset, earlier.action());
    let spelling = |request: &Request| {
        let mut action = Action::under(request, first.semantics);
        add_labels_of(earlier.first_lineage(), &mut action.labels);
        action.asset = action.asset.filter(|named| named != asset);
        action
    };
    let arguments = request.args.take().unwrap_or_default();
    let is_empty = |args: &Json| args.as_object().is_none_or(|members| members.is_empty());
    let (before, action) = (earlier.bare_request(), spelling(request));
    let same_bad_amount =
        (&request.amount, &request.amount_atomic) == (&before.amount, &before.amount_atomic);
    let same_sealed = (&request.purpose, &request.claims) == (&before.purpose, &before.claims)
        && (arguments == first.args || is_empty(&arguments) && is_empty(&first.args));
    // What was erased cannot be compared. Such an action has ended, so its repeat never proceeds.
    (action.bad_amount.is_none() || same_bad_amount)
        && (same_sealed || earlier.erased.is_some())
        && request.upstream == before.upstream
        && request.provisional == before.provisional
        && action == spelling(before)
}
