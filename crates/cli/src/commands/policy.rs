//! Checking a policy, and putting one in force.

use crate::context::Context;
use crate::exit::{Ended, Exit, Failure};
use crate::output::{self, Tone, plain};
use crate::show::counted;
use clap::Args;
use outlay::config::{Diagnostic, LoadedPolicy, read_settings};
use outlay::types::Name;
use outlay::{Command, Home, Json};
use outlay_analysis::{Finding, Idle, Policy};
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
#[command(after_help = "Examples:\n  outlay check\n  outlay check next-quarter.yaml --strict")]
pub(crate) struct Check {
    #[command(flatten)]
    file: File,
    /// Exit 1 if there is any warning
    #[arg(long)]
    strict: bool,
}

impl Check {
    pub(crate) fn run(self, context: &Context) -> Ended {
        let is_whole_directory = self.file.file.is_none() && self.file.policy.is_none();
        let policy = LoadedPolicy::read(&self.file.path(context)?, &context.engines)?;
        let mut warnings = policy.warnings();
        warnings.extend(idle_parts(&policy, context)?);
        if is_whole_directory {
            let dir = context.dir()?;
            warnings.extend(Home::at(&dir).ok().and_then(|home| home.lost_names(&policy)));
            warnings.extend(check_settings(&dir)?);
        }
        let governor = &policy.governor;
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
                ("warnings", Json::array(warnings.iter().map(warning_json))),
            ]))
        };
        context.say(json, || {
            warnings.iter().for_each(show_warning);
            let valid = match warnings.len() as u64 {
                0 => Tone::Good.on("Valid."),
                count => Tone::Wait.on(&format!("Valid, with {}.", counted(count, "warning"))),
            };
            let (envelopes, rules) = (counted(envelopes, "envelope"), counted(rules, "rule"));
            format!(
                "{valid} The policy {} has {envelopes} and {rules}.\n{} sanctioned\ndigest {digest}",
                plain(name),
                counted(sanctioned, "name"),
            )
        })?;
        Ok(if self.strict && !warnings.is_empty() { Exit::INVALID } else { Exit::DONE })
    }
}

/// The rules and envelopes that a short search proves to do nothing.
fn idle_parts(policy: &LoadedPolicy, context: &Context) -> Result<Vec<Diagnostic>, Failure> {
    let idle = Idle::at_a_glance(&Policy::new(&policy.governor, &context.engines))?;
    let rules = idle.rules.iter().map(|rule| {
        let path = vec!["rules".into(), rule.place.to_string(), "id".into()];
        let advice = match rule.finding {
            Finding::Shadowed => "give it a higher `priority`, or remove it",
            _ => "correct its `when`, or remove it",
        };
        (path, format!("the rule {} does nothing: {}", rule.id, rule.because), advice)
    });
    let envelopes = idle.envelopes.iter().filter(|it| !it.unless_people_approve).map(|it| {
        let path =
            vec!["envelopes".into(), it.channel.to_string(), it.place.to_string(), "name".into()];
        (
            path,
            format!("the envelope {} does nothing: {}", it.name, it.because),
            "tighten it, or remove it",
        )
    });
    Ok(policy.warnings_at(rules.chain(envelopes)))
}

fn show_warning(warning: &Diagnostic) {
    output::note(&warning.render(output::colour_on_stderr()));
}

fn warning_json(warning: &Diagnostic) -> Json {
    let number = |place: Option<usize>| place.map(|place| place as u64).into();
    Json::object([
        ("file", warning.file().into()),
        ("line", number(warning.line())),
        ("column", number(warning.column())),
        ("message", warning.message().into()),
        ("help", warning.help().into()),
    ])
}

/// Keys and secrets need not be there: they may be set only where the server runs.
fn check_settings(dir: &Path) -> Result<Vec<Diagnostic>, Failure> {
    let settings = read_settings(&dir.join("outlay.yaml"))?;
    #[cfg(feature = "server")]
    let warnings = outlay_gateway::Settings::read(&settings, dir)?
        .map_or_else(Vec::new, |gateway| gateway.warnings(&settings));
    #[cfg(not(feature = "server"))]
    let warnings = Vec::new();
    outlay_advisor::ModelAdvisor::read(&settings, dir)?;
    let (root, explain) = (settings.root(), |error| settings.explain(&error));
    outlay_hook::Hook::read(&root.section("hook")).map_err(explain)?;
    outlay_mcp::Settings::read(&root.section("mcp")).map_err(explain)?;
    if let Ok(home) = Home::at(dir) {
        home.applies_edits()?;
        home.database_url()?;
        home.anchors()?;
        home.retention()?;
        #[cfg(feature = "server")]
        check_server(&home)?;
    }
    Ok(warnings)
}

/// The server reads its own section first, and then each webhook with the variables that it names.
#[cfg(feature = "server")]
fn check_server(home: &outlay::Home) -> Result<(), Failure> {
    match outlay_server::Settings::read(home) {
        Err(error) if outlay_server::Settings::lacks_a_variable(&error) => {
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
    after_help = "A changed policy.yaml is applied by itself at the next command, except on PostgreSQL, \
                  with `apply: manual` in outlay.yaml, or when a list has lost most of its names."
)]
pub(crate) struct Apply {
    #[command(flatten)]
    file: File,
    /// Who does this, for the record
    #[arg(long, value_name = "NAME")]
    by: Option<Name>,
}

impl Apply {
    pub(crate) fn run(self, context: &Context) -> Ended {
        let policy = Home::load_whole(&self.file.path(context)?, &context.engines)?;
        if !context.global.json {
            policy.warnings().iter().for_each(show_warning);
        }
        let mut command = Command::apply(policy.governor.document().clone());
        if let Some(by) = command.operator_mut() {
            *by = self.by;
        }
        context.answer(command)
    }
}
