//! `outlay bundle`.

use crate::context::Context;
use crate::exit::{Ended, Exit, Failure};
use crate::output::{self, plain, shell_word};
use crate::show::counted;
use clap::Args;
use outlay::Json;
use outlay::config::read_text;
use outlay::types::Keyword;
use outlay_evidence::{BundleOptions, Notary, Withhold};
use std::path::{Path, PathBuf};

#[derive(Args)]
#[command(after_help = "Examples:
  outlay bundle a1 --out a1.json
  outlay bundle a1 --out a1.json --withhold args,purpose

A bundle that withholds anything verifies as degraded, never as a pass.")]
pub(crate) struct Bundle {
    /// The action
    id: String,
    /// The file to write; only an earlier bundle is overwritten [default: standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Leave out: args, purpose, claims, notes, or all
    #[arg(long, alias = "redact", value_name = "WHAT", value_delimiter = ',', value_parser = Withhold::parse)]
    #[arg(num_args = 0..=1, default_missing_value = "all")]
    withhold: Vec<Withhold>,
    /// Follow at most this many steps upstream [default: all]
    #[arg(long, value_name = "STEPS")]
    depth: Option<usize>,
    /// The bundle of an upstream action that another ledger decided; repeat it for more
    #[arg(long, value_name = "FILE")]
    attach: Vec<PathBuf>,
}

impl Bundle {
    pub(crate) fn run(self, context: &Context) -> Ended {
        let mut options = BundleOptions::default();
        (options.withhold, options.depth) = (self.withhold, self.depth);
        options.attach = self.attach.iter().map(|path| read(path)).collect::<Result<_, _>>()?;
        let home = context.home()?;
        let bundle =
            Notary::new(&mut home.connect()?, &home.state_dir()).bundle(&self.id, &options)?;
        let all = || [&bundle].into_iter().chain(bundle.attached().values());
        for (id, _) in all().flat_map(|one| one.upstream()).filter(|(_, link)| link.is_none()) {
            output::note(&format!(
                "warning: the upstream action {id:?} is not attached, which degrades the bundle"
            ));
        }
        let Some(path) = &self.out else {
            output::print(&bundle.to_string())?;
            return Ok(Exit::DONE);
        };
        if path.metadata().is_ok_and(|file| file.is_file() && file.len() > 0) && read(path).is_err()
        {
            return Err(Failure::invalid(format!(
                "{} exists, and is not a bundle",
                path.display()
            )));
        }
        std::fs::write(path, bundle.to_string()).map_err(|error| Failure::io(path, &error))?;

        let (out, upstream) = (path.display().to_string(), bundle.attached().len() as u64);
        let entries = bundle.entries().len() as u64;
        let json = || {
            Json::object([
                ("id", bundle.id().into()),
                ("out", out.as_str().into()),
                ("digest", bundle.digest().to_string().into()),
                ("signer", bundle.signer().map(ToString::to_string).into()),
                ("entries", entries.into()),
                ("upstream", upstream.into()),
            ])
        };
        context.say(json, || {
            let (entries, upstream) =
                (counted(entries, "entry"), counted(upstream, "upstream action"));
            format!(
                "Wrote {} with {entries} and {upstream}.\nCheck it anywhere: outlay verify {}",
                plain(&out),
                shell_word(&out)
            )
        })?;
        Ok(Exit::DONE)
    }
}

fn read(path: &Path) -> Result<outlay_evidence::Bundle, Failure> {
    read_text(path)?
        .parse()
        .map_err(|error| Failure::invalid(format!("{}: {error}", path.display())))
}
