//! The flags of a listing.

use clap::Args;
use outlay::ledger::command;

#[derive(Args)]
pub(crate) struct Page {
    /// List at most this many [default: 1000]
    #[arg(long, value_name = "COUNT")]
    limit: Option<usize>,
    /// Go on from the `next` of the page before
    #[arg(long, value_name = "NEXT")]
    after: Option<String>,
}

impl From<Page> for command::Page {
    fn from(flags: Page) -> Self {
        let mut page = Self::default();
        (page.limit, page.after) = (flags.limit, flags.after);
        page
    }
}
