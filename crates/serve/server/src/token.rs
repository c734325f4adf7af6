//! Bearer tokens. The ledger's side table keeps their digests, and never the secrets.

use outlay::ledger::{Ledger, SideTable, store::Access};
use outlay::types::{Digest, Domain, Duration, Keyword, KeywordError, Labels, Name, Timestamp};
use outlay::{Code, Error, Request};
use serde::{Deserialize, Serialize};
use std::{fmt, str::FromStr};

const DOMAIN: Domain = Domain::new("outlay/token/v1");
const SECRET_PREFIX: &str = "outlay_";
const ROWS: &str = "token/";
/// Version 2 adds labels and an identity. A token with neither is stored as version 1, which older
/// servers read.
const VERSION: u32 = 2;
/// A person's sessions beyond these are ended, the oldest first.
#[cfg(feature = "sign-in")]
const MAX_SESSIONS: usize = 16;
const ROWS_AT_A_TIME: usize = 64;
const ID_DIGITS: usize = 12;

/// What a token may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Role {
    /// Acts in its own name, on its own actions.
    Agent,
    /// Reads everything, and answers reviews in its own name.
    Reviewer,
    /// Reads everything.
    Auditor,
    /// May send every command.
    Admin,
}

impl Keyword for Role {
    const ALL: &'static [Self] = &[Self::Agent, Self::Reviewer, Self::Auditor, Self::Admin];

    fn as_str(self) -> &'static str {
        match self {
            Self::Agent => "agent",
            Self::Reviewer => "reviewer",
            Self::Auditor => "auditor",
            Self::Admin => "admin",
        }
    }
}

impl FromStr for Role {
    type Err = KeywordError;

    fn from_str(text: &str) -> Result<Self, KeywordError> {
        Self::parse(text)
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// A token that is yet to be made.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct NewToken {
    /// What the token may do.
    pub role: Role,
    /// The agent or the person.
    pub name: Name,
    /// Lets an agent void its holds, and settle for less.
    pub may_release: bool,
    /// Lets an agent record an action that was allowed elsewhere, as a hook does for its host's user.
    pub may_import: bool,
    /// `None` lasts until it is revoked.
    pub lifetime: Option<Duration>,
    /// Added to each of its requests, which may not contradict them.
    pub labels: Labels,
}

impl NewToken {
    /// A token to be made for this holder.
    pub fn new(role: Role, name: &str) -> Self {
        Self {
            role,
            name: Name::new(name),
            may_release: false,
            may_import: false,
            lifetime: None,
            labels: Labels::new(),
        }
    }

    /// Stores the token, and gives its secret, which cannot be had again.
    pub fn create(self, ledger: &mut Ledger) -> Result<(String, Token), Error> {
        let (secret, token) = self.make(None, ledger.now())?;
        ledger.side(Access::Write, |side| token.store(side))?;
        Ok((secret, token))
    }

    /// The same for a person who has signed in. It also deletes the sessions that have ended, so
    /// that they never pile up.
    #[cfg(feature = "sign-in")]
    pub(crate) fn begin_session(
        self,
        side: &mut SideTable<'_>,
        identity: String,
        now: Timestamp,
    ) -> Result<(String, Token), Error> {
        let (secret, token) = self.make(Some(identity), now)?;
        let mut own = 1;
        for earlier in all(side)?.iter().rev().filter(|earlier| earlier.identity().is_some()) {
            let is_good = earlier.check_at(now).is_ok();
            let is_own = is_good && earlier.identity() == token.identity();
            own += usize::from(is_own);
            if !is_good || (is_own && own > MAX_SESSIONS) {
                side.delete(&key(earlier.digest))?;
            }
        }
        token.store(side).map(|()| (secret, token))
    }

    fn make(self, identity: Option<String>, created: Timestamp) -> Result<(String, Token), Error> {
        let Self { role, name, may_release, may_import, lifetime, labels } = self;
        outlay::types::check_labels(&labels)?;
        Request::check_name("name", &name)?;
        if name.trim() != name.as_str() || name.contains(char::is_control) {
            return Err(Error::invalid("a name has no surrounding space or control characters"));
        }
        if (may_release || may_import) && role != Role::Agent {
            return Err(Error::invalid(
                "only an agent's token can be allowed to release, or to import",
            ));
        }
        let mut random = [0; 32];
        getrandom::fill(&mut random).map_err(Error::unavailable)?;
        let secret = format!("{SECRET_PREFIX}{}", Digest::from_bytes(random));
        let expires = lifetime.map(|lifetime| created.plus(lifetime));
        let terms = Terms {
            name,
            role,
            may_release,
            may_import,
            created,
            expires,
            revoked: None,
            labels,
            identity,
        };
        let token = Token { digest: digest_of(&secret)?, terms };
        Ok((secret, token))
    }
}

/// What is known of a token: everything but its secret.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Token {
    #[serde(rename = "id", serialize_with = "write_id")]
    digest: Digest,
    #[serde(flatten)]
    terms: Terms,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Terms {
    name: Name,
    role: Role,
    may_release: bool,
    #[serde(default, skip_serializing_if = "outlay::types::is_default")]
    may_import: bool,
    created: Timestamp,
    expires: Option<Timestamp>,
    revoked: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Labels::is_empty")]
    labels: Labels,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    identity: Option<String>,
}

impl Token {
    /// Every token, the oldest first, revoked and expired ones too.
    pub fn list(ledger: &mut Ledger) -> Result<Vec<Self>, Error> {
        ledger.side(Access::Read, all)
    }

