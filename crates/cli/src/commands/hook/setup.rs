//! Installing the hook in a host's settings, and bringing Claude Code's permissions over.

use super::Hook;
use crate::commands::files;
use crate::context::Context;
use crate::exit::{Ended, Exit, Failure};
use crate::output::{self, plain, shell_word};
use crate::show::counted;
use clap::{Args, Subcommand};
use outlay::Json;
use outlay::config::{Document, LoadedPolicy};
use outlay::types::{Duration as Length, Keyword};
use outlay_hook::{Host, Permissions};
use std::{env, fs, io::ErrorKind, path::Path, path::PathBuf, time::Duration};

/// How long a review waits under a host that cannot ask its user.
const USUAL_WAIT: Length = Length::from_micros(5 * 60 * 1_000_000);

#[derive(Subcommand)]
pub(super) enum Setup {
    /// Write the hook into the host's settings, and keep all else that is there
    Install(Place),
    /// Take the hook out of the host's settings
    Uninstall(Place),
    /// Add Claude Code's permission rules to the policy, and list any that don't carry over
    Import(Import),
}

#[derive(Args)]
pub(super) struct Place {
    /// Use the settings of the project in this folder, and not the user's
    #[arg(long, value_name = "FOLDER", num_args = 0..=1, default_missing_value = ".")]
    project: Option<PathBuf>,
    /// Use this settings file
    #[arg(long, value_name = "FILE", conflicts_with = "project")]
    settings: Option<PathBuf>,
}

#[derive(Args)]
pub(super) struct Import {
    /// Claude Code's settings files [default: the user's, and those of the project here]
    files: Vec<PathBuf>,
    /// Show the rules, and leave the policy as it is
    #[arg(long)]
    print: bool,
}

impl Setup {
    pub(super) fn run(&self, hook: &Hook, context: &Context) -> Ended {
        let host = hook.host.unwrap_or(Host::CLAUDE);
        match self {
            Self::Install(place) => {
                let wait = hook.wait.or((!host.asks()).then_some(USUAL_WAIT));
                let command = command_line(hook, host, wait, context)?;
                let longest_wait = wait.map_or(Duration::from_secs(60), Into::into);
                let install = |settings: &str| host.installed(settings, &command, longest_wait);
                place.edit(
                    host,
                    context,
                    install,
                    &format!("The hook is in {{}}. {}", host.advice()),
                )
            }
            Self::Uninstall(place) => place.edit(
                host,
                context,
                outlay_hook::uninstalled,
                "No hook of outlay's is in {} now.",
            ),
            Self::Import(import) => import.run(context),
        }
    }
}

/// It names everything in full, since the host runs it from any folder.
fn command_line(
    hook: &Hook,
    host: Host,
    wait: Option<Length>,
    context: &Context,
) -> Result<String, Failure> {
    let spelt = |path: &Path| {
        std::path::absolute(path).map(|it| it.display().to_string()).map_err(Failure::invalid)
    };
    let dir =
        if context.has_server() { context.named_dir() } else { Some(context.home()?.dir().into()) };
    let options = [
        ("--host", Some(host.as_str().into())),
        ("--dir", dir.as_deref().map(spelt).transpose()?),
        ("--server", context.global.server_url.clone().filter(|_| context.has_server())),
        ("--agent", hook.agent.clone()),
        ("--wait", wait.map(|wait| wait.to_string())),
    ];
    let mut words = vec![
        spelt(&env::current_exe().map_err(Failure::invalid)?)?,
        "hook".into(),
        "--follow".into(),
    ];
    words.extend(
        options.into_iter().filter_map(|(flag, value)| Some([flag.into(), value?])).flatten(),
    );
    words.extend(hook.grant.then(|| "--grant".into()));
    Ok(Vec::from_iter(words.iter().map(|word| shell_word(word))).join(" "))
}

impl Place {
    /// `done` is the sentence for people, with `{}` where the file's name goes.
    fn edit(
        &self,
        host: Host,
        context: &Context,
        change: impl Fn(&str) -> Result<String, outlay::Error>,
        done: &str,
    ) -> Ended {
        let path = self.settings.clone().or_else(|| host.settings_file(self.project.as_deref()));
        let path =
            path.ok_or_else(|| Failure::invalid("the home folder is not known: give --settings"))?;
        let failed = |problem: &dyn std::fmt::Display| {
            Failure::invalid(format!("{}: {problem}", path.display()))
        };
        let before = match fs::read_to_string(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            read => read.map_err(|error| failed(&error))?,
        };
        let after = change(&before).map_err(|error| failed(&error))?;
        let is_changed = after != outlay::types::unmarked(&before);
        if is_changed {
            files::replace(&path, after.as_bytes())?;
        }
        let file = path.display().to_string();
        context.say(
            || Json::object([("settings", file.as_str().into()), ("changed", is_changed.into())]),
            || {
                let unchanged = if is_changed { "" } else { "Nothing had to change. " };
                unchanged.to_owned() + &done.replacen("{}", &plain(&file), 1)
            },
        )?;
        Ok(Exit::DONE)
    }
}

impl Import {
    fn run(&self, context: &Context) -> Ended {
        let usual = [
            Host::CLAUDE.settings_file(None),
            Some(".claude/settings.json".into()),
            Some(".claude/settings.local.json".into()),
        ];
        let mut found =
            Vec::from_iter(usual.into_iter().flatten().filter_map(|it| it.canonicalize().ok()));
        found.dedup();
        let sources = if self.files.is_empty() { &found } else { &self.files };
        if sources.is_empty() {
            return Err(Failure::invalid("no settings of Claude Code's were found: name the file"));
        }
        let mut permissions = Permissions::default();
        sources.iter().try_for_each(|file| permissions.add(file, env::home_dir().as_deref()))?;
        let path = context.home()?.policy_path();
        let rules = permissions.rules(Document::read(&path)?.json());
        if !self.print {
            let policy = fs::read_to_string(&path)
                .map_err(|error| Failure::invalid(format!("{}: {error}", path.display())))?;
            let merged = permissions.merged_into(&policy)?;
            // It is tried beside the policy, where the lists and modules that it names are.
            let trial = tempfile::Builder::new()
                .prefix(".new-")
                .tempfile_in(context.home()?.dir())
                .map_err(Failure::invalid)?;
            fs::write(trial.path(), &merged).map_err(Failure::invalid)?;
            LoadedPolicy::read(trial.path(), &context.engines)?;
            files::replace(&path, merged.as_bytes())?;
        }
        let json = || {
            let left = permissions.left.iter().map(|(rule, why)| {
                Json::object([("rule", rule.as_str().into()), ("why", (*why).into())])
            });
            Json::object([
                ("carried", permissions.carried.into()),
                ("left", Json::array(left)),
                ("rules", rules.as_str().into()),
            ])
        };
        context.say(json, || {
            for (rule, why) in &permissions.left {
                output::note(&format!("not carried over: {}: {why}", plain(rule)));
            }
            match self.print {
                true => Vec::from_iter(rules.lines().map(plain)).join("\n"),
                false => format!(
                    "Carried {} over to {}, and left {}. The policy's own rules that ask or refuse come before those that allow.",
                    counted(permissions.carried, "rule"),
                    plain(&path.display().to_string()),
                    permissions.left.len()
                ),
            }
        })?;
        Ok(Exit::DONE)
    }
}
