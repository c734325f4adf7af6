//! What a seller asks for, and the action that paying it would be.

use crate::assets::{Asset, Assets, caip2};
use crate::wire;
use outlay_core_types::{Amount, Channel, Json, Request};
use outlay_protocol::Error;

const MAX_OFFERS: usize = 256;
/// How long the official client signs for when an offer states no time.
const DEFAULT_VALID_SECONDS: u64 = 3600;

/// One way to pay, from a 402's `accepts`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Offer {
    pub(crate) terms: Terms,
    pub(crate) asset: Option<Asset>,
    json: Json,
}

/// What decides where money goes, and how much.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Terms {
    pub(crate) version: u64,
    pub(crate) scheme: String,
    pub(crate) network: String,
    pub(crate) token: String,
    pub(crate) pay_to: String,
    pub(crate) units: String,
}

impl Offer {
    /// The offers in a 402 that can be paid, from its `PAYMENT-REQUIRED` header (version 2), or else
    /// its body (version 1). If none can, it gives those that are well formed, so that authorizing
    /// one puts the refusal on the record. The list is never empty.
    pub fn read_all(
        header: Option<&str>,
        body: &[u8],
        assets: &Assets,
    ) -> Result<Vec<Self>, Error> {
        let bad = |why: &str| Error::invalid(format!("the 402 has no x402 offer to pay: {why}"));
        let challenge = header.map_or_else(|| wire::decode_body(body), wire::decode_header);
        let challenge = challenge.map_err(|why| bad(&why))?;
        let version =
            wire::version(&challenge).ok_or_else(|| bad("x402Version must be a number"))?;
        let accepts = challenge.get("accepts").and_then(Json::as_array).unwrap_or_default();
        if accepts.len() > MAX_OFFERS {
            return Err(bad(&format!("it makes more than {MAX_OFFERS} offers")));
        }
        let (mut offers, mut problem) = (Vec::new(), None);
        for (index, json) in accepts.iter().enumerate() {
            match Self::read(version, json, assets) {
                Ok(offer) => offers.push(offer),
                Err(error) => problem = problem.or(Some(format!("accepts[{index}]: {error}"))),
            }
        }
        if offers.iter().any(Self::is_payable) {
            offers.retain(Self::is_payable);
        }
        if offers.is_empty() {
            return Err(bad(problem.as_deref().unwrap_or("`accepts` lists nothing")));
        }
        Ok(offers)
    }

    /// One member of `accepts`.
    pub fn read(version: u64, json: &Json, assets: &Assets) -> Result<Self, Error> {
        let terms = Terms::read(version, json)?;
        if !["exact", "upto"].contains(&terms.scheme.as_str()) {
            let scheme = &terms.scheme;
            return Err(Error::invalid(format!("the scheme is {scheme:?}, not exact or upto")));
        }
        let asset = assets.find(&terms.network, &terms.token).cloned();
        if asset.is_some() && !wire::is_address(&terms.pay_to) {
            return Err(Error::invalid("payTo must be 0x and 40 hex digits"));
        }
        Ok(Self { terms, asset, json: json.clone() })
    }

    /// Whether its token is listed and its amount can be counted. Never sign one that is not.
    pub fn is_payable(&self) -> bool {
        self.amount().is_some()
    }

    /// The most that it can cost, rounded up to six decimals. `None` unless it is payable.
    pub fn amount(&self) -> Option<Amount> {
        self.asset.as_ref()?.amount(&self.terms.units)
    }

    /// The version of x402 that the seller speaks.
    pub fn version(&self) -> u64 {
        self.terms.version
    }

    /// As the seller wrote it, for the signer.
    pub fn json(&self) -> &Json {
        &self.json
    }

    /// `base`, with everything that says what is paid and to whom replaced by this offer's.
    /// `url` is the one that was asked for: the seller's own name for the resource is not used.
    pub fn request(&self, url: &str, base: Request) -> Request {
        let Terms { version, scheme, network, token, pay_to, units } = &self.terms;
        let (asset, amount) = match (&self.asset, self.amount()) {
            (Some(asset), Some(amount)) => (asset.symbol.clone(), amount.to_string()),
            (Some(asset), None) => (asset.symbol.clone(), format!("{units}e-{}", asset.decimals)),
            (None, _) => (format!("unlisted:{network}/{token}"), "0".into()),
        };
        let seconds = self.valid_seconds().into();
        let texts = [("scheme", scheme), ("network", network), ("token", token), ("units", units)];
        let args = texts.into_iter().map(|(key, text)| (key, text.as_str().into()));
        let args = args.chain([("version", (*version).into()), ("valid_seconds", seconds)]);
        let mut request = base.channel(Channel::External).tool("x402").args(Json::object(args));
        (request.amount_atomic, request.targets) = (None, Vec::new());
        request.amount(amount).asset(&asset).counterparty(pay_to).resource(&without_secrets(url))
    }

    /// For how long a signature for it may be good.
    pub(crate) fn valid_seconds(&self) -> u64 {
        let stated = self.json.get("maxTimeoutSeconds").and_then(Json::as_number);
        let stated = stated.and_then(|seconds| seconds.to_u64()).filter(|seconds| *seconds > 0);
        stated.unwrap_or(DEFAULT_VALID_SECONDS)
    }
}

impl Terms {
    pub(crate) fn read(version: u64, json: &Json) -> Result<Self, Error> {
        let (amount, other) = match version {
            1 => ("maxAmountRequired", "amount"),
            2 => ("amount", "maxAmountRequired"),
            _ => return Err(Error::invalid(format!("x402Version is {version}, not 1 or 2"))),
        };
        let units = wire::units(json, amount)?;
        if json.get(other).is_some_and(|second| second.as_str() != Some(units)) {
            return Err(Error::invalid("amount and maxAmountRequired differ"));
        }
        Ok(Self {
            version,
            scheme: wire::text(json, "scheme")?.into(),
            network: caip2(wire::text(json, "network")?),
            token: address(json, "asset")?,
            pay_to: address(json, "payTo")?,
            units: units.into(),
        })
    }
}

/// Letter case is only a checksum in an EVM address.
pub(crate) fn address(json: &Json, path: &str) -> Result<String, Error> {
    let text = wire::text(json, path)?;
    Ok(if wire::is_address(text) { text.to_ascii_lowercase() } else { text.into() })
}

/// A query or a user name often holds a key, and the journal is kept for ever.
fn without_secrets(url: &str) -> String {
    let url = url.split(['?', '#']).next().unwrap_or_default();
    let Some((scheme, rest)) = url.split_once("://") else { return url.into() };
    let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
    format!("{scheme}://{}/{path}", authority.rsplit('@').next().unwrap_or_default())
}