    /// Revokes the token with this id or secret, or else every token with this name. Gives them.
    pub fn revoke(ledger: &mut Ledger, which: &str) -> Result<Vec<Self>, Error> {
        let (now, digest) = (ledger.now(), digest_of(which).ok());
        ledger.side(Access::Write, |side| {
            let is_it = |token: &Self| Some(token.digest) == digest || token.id() == which;
            let (mut tokens, others): (Vec<_>, Vec<_>) = all(side)?.into_iter().partition(is_it);
            if tokens.is_empty() {
                tokens.extend(others.into_iter().filter(|token| token.name() == which));
            }
            if tokens.is_empty() {
                let message = "no token has that id or name; `outlay token list` shows them";
                return Err(Error::new(Code::UnknownId, message));
            }
            for token in &mut tokens {
                token.terms.revoked.get_or_insert(now);
                token.store(side)?;
            }
            Ok(tokens)
        })
    }

    /// Names the token in lists and logs. It gives no access.
    pub fn id(&self) -> String {
        id_of(&self.digest)
    }

    /// The name of the token's holder.
    pub fn name(&self) -> &Name {
        &self.terms.name
    }

    /// What the token may do.
    pub fn role(&self) -> Role {
        self.terms.role
    }

    /// Whether the token may free money that is held.
    pub fn may_release(&self) -> bool {
        self.terms.may_release
    }

    /// Whether it may record actions that were allowed elsewhere.
    pub fn may_import(&self) -> bool {
        self.terms.may_import
    }

    /// When it was made.
    pub fn created(&self) -> Timestamp {
        self.terms.created
    }

    /// When it stops being good.
    pub fn expires(&self) -> Option<Timestamp> {
        self.terms.expires
    }

    /// When it was revoked.
    pub fn revoked(&self) -> Option<Timestamp> {
        self.terms.revoked
    }

    /// The labels that are added to each of its requests.
    pub fn labels(&self) -> &Labels {
        &self.terms.labels
    }

    /// For a session, the issuer and the subject that its holder signed in as, with a space between.
    pub fn identity(&self) -> Option<&str> {
        self.terms.identity.as_deref()
    }

    /// Whether any token fits. It reads no further than the first that does.
    pub(crate) fn any(
        ledger: &mut Ledger,
        mut fits: impl FnMut(&Self) -> bool,
    ) -> Result<bool, Error> {
        ledger.side(Access::Read, |side| {
            let mut after = None;
            loop {
                let rows = side.scan(ROWS, after.as_deref(), ROWS_AT_A_TIME)?;
                let Some((last, _)) = rows.last() else { return Ok(false) };
                after = Some(last.clone());
                for row in rows {
                    if fits(&from_row(row)?) {
                        return Ok(true);
                    }
                }
            }
        })
    }

    /// Fails if it has been revoked, or has expired by `now`.
    pub(crate) fn check_at(&self, now: Timestamp) -> Result<(), Error> {
        match (self.revoked(), self.expires().filter(|&expires| expires <= now)) {
            (Some(_), _) => Err(unauthenticated("this token has been revoked")),
            (_, Some(at)) => Err(unauthenticated(format!("this token expired at {at}"))),
            _ => Ok(()),
        }
    }

    pub(crate) fn digest(&self) -> Digest {
        self.digest
    }

    /// Each token if it is good at this moment, from one read of the store.
    pub(crate) fn check(
        ledger: &mut Ledger,
        digests: &[Digest],
    ) -> Result<Vec<Result<Self, Error>>, Error> {
        let now = ledger.now();
        let good = |digest: Digest, row: Option<Vec<u8>>| {
            let token = Self::decode(digest, &row.ok_or_else(unknown)?)?;
            token.check_at(now).map(|()| token)
        };
        ledger.side(Access::Read, |side| {
            digests.iter().map(|&digest| Ok(good(digest, side.get(&key(digest))?))).collect()
        })
    }

    fn store(&self, side: &mut SideTable<'_>) -> Result<(), Error> {
        let version =
            if self.labels().is_empty() && self.identity().is_none() { 1 } else { VERSION };
        side.put(&key(self.digest), &crate::stored::encode(version, &self.terms)?)
    }

    fn decode(digest: Digest, row: &[u8]) -> Result<Self, Error> {
        Ok(Self { digest, terms: crate::stored::decode("a token", VERSION, row)? })
    }
}

/// A secret has 256 random bits, so a plain hash keeps it, and the time of a look-up tells nothing.
pub(crate) fn digest_of(secret: &str) -> Result<Digest, Error> {
    let random = secret.strip_prefix(SECRET_PREFIX).and_then(|hex| hex.parse::<Digest>().ok());
    Ok(Digest::of(DOMAIN, &[random.ok_or_else(unknown)?.as_bytes()]))
}

pub(crate) fn unauthenticated(why: impl fmt::Display) -> Error {
    Error::new(Code::Unauthenticated, why)
}

pub(crate) fn unknown() -> Error {
    unauthenticated("this is not a token of this ledger; `outlay token create` makes one")
}

fn from_row((key, row): (String, Vec<u8>)) -> Result<Token, Error> {
    let digest = key.trim_start_matches(ROWS).parse();
    Token::decode(digest.map_err(|_| Error::damaged(format!("{key:?} is no token")))?, &row)
}

fn all(side: &mut SideTable<'_>) -> Result<Vec<Token>, Error> {
    let rows = side.scan(ROWS, None, i32::MAX as usize)?;
    let mut tokens = rows.into_iter().map(from_row).collect::<Result<Vec<_>, _>>()?;
    tokens.sort_by_key(Token::created);
    Ok(tokens)
}

fn key(digest: Digest) -> String {
    format!("{ROWS}{digest}")
}

fn id_of(digest: &Digest) -> String {
    format!("{digest:.ID_DIGITS$}")
}

fn write_id<S: serde::Serializer>(digest: &Digest, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&id_of(digest))
}
