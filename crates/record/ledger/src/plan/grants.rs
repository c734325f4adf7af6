//! Giving grants, and ending them.

use super::Planner;
use crate::command::{GiveGrant, RevokeGrant};
use crate::entry::{Body, GrantRevoked, Granted};
use crate::{Code, Error, Result};
use outlay_core_types::{Amount, BudgetGrant, Channel, Name, Number, Quantity, Request};
use outlay_governor::EnvelopeSpec;

/// Each is recorded with every decision that touches the bucket.
const MAX_LIVE_GRANTS: usize = 256;
const MAX_BUCKET_BYTES: usize = 16 << 10;

impl Planner<'_, '_> {
    pub(super) fn give_grant(&mut self, give: &GiveGrant) -> Result<Option<Body>> {
        let name = &give.grant;
        Request::check_name("grant", name)?;
        Request::check_name("envelope", &give.envelope)?;
        let by = give.by.clone().ok_or_else(|| Error::invalid("say who gives the grant: `by`"))?;
        Request::check_name("by", &by)?;
        let envelope = self.envelope(give.channel.unwrap_or_default(), &give.envelope)?;
        let grant = terms(give, &envelope)?;
        if let Some(known) = self.books.grant(name)? {
            if known.terms == grant && known.by == by {
                return Ok(None);
            }
            let message = format!("the grant {name:?} exists with other terms: use a new name");
            return Err(Error::new(Code::IdConflict, message));
        }
        if let Some(expires) = grant.expires.filter(|_| !grant.is_live(self.now)) {
            return Err(Error::invalid(format!("expires: {expires} has passed already")));
        }
        if self.books.grants_beside(&grant, self.now)?.len() >= MAX_LIVE_GRANTS {
            let message = format!("the bucket has {MAX_LIVE_GRANTS} live grants: revoke some");
            return Err(Error::invalid(message));
        }
        Ok(Some(Body::Grant(Box::new(Granted { by, grant, reason: give.reason.clone() }))))
    }

    pub(super) fn revoke_grant(&mut self, revoke: &RevokeGrant) -> Result<Option<Body>> {
        let RevokeGrant { grant, by, reason, .. } = revoke.clone();
        Request::check_name("grant", &grant)?;
        by.iter().try_for_each(|by| Request::check_name("by", by))?;
        let unknown = || Error::new(Code::UnknownId, format!("there is no grant {grant:?}"));
        let is_revoked = self.books.grant(&grant)?.ok_or_else(unknown)?.revoked;
        Ok((!is_revoked).then_some(Body::RevokeGrant(GrantRevoked { by, grant, reason })))
    }

    fn envelope(&self, channel: Channel, name: &Name) -> Result<EnvelopeSpec> {
        let all = self.governor()?.envelopes(self.now);
        let on_channel = || all.iter().filter(|envelope| envelope.channel == channel);
        if let Some(envelope) = on_channel().find(|envelope| envelope.name == *name) {
            return Ok(envelope.clone());
        }
        let names: Vec<&str> = on_channel().map(|envelope| envelope.name.as_str()).collect();
        let help = match all.iter().find(|envelope| envelope.name == *name) {
            Some(other) => format!("name its channel, which is {}", other.channel),
            None if names.is_empty() => "it has none".into(),
            None => format!("it has {}", names.join(", ")),
        };
        Err(Error::invalid(format!("the policy has no {channel} envelope {name:?}; {help}")))
    }
}

fn terms(give: &GiveGrant, envelope: &EnvelopeSpec) -> Result<BudgetGrant> {
    if give.limit.is_some() == give.extra.is_some() {
        return Err(Error::invalid("a grant has one of `limit` and `extra`"));
    }
    let figure = |field, text: &Option<String>| {
        text.as_deref().map(|text| read_figure(field, text, envelope)).transpose()
    };
    let mut grant = BudgetGrant::default();
    grant.grant = give.grant.clone();
    grant.channel = envelope.channel;
    grant.envelope = envelope.name.clone();
    grant.bucket = read_bucket(give.bucket.as_deref(), envelope)?;
    grant.limit = figure("limit", &give.limit)?;
    grant.extra = figure("extra", &give.extra)?;
    grant.expires = give.expires;
    grant.sealed = envelope.key.reads_arguments();
    grant.unit.clone_from(&envelope.unit);
    Ok(grant)
}

fn read_bucket(text: Option<&str>, envelope: &EnvelopeSpec) -> Result<Name> {
    let EnvelopeSpec { name, key, .. } = envelope;
    if text.is_some_and(|text| text.len() > MAX_BUCKET_BYTES) {
        return Err(Error::invalid(format!("a bucket is at most {MAX_BUCKET_BYTES} bytes long")));
    }
    let bucket = text.or(key.is_empty().then_some("")).and_then(|text| key.bucket(text));
    bucket.ok_or_else(|| match key.is_empty() {
        true => Error::invalid(format!("{name:?} has one limit for everyone: leave `bucket` out")),
        false => Error::invalid(format!("{name:?} is kept per {key}: give that as `bucket`")),
    })
}

fn read_figure(field: &str, text: &str, envelope: &EnvelopeSpec) -> Result<Quantity> {
    if let Quantity::Money(_) = envelope.limit {
        let amount = text.parse::<Amount>().map(Quantity::Money);
        return amount.map_err(|error| Error::invalid(format!("{field}: {error}")));
    }
    let count = text.trim().parse::<Number>().ok().and_then(|number| number.to_u64());
    count.map(Quantity::Count).ok_or_else(|| {
        let (name, things) = (&envelope.name, envelope.unit.as_deref().unwrap_or("actions"));
        Error::invalid(format!("{field}: {name:?} counts {things}, so give a whole number"))
    })
}
