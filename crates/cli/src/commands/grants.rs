//! Giving grants, and ending them.

use super::agents::when;
use clap::Args;
use outlay::ledger::command::{GiveGrant, RevokeGrant};
use outlay::types::{Name, Timestamp};
use outlay::{Channel, Command};

#[derive(Args)]
#[command(after_help = "Examples:
  outlay grant ana-100 --envelope daily --bucket ana --limit 100 --by finance --reason 'runs the migration'
  outlay grant launch --envelope daily --bucket ben --extra 50 --expires 3d --by finance")]
pub(crate) struct Give {
    /// A name for the grant; sending the same one again changes nothing
    grant: String,
    /// The envelope whose limit it changes
    #[arg(long, value_name = "NAME")]
    envelope: String,
    /// The envelope's channel [default: external]
    #[arg(long)]
    channel: Option<Channel>,
    /// Whom or what it is for, as `status` shows it; leave it out if the envelope has no `per`
    #[arg(long)]
    bucket: Option<String>,
    /// The limit in the place of the envelope's
    #[arg(
        long,
        required_unless_present = "extra",
        conflicts_with = "extra",
        allow_hyphen_values = true
    )]
    limit: Option<String>,
    /// What it adds to the limit, in every window
    #[arg(long, allow_hyphen_values = true)]
    extra: Option<String>,
    /// A time, or a length of time from now [default: until it is revoked]
    #[arg(long, value_name = "WHEN", value_parser = when)]
    expires: Option<Timestamp>,
    #[command(flatten)]
    signed: Signed,
}

#[derive(Args)]
pub(crate) struct Revoke {
    /// The grant's name
    grant: String,
    #[command(flatten)]
    signed: Signed,
}

#[derive(Args)]
struct Signed {
    /// Who does this; with --server, the token says
    #[arg(long, value_name = "NAME")]
    by: Option<String>,
    /// Why, for the record
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    reason: Option<String>,
}

impl From<Give> for Command {
    fn from(flags: Give) -> Self {
        let mut give = GiveGrant::default();
        give.grant = flags.grant.into();
        give.envelope = flags.envelope.into();
        give.channel = flags.channel;
        give.bucket = flags.bucket.map(Name::from);
        give.limit = flags.limit;
        give.extra = flags.extra;
        give.expires = flags.expires;
        give.by = flags.signed.by.map(Name::from);
        give.reason = flags.signed.reason;
        Self::Grant(give)
    }
}

impl From<Revoke> for Command {
    fn from(flags: Revoke) -> Self {
        let mut revoke = RevokeGrant::default();
        revoke.grant = flags.grant.into();
        revoke.by = flags.signed.by.map(Name::from);
        revoke.reason = flags.signed.reason;
        Self::RevokeGrant(revoke)
    }
}
