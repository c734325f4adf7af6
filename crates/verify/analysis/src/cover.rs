//! The cheapest way to put every approved action under some limit. Its cost is the bound.
//!
//! Take the dearest action that is left. Some bucket of some limit must count it, so try each, and
//! go on with the actions that the bucket does not count.

use crate::diagram::{Point, Set};
use crate::limit::{Limit, Share, Span};
use crate::model::Model;
use std::collections::HashMap;
use std::rc::Rc;

/// A list of shares that later searches may have in common.
pub(crate) struct Cover<'a> {
    pub(crate) total: u128,
    first: Option<(Share<'a>, Rc<Self>)>,
}

impl<'a> Cover<'a> {
    pub(crate) fn shares(&self) -> impl Iterator<Item = &Share<'a>> {
        let links = std::iter::successors(self.first.as_ref(), |(_, rest)| rest.first.as_ref());
        links.map(|(share, _)| share)
    }
}

pub(crate) enum Found<'a> {
    Cover(Rc<Cover<'a>>),
    /// An action that no limit counts.
    Gap(Point),
    Undecided,
}

/// Bounds the stack. Only a policy with a bucket for each of more names than this goes deeper.
const MAX_SHARES: usize = 10_000;

pub(crate) fn cheapest<'a>(
    model: Model<'_>,
    span: Span<'_, '_>,
    limits: &[Limit<'a>],
    actions: Set,
) -> Found<'a> {
    let mut search = Search { model, span, limits, known: HashMap::new(), gap: None };
    match (search.below(actions, u128::MAX, 0), search.gap) {
        (Some(cover), _) => Found::Cover(cover),
        (None, Some(gap)) => Found::Gap(gap),
        (None, None) => Found::Undecided,
    }
}

struct Search<'a, 's, 'l> {
    model: Model<'s>,
    span: Span<'s, 'l>,
    limits: &'s [Limit<'a>],
    /// The cheapest cover of a set, or a cost that none is below.
    known: HashMap<Set, Result<Rc<Cover<'a>>, u128>>,
    gap: Option<Point>,
}

impl<'a> Search<'a, '_, '_> {
    fn below(&mut self, actions: Set, mut cost: u128, depth: usize) -> Option<Rc<Cover<'a>>> {
        let model = self.model;
        if model.is_spent() || self.gap.is_some() || depth > MAX_SHARES {
            return None;
        } else if actions == Set::NONE {
            return Some(Rc::new(Cover { total: 0, first: None }));
        }
        match self.known.get(&actions) {
            Some(Ok(cover)) => return (cover.total < cost).then(|| cover.clone()),
            Some(Err(least)) if cost <= *least => return None,
            _ => {}
        }
        let (_, dearest) = model.extent(actions, model.amount())?;
        let point = model.sample(model.and(actions, model.is(model.amount(), dearest)))?;
        let shares = self.limits.iter().flat_map(|it| it.shares(model, self.span, actions, &point));
        let mut shares = Vec::from_iter(shares);
        shares.iter_mut().for_each(|share| share.tighten(model, self.span, self.limits));
        if model.is_spent() {
            return None;
        } else if shares.is_empty() {
            self.gap = Some(point);
        }
        // A share that is a whole cover comes first, so that a search that is cut short has one.
        shares.sort_by_key(|share| (share.actions != actions, share.total));
        let mut best = None;
        for share in shares {
            let Some(left @ 1..) = cost.checked_sub(share.total) else { continue };
            if let Some(rest) = self.below(model.without(actions, share.actions), left, depth + 1) {
                cost = share.total + rest.total;
                best = Some(Rc::new(Cover { total: cost, first: Some((share, rest)) }));
            }
        }
        self.known.insert(actions, best.clone().ok_or(cost));
        best
    }
}
