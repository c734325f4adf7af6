//! One attempt to sign in, from the click to the provider's answer.
//!
//! The browser keeps a secret and the time in a cookie, and the state, the nonce and the PKCE
//! verifier are digests of both. So an answer is good only in the browser that asked, any server
//! can take it, and a caller who has not signed in makes a server store nothing.

use axum::http::{HeaderMap, header};
use openidconnect::{CsrfToken, Nonce, PkceCodeVerifier};
use outlay::Error;
use outlay::ledger::SideTable;
use outlay::types::{Digest, Domain, Duration, Timestamp};

const DOMAIN: Domain = Domain::new("outlay/sign-in/v1");
const LIFETIME: Duration = Duration::from_seconds(600);
const USED_ROWS: &str = "sign-in/";
const VERSION: u32 = 1;
/// A used attempt is remembered far beyond its life, since servers' clocks may differ.
const REMEMBERED: Duration = Duration::from_seconds(86_400);
const FORGOTTEN_AT_A_TIME: usize = 64;

#[derive(Clone, Copy)]
pub(super) struct Attempt {
    secret: Digest,
    expires: Timestamp,
    /// Whether the browser reaches the server over HTTPS.
    is_secure: bool,
}

impl Attempt {
    pub(super) fn begin(now: Timestamp, is_secure: bool) -> Result<Self, Error> {
        let mut random = [0; 32];
        getrandom::fill(&mut random).map_err(Error::unavailable)?;
        Ok(Self { secret: Digest::from_bytes(random), expires: now.plus(LIFETIME), is_secure })
    }

    /// The attempt with this state, if this browser began it.
    pub(super) fn find(headers: &HeaderMap, state: &str, is_secure: bool) -> Option<Self> {
        let lines = headers.get_all(header::COOKIE).iter();
        let lines: Vec<_> = lines.map(|line| String::from_utf8_lossy(line.as_bytes())).collect();
        lines.iter().flat_map(|line| line.split(';')).find_map(|cookie| {
            let (name, value) = cookie.trim().split_once('=')?;
            let (secret, expires) = value.split_once('_')?;
            let found =
                Self { secret: secret.parse().ok()?, expires: expires.parse().ok()?, is_secure };
            (name == found.cookie_name() && found.state().secret() == state).then_some(found)
        })
    }

    pub(super) fn has_expired(&self, now: Timestamp) -> bool {
        self.expires <= now
    }

    pub(super) fn state(&self) -> CsrfToken {
        CsrfToken::new(self.derive("state"))
    }

    pub(super) fn nonce(&self) -> Nonce {
        Nonce::new(self.derive("nonce"))
    }

    pub(super) fn verifier(&self) -> PkceCodeVerifier {
        PkceCodeVerifier::new(self.derive("verifier"))
    }

    /// The `Set-Cookie` header that makes the browser keep it.
    pub(super) fn cookie(&self) -> String {
        self.set_cookie(&format!("{}_{}", self.secret, self.expires), LIFETIME.seconds())
    }

    /// The `Set-Cookie` header that makes the browser forget it.
    pub(super) fn cookie_removal(&self) -> String {
        self.set_cookie("", 0)
    }

    /// Notes that it has given a session. Gives `false` if it had given one before.
    pub(super) fn use_up(&self, side: &mut SideTable<'_>, now: Timestamp) -> Result<bool, Error> {
        let key = format!("{USED_ROWS}{}/{}", self.expires.plus(REMEMBERED), self.derive("state"));
        if side.get(&key)?.is_some() {
            return Ok(false);
        }
        let present = format!("{USED_ROWS}{now}");
        for (old, _) in side.scan(USED_ROWS, None, FORGOTTEN_AT_A_TIME)? {
            if old < present {
                side.delete(&old)?;
            }
        }
        side.put(&key, &crate::stored::encode(VERSION, &())?).map(|()| true)
    }

    fn derive(&self, purpose: &str) -> String {
        let text = format!("{purpose} {} {}", self.secret, self.expires);
        Digest::of(DOMAIN, &[text.as_bytes()]).to_string()
    }

    /// Each attempt has a cookie of its own, so that two tabs can sign in at once. The prefix keeps
    /// a neighbouring host from planting one.
    fn cookie_name(&self) -> String {
        let prefix = if self.is_secure { "__Host-" } else { "" };
        format!("{prefix}outlay-sign-in-{:.12}", self.derive("state"))
    }

    fn set_cookie(&self, value: &str, seconds: i64) -> String {
        let (name, secure) = (self.cookie_name(), if self.is_secure { "; Secure" } else { "" });
        format!("{name}={value}; Max-Age={seconds}; Path=/; HttpOnly; SameSite=Lax{secure}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sent_back(cookie: &str) -> HeaderMap {
        let pair = cookie.split(';').next().unwrap();
        let line = axum::http::HeaderValue::from_bytes(format!("a=é; {pair}").as_bytes());
        HeaderMap::from_iter([(header::COOKIE, line.unwrap())])
    }

    #[test]
    fn an_attempt_lasts_ten_minutes_and_its_cookie_cannot_prolong_it() {
        let attempt = Attempt::begin(Timestamp::EPOCH, true).unwrap();
        let (cookie, state) = (attempt.cookie(), attempt.state().into_secret());
        assert!(cookie.starts_with("__Host-") && cookie.ends_with("; Secure"));
        let found = Attempt::find(&sent_back(&cookie), &state, true).unwrap();
        let after = |seconds| Timestamp::EPOCH.plus(Duration::from_seconds(seconds));
        assert!(!found.has_expired(after(599)) && found.has_expired(after(600)));
        for changed in [cookie.replace("_1970", "_2970"), cookie.replace("__Host-", "")] {
            assert!(Attempt::find(&sent_back(&changed), &state, true).is_none());
        }
    }
}
