//! After the signature: is it what was authorized, and what does the seller's answer prove?

use crate::offer::{Offer, Terms, address};
use crate::{assets::caip2, wire};
use outlay_core_types::Json;
use outlay_protocol::{Error, effects::Observation};

/// The contracts through which Permit2 pays `witness.to` and nobody else.
const EXACT_PROXY: &str = "0x402085c248eea27d92e8b30b2c58ed07f9e20001";
const UPTO_PROXY: &str = "0x4020a4f3b7b90cca423b9fabcc0ce57c6c240002";

/// How far ahead of ours a remote signer's clock may be.
const CLOCK_SLACK_SECONDS: u64 = 30;

/// Signatures that grant an allowance beside the payment.
const ALLOWANCES: [&str; 2] = [
    "extensions.eip2612GasSponsoring.info.signature",
    "extensions.erc20ApprovalGasSponsoring.info.signedTransaction",
];

/// What identifies a signed payment on its chain, to learn later whether it was taken.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Signed {
    /// The address that pays.
    pub payer: String,
    /// The nonce that makes the payment unique.
    pub nonce: String,
    /// The Unix time after which it can no longer be taken.
    pub expires: String,
}

/// Whether a seller is believed when its receipt says that an `upto` payment cost less.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Receipts {
    /// The whole ceiling counts, marked as an estimate.
    #[default]
    Doubted,
    /// The amount in the seller's receipt counts.
    Trusted,
}

impl Offer {
    /// Checks that a payment payload states this offer's payment and no other.
    pub fn check(&self, payload: &Json) -> Result<Signed, Error> {
        self.compare(payload).and_then(|signed| self.check_expiry(signed)).map_err(|error| {
            Error::invalid(format!("what was signed is not what was authorized: {error}"))
        })
    }

    /// What the paid request's HTTP status and its receipt header say of the payment.
    pub fn observation(
        &self,
        status: u16,
        receipt: Option<&str>,
        receipts: Receipts,
    ) -> Observation {
        let receipt = receipt.and_then(|header| wire::decode_header(header).ok());
        let receipt = receipt.unwrap_or(Json::Null);
        let success = receipt.get("success").and_then(Json::as_bool);
        if status == 402 || !success.unwrap_or((200..300).contains(&status)) {
            return Observation::unknown(format!(
                "the seller has the signature, and answered {status}"
            ));
        }
        let reported = || self.asset.as_ref()?.amount(wire::units(&receipt, "amount").ok()?);
        let known = match (success, self.terms.scheme.as_str(), receipts) {
            (Some(true), "exact", _) => self.amount(),
            (Some(true), _, Receipts::Trusted) => reported().min(self.amount()),
            _ => None,
        };
        match known {
            Some(amount) => Observation::applied().amount(amount),
            None => Observation::applied().estimated(),
        }
    }

    /// The policy has seen how long the offer says that a signature lasts, so it may last no longer.
    fn check_expiry(&self, signed: Signed) -> Result<Signed, Error> {
        let now = u64::try_from(outlay_protocol::now().micros() / 1_000_000).unwrap_or_default();
        let allowed = self.valid_seconds();
        let latest = now.saturating_add(allowed).saturating_add(CLOCK_SLACK_SECONDS);
        match signed.expires.parse::<u64>() {
            Ok(expires) if expires <= latest => Ok(signed),
            _ => Err(Error::invalid(format!(
                "it expires at {:?}, more than {allowed} seconds from now",
                signed.expires
            ))),
        }
    }

    fn compare(&self, payload: &Json) -> Result<Signed, Error> {
        let terms = &self.terms;
        if wire::version(payload) != Some(terms.version) {
            return Err(Error::invalid(format!("x402Version is not {}", terms.version)));
        }
        if terms.version == 1 {
            same("scheme", wire::text(payload, "scheme")?, &terms.scheme)?;
            same("network", &caip2(wire::text(payload, "network")?), &terms.network)?;
        } else if Terms::read(2, payload.get("accepted").unwrap_or(&Json::Null))? != *terms {
            return Err(Error::invalid("it accepts another offer"));
        }
        if ALLOWANCES.iter().any(|path| wire::at(payload, path).is_some()) {
            return Err(Error::invalid("it also grants an allowance"));
        }
        let part = |name| payload.get("payload").and_then(|inner| inner.get(name));
        match (part("authorization"), part("permit2Authorization")) {
            (Some(transfer), None) => {
                same("the recipient", &address(transfer, "to")?, &terms.pay_to)?;
                same("the value", wire::units(transfer, "value")?, &terms.units)?;
                Signed::read(transfer, "validBefore")
            }
            (None, Some(permit)) => {
                let proxy = if terms.scheme == "upto" { UPTO_PROXY } else { EXACT_PROXY };
                same("the spender", &address(permit, "spender")?, proxy)?;
                same("the recipient", &address(permit, "witness.to")?, &terms.pay_to)?;
                same("the token", &address(permit, "permitted.token")?, &terms.token)?;
                same("the value", wire::units(permit, "permitted.amount")?, &terms.units)?;
                Signed::read(permit, "deadline")
            }
            _ => Err(Error::invalid("it must hold one EIP-3009 or one Permit2 authorization")),
        }
    }
}

impl Signed {
    fn read(authorization: &Json, deadline: &str) -> Result<Self, Error> {
        let text = |path| wire::text(authorization, path).map(String::from);
        Ok(Self { payer: text("from")?, nonce: text("nonce")?, expires: text(deadline)? })
    }
}

fn same(what: &str, signed: &str, authorized: &str) -> Result<(), Error> {
    if signed == authorized {
        return Ok(());
    }
    Err(Error::invalid(format!("{what} is {signed:?}, not {authorized:?}")))
}
