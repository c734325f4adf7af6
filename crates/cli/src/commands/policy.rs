//! Checking a policy, and putting one in force.

use crate::context::Context;
use crate::exit::{Ended, Exit, Failure};
use crate::output::{Tone, plain};
use crate::show::counted;
use clap::Args;
use outlay::config::{load_policy, read_settings};
use outlay::{Command, Json};
use std::path::{Path, PathBuf};

/// Names a policy file, as a word or with a flag.
#[derive(Args)]
struct File {
    /// The policy [default: policy.yaml in the state directory]
    file: Option<PathBuf>,
    /// The same, as a flag
    #[arg(long, value_name = "FILE", conflicts_with = "file")]
    policy: Option<PathBuf>,
}

impl File {
    fn path(self, context: &Context) -> Result<PathBuf, Failure> {
        match self.file.or(self.policy) {
            Some(path) => Ok(path),
            None if context.global.init => Ok(context.home()?.policy_path()),
            None => Ok(context.dir()?.join("policy.yaml")),
        }
    }
}

#[derive(Args)]
#[command(after_help = "Examples:\n  outlay check\n  outlay check next-quarter.yaml")]
pub(crate) struct Check {
    #[command(flatten)]
    file: File,
}

impl Check {
    pub(crate) fn run(self, context: &Context) -> Ended {
        let is_whole_directory = self.file.file.is_none() && self.file.policy.is_none();
        let (governor, _) = load_policy(&self.file.path(context)?, &[])?;
        if is_whole_directory {
            check_settings(&context.dir()?)?;
        }
        let (name, digest) = (governor.name(), governor.digest().to_string());
        let count =
            |list: Option<&Json>| list.and_then(Json::as_array).map_or(0, <[_]>::len) as u64;
        let rules = count(governor.document().get("rules"));
        let sanctions = governor.document().get("sanctions");
        let sanctioned = count(sanctions.and_then(|section| section.get("counterparties")));
        let envelopes = governor.envelopes(Default::default()).len() as u64;
        let json = || {
            let members =
                [("valid", true.into()), ("name", name.into()), ("digest", digest.as_str().into())];
            Json::object(members.into_iter().chain([
                ("envelopes", envelopes.into()),
                ("rules", rules.into()),
                ("sanctioned", sanctioned.into()),
            ]))
        };
        context.say(json, || {
            let (envelopes, rules) = (counted(envelopes, "envelope"), counted(rules, "rule"));
            format!(
                "{} The policy {} has {envelopes} and {rules}.\n{} sanctioned\ndigest {digest}",
                Tone::Good.on("Valid."),
                plain(name),
                counted(sanctioned, "name"),
            )
        })?;
        Ok(Exit::DONE)
    }
}

/// Keys and secrets need not be there: they may be set only where the server runs.
fn check_settings(dir: &Path) -> Result<(), Failure> {
    let settings = read_settings(&dir.join("outlay.yaml"))?;
    #[cfg(feature = "server")]
    outlay_gateway::Settings::read(&settings, dir)?;
    outlay_advisor::ModelAdvisor::read(&settings, dir)?;
    let (root, explain) = (settings.root(), |error| settings.explain(&error));
    outlay_hook::Hook::read(&root.section("hook")).map_err(explain)?;
    outlay_mcp::Settings::read(&root.section("mcp")).map_err(explain)?;
    if let Ok(home) = outlay::Home::at(dir) {
        home.database_url()?;
        home.anchors()?;
        #[cfg(feature = "server")]
        check_server(&home)?;
    }
    Ok(())
}

/// The server reads its own section first, and then each webhook with the variables that it names.
#[cfg(feature = "server")]
fn check_server(home: &outlay::Home) -> Result<(), Failure> {
    match outlay_server::Settings::read(home) {
        Err(error) if error.message.ends_with(" is not set") => {
            let unset = plain(&error.message);
            crate::output::note(&format!(
                "warning: {unset}, so the rest of `webhooks` is not checked"
            ));
            Ok(())
        }
        read => Ok(read.map(drop)?),
    }
}

#[derive(Args)]
#[command(
    after_help = "A changed policy.yaml is applied by itself at the next command, except on PostgreSQL."
)]
pub(crate) struct Apply {
    #[command(flatten)]
    file: File,
}

impl Apply {
    pub(crate) fn run(self, context: &Context) -> Ended {
        let (governor, _) = load_policy(&self.file.path(context)?, &[])?;
        context.answer(Command::apply(governor.document().clone()))
    }
}
