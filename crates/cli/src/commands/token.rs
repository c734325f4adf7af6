//! `outlay token`: the server's tokens.

use super::pairs;
use crate::context::Context;
use crate::exit::{Ended, Exit, Failure};
use crate::output::{self, plain};
use crate::show::table::table;
use clap::{Args, Subcommand};
use outlay::types::{Duration, Name, Timestamp};
use outlay::{Json, ledger::Ledger};
use outlay_server::{NewToken, Role, Token};

#[derive(Subcommand)]
pub(crate) enum Tokens {
    /// Make a token, and print it this once
    Create(Create),
    /// List tokens, without their secrets
    List,
    /// Revoke a token, at once and on every server
    Revoke {
        /// Its id, or the token itself; or a name, for every token that has it
        #[arg(value_name = "ID|NAME", required_unless_present = "name")]
        which: Option<String>,
        /// The same, as a flag
        #[arg(long, conflicts_with = "which")]
        name: Option<String>,
    },
}

#[derive(Args)]
#[command(after_help = "\
Examples:
  export OUTLAY_TOKEN=$(outlay token create --role agent --name writer)
  outlay token create --role reviewer --name finance --expires 90d")]
pub(crate) struct Create {
    /// agent, reviewer, auditor or admin
    #[arg(long)]
    role: Role,
    /// The agent that it acts as, or the person that it answers as
    #[arg(long)]
    name: String,
    /// Let an agent void its holds, and settle for less than was held
    #[arg(long)]
    may_release: bool,
    /// Let an agent record what was allowed elsewhere, as a hook does for calls that its user allows
    #[arg(long)]
    may_import: bool,
    /// A label that its requests always have, such as customer=acme; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = pairs::label)]
    label: Vec<(Name, Name)>,
    /// How long it lasts, such as 12h or 90d [default: until it is revoked]
    #[arg(long, value_name = "LENGTH")]
    expires: Option<Duration>,
}

impl Tokens {
    pub(crate) fn run(self, context: &Context) -> Ended {
        let mut ledger = context.home()?.connect()?;
        let tokens = match self {
            Self::Create(create) => return create.run(context, &mut ledger),
            Self::List => Token::list(&mut ledger)?,
            Self::Revoke { which, name } => {
                Token::revoke(&mut ledger, &which.or(name).unwrap_or_default())?
            }
        };
        let json = Json::encode(&tokens).map_err(Failure::invalid)?;
        context.say(|| Json::object([("tokens", json)]), || listing(&tokens, ledger.now()))?;
        Ok(Exit::DONE)
    }
}

impl Create {
    fn run(self, context: &Context, ledger: &mut Ledger) -> Ended {
        let mut new = NewToken::new(self.role, &self.name);
        new.may_import = self.may_import;
        (new.may_release, new.lifetime) = (self.may_release, self.expires);
        new.labels = pairs::once_each("--label", self.label)?;
        let (secret, token) = new.create(ledger)?;
        let mut json = Json::encode(&token).map_err(Failure::invalid)?;
        json.as_object_mut().map(|json| json.insert("token".into(), secret.as_str().into()));
        context.say(|| json, || secret)?;
        if !context.global.json {
            let (role, name, id) = (token.role(), plain(token.name()), token.id());
            output::note(&format!(
                "This is {role} token {id}, for {name}. It cannot be shown again."
            ));
        }
        Ok(Exit::DONE)
    }
}

fn listing(tokens: &[Token], now: Timestamp) -> String {
    if tokens.is_empty() {
        return "There are no tokens. `outlay token create` makes one.".into();
    }
    let time = |time: Timestamp| format!("{:.19}Z", time.to_string());
    let row = |token: &Token| {
        let state = match (token.revoked(), token.expires()) {
            (Some(at), _) => format!("revoked {}", time(at)),
            (None, Some(at)) if at <= now => format!("expired {}", time(at)),
            (None, Some(at)) => format!("active until {}", time(at)),
            (None, None) => "active".into(),
        };
        let role = format!(
            "{}{}{}{}",
            token.role(),
            if token.identity().is_some() { ", signed in" } else { "" },
            if token.may_release() { ", may release" } else { "" },
            if token.may_import() { ", may import" } else { "" }
        );
        [
            token.id(),
            token.name().to_string(),
            role,
            time(token.created()),
            state,
            crate::show::pairs(token.labels()),
        ]
    };
    table(["id", "name", "role", "created", "state", "labels"], tokens.iter().map(row))
}
