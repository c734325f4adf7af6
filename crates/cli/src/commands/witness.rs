//! `outlay witness`.

use crate::context::Context;
use crate::exit::{Ended, Exit, Failure};
use crate::output::plain;
use clap::Args;
use outlay::Json;
use outlay::config::read_text;
use outlay_evidence::PublicKey;
use std::net::TcpListener;
use std::path::{Path, PathBuf};

#[derive(Args)]
#[command(after_help = "Example:
  outlay witness --state /var/lib/witness --log \"$(ssh agent-host outlay key)\"

Run it where the journal's owner cannot reach its folder. It needs no state directory.")]
pub(crate) struct Witness {
    /// The folder for its key and for each journal's latest checkpoint
    #[arg(long, value_name = "FOLDER")]
    state: PathBuf,
    /// The public key of a journal to witness, as `outlay key` shows it; repeat it for more
    #[arg(long, value_name = "KEY", required_unless_present = "logs")]
    log: Vec<PublicKey>,
    /// A file of such keys, one on each line
    #[arg(long, value_name = "FILE")]
    logs: Option<PathBuf>,
    /// The address to serve plain HTTP on
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7380")]
    listen: String,
    /// The name for its key, when that is first made
    #[arg(long, default_value = "outlay-witness")]
    name: String,
}

impl Witness {
    pub(crate) fn run(mut self, context: &Context) -> Ended {
        self.log.extend(self.logs.as_deref().map(read_keys).transpose()?.unwrap_or_default());
        if self.log.is_empty() {
            return Err(Failure::invalid("there is no journal to witness: give a key"));
        }
        let witness = outlay_evidence::Witness::open(&self.state, &self.name, self.log)?;
        let failed = |error| Failure::invalid(format!("cannot listen on {}: {error}", self.listen));
        let listener = TcpListener::bind(&self.listen).map_err(failed)?;
        let url = format!("http://{}", listener.local_addr().map_err(failed)?);
        let key = witness.key().to_string();
        let json = || Json::object([("url", url.as_str().into()), ("key", key.as_str().into())]);
        context.say(json, || format!("Witnessing at {url}\nIts key is {}", plain(&key)))?;
        // Every write is atomic, so a signal may end it at any moment.
        witness.serve(listener, std::future::pending()).map_err(failed)?;
        Ok(Exit::DONE)
    }
}

fn read_keys(path: &Path) -> Result<Vec<PublicKey>, Failure> {
    let text = read_text(path)?;
    let lines = (1u32..).zip(text.lines().map(str::trim));
    let keys = lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#')).map(
        |(number, line)| {
            line.parse()
                .map_err(|error| Failure::invalid(format!("{}:{number}: {error}", path.display())))
        },
    );
    keys.collect()
}
