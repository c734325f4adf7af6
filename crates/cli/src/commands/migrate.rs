//! `outlay migrate`: from SQLite to PostgreSQL.

use crate::context::Context;
use crate::exit::{Ended, Exit, Failure};
use crate::output;
use crate::show::counted;
use clap::Args;
use outlay::Json;
use outlay::ledger::Ledger;
use outlay_ledger_sqlite::SqliteStore;

#[derive(Args)]
#[command(after_help = "Example:
  outlay migrate --to postgres://outlay@db.internal/outlay

Every hash stays as it is. The SQLite file is kept, and takes no more entries.")]
pub(crate) struct Migrate {
    /// A database with no ledger in it [default: the `store` of outlay.yaml, or $OUTLAY_STORE]
    #[arg(long, value_name = "URL")]
    to: Option<String>,
}

impl Migrate {
    pub(crate) fn run(self, context: &Context) -> Ended {
        let home = context.home()?;
        let named = home.database_url()?;
        let url = self
            .to
            .or(named.clone())
            .ok_or_else(|| Failure::invalid("say where to: --to postgres://..."))?;
        let bar = super::journal::journal_progress(
            "moving",
            &mut Ledger::new(SqliteStore::open(&home.ledger_path())?),
        );
        let entries = home.migrate(&url, &mut |done| bar.set_position(done))?;
        drop(bar);
        let json = || Json::object([("ok", true.into()), ("entries", entries.into())]);
        context.say(json, || {
            format!("Moved {} to PostgreSQL, with every hash as it was.", counted(entries, "entry"))
        })?;
        if named != Some(url) {
            output::note(
                "Next: put that URL in outlay.yaml as `store`, or in OUTLAY_STORE. Until then nothing is recorded.",
            );
        }
        Ok(Exit::DONE)
    }
}
