//! Deciding an action, and taking it for execution.

use super::{Planner, alerts};
use crate::State;
use crate::command::{Advised, Import};
use crate::entry::{About, Authorized, Body, Imported};
use crate::state::Tracked;
use crate::{Code, Error, Result};
use outlay_core_types::{Action, Finding, Name, Request, Verdict, control};

impl Planner<'_, '_> {
    pub(super) fn authorize(
        &mut self,
        request: &Request,
        advised: Option<&Advised>,
    ) -> Result<Option<Body>> {
        let Some(request) = self.admit(request)? else { return Ok(None) };
        let action = self.action(&request)?;
        let standing = self.books.standing(&action)?;
        let ruling =
            self.decide(&action, standing, advised.map(|advised| advised.advice.clone()))?;
        let alerts = match ruling.decision.verdict {
            Verdict::Approve => alerts::on_hold(&*self.governor()?, &action, &ruling.decision),
            _ => Vec::new(),
        };
        let advice = advised.and_then(|advised| advised.words.clone());
        Ok(Some(Body::Authorize(Box::new(Authorized { advice, alerts, request, ruling }))))
    }

    pub(super) fn import(&mut self, import: &Import) -> Result<Option<Body>> {
        let Some(request) = self.admit(&import.request)? else { return Ok(None) };
        let action = self.action(&request)?;
        if let Some(error) = action.bad_amount {
            return Err(Error::invalid(error));
        }
        if request.asset.is_none() {
            return Err(Error::invalid("an imported action must name its asset"));
        }
        let lineage = self.books.lineage(&action.agent)?;
        Ok(Some(Body::Import(Box::new(Imported {
            lineage,
            request,
            semantics: action.semantics,
            source: import.source.clone(),
        }))))
    }

    /// Spells a request under the semantics in force.
    pub(crate) fn action(&mut self, request: &Request) -> Result<Action> {
        Ok(Action::under(request, self.books.semantics()?))
    }

    /// The request with its id filled in, or `None` when it repeats an earlier one.
    fn admit(&mut self, request: &Request) -> Result<Option<Request>> {
        request.check()?;
        let id = match &request.id {
            None => self.books.random.action_id(self.now)?,
            Some(id) => match self.books.find_action(id)? {
                None => id.clone(),
                Some(earlier) if is_repeat(request, &earlier) => return Ok(None),
                Some(_) => {
                    let message =
                        format!("the id {id:?} belongs to a different request: use a new id");
                    return Err(Error::new(Code::IdConflict, message));
                }
            },
        };
        let mut request = request.clone();
        request.id = Some(id);
        Ok(Some(request))
    }

    pub(super) fn claim(&mut self, id: &Name) -> Result<Option<Body>> {
        let action = self.books.action(id)?;
        if action.state(self.now) != State::Held {
            return Err(self.cannot("claim", &action));
        }
        if action.record.claimed {
            return Err(Error::wrong_state(format!(
                "cannot claim {id:?}: it has been claimed already"
            )));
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

/// Whether both ask for the same thing, however each is spelt.
fn is_repeat(request: &Request, earlier: &Tracked) -> bool {
    let asset = &earlier.latest().decision.asset;
    let settled_spelling = |mut action: Action| {
        action.asset = action.asset.filter(|named| named != asset);
        if action.args.as_object().is_some_and(|args| args.is_empty()) {
            action.args = Default::default();
        }
        action
    };
    let (before, action) = (earlier.request(), Action::under(request, earlier.action().semantics));
    let same_bad_amount =
        (&request.amount, &request.amount_atomic) == (&before.amount, &before.amount_atomic);
    (action.bad_amount.is_none() || same_bad_amount)
        && (&request.purpose, &request.claims, &request.upstream)
            == (&before.purpose, &before.claims, &before.upstream)
        && settled_spelling(action) == settled_spelling(earlier.action().clone())
}
