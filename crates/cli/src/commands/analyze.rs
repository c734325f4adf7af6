//! `outlay analyze`.

use super::files;
use crate::context::Context;
use crate::exit::{Ended, Exit, Failure};
use crate::show::analysis as show;
use clap::Args;
use outlay::config::load_policy;
use outlay::types::{Duration, Labels, Name};
use outlay::{Amount, Json};
use outlay_analysis::{Edit, Idle, LEFT_OUT, Live, Policy, Scenario, WorstCase};
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[derive(Args)]
#[command(after_help = "Examples:
  outlay analyze
  outlay analyze --window month --max 2000 --witness worst.yaml
  outlay analyze --policy new.yaml --against policy.yaml

--witness replaces an earlier witness, and no other file. It exits 2 if --max can be passed, or if
the policy is not proven to allow nothing that the one after --against did not.")]
pub(crate) struct Analyze {
    /// The policy [default: policy.yaml in the state directory]
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// The span of time: a length such as 90m, or hour, day, week or month (31 days)
    #[arg(long, default_value = "24h", value_parser = span, conflicts_with = "against")]
    window: Duration,
    /// Write a scenario for `outlay simulate` that reaches the bound, or shows what is newly allowed
    #[arg(long, value_name = "FILE", conflicts_with = "live")]
    witness: Option<PathBuf>,
    /// Exit 2 unless both channels are proven to stay within this amount
    #[arg(long, value_name = "AMOUNT", conflicts_with = "against")]
    max: Option<String>,
    /// Ask what the policy allows that this older one did not
    #[arg(long, value_name = "FILE")]
    against: Option<PathBuf>,
    /// Start now, from the ledger's agents, grants and spend so far
    #[arg(long, conflicts_with = "against")]
    live: bool,
    /// With --live: agents reach the ledger only through the server, with the tokens that exist
    #[cfg(feature = "server")]
    #[arg(long, requires = "live")]
    tokens: bool,
}

fn span(text: &str) -> Result<Duration, String> {
    let hours = match text.trim().to_ascii_lowercase().as_str() {
        "hour" => 1,
        "day" => 24,
        "week" => 7 * 24,
        "month" => 31 * 24,
        _ => {
            return text
                .parse()
                .map_err(|error| format!("{error}; or say hour, day, week or month"));
        }
    };
    Ok(Duration::from_seconds(hours * 3600))
}

impl Analyze {
    pub(crate) fn run(self, context: &Context) -> Ended {
        if let Some(path) = &self.witness {
            let is_witness = |start: &[u8]| start.starts_with(Scenario::HEADING.as_bytes());
            files::check_replaceable(path, "a witness", is_witness)?;
        }
        let load = |path: &Path| load_policy(path, &context.engines).map(|it| Arc::new(it.0));
        let mut ledger =
            self.live.then(|| Ok::<_, Failure>(context.home()?.connect()?)).transpose()?;
        let governor = match (&self.policy, &mut ledger) {
            (Some(path), _) => load(path)?,
            (None, Some(ledger)) => ledger.governor()?,
            (None, None) if context.global.init => load(&context.home()?.policy_path())?,
            (None, None) => load(&context.dir()?.join("policy.yaml"))?,
        };
        let policy = Policy::new(&governor, &context.engines);
        let save = |scenario: Option<&Scenario>, about: &str| match (&self.witness, scenario) {
            (Some(path), Some(scenario)) => {
                files::replace(path, scenario.to_yaml(about, governor.document()).as_bytes())
            }
            _ => Ok(()),
        };
        if let Some(old) = &self.against {
            let edit = Edit::between(&Policy::new(&*load(old)?, &context.engines), &policy)?;
            save(
                edit.witness.as_ref(),
                "The old policy stops the last request, and this one does not.",
            )?;
            context.say(|| edit_json(&edit), || show::edit(&edit))?;
            return Ok(if edit.doubts.is_empty() { Exit::DONE } else { Exit::MAY_NOT_PROCEED });
        }

        let max = self.max.as_deref().map(str::parse::<Amount>).transpose();
        let max = max.map_err(|error| Failure::invalid(format!("--max: {error}")))?;
        let mut live = match &mut ledger {
            Some(ledger) => {
                let tokens = self.agents_with_tokens(ledger)?;
                Some(Live::read(ledger, tokens)?)
            }
            None => None,
        };
        let question =
            WorstCase { live: live.as_mut(), to_pass: max, ..WorstCase::within(self.window) };
        let (answer, idle) = (question.of(&policy)?, Idle::of(&policy)?);
        save(answer.witness.as_ref(), &show::reached(self.window, &answer))?;

        let is_within =
            |max| answer.bounds.iter().all(|(_, it)| it.at_most.is_some_and(|most| most <= max));
        let is_within = max.map(|max| (max, is_within(max)));
        let encoded = |json: Result<Json, _>| json.map_err(Failure::invalid);
        let bounds = answer
            .bounds
            .iter()
            .map(|(channel, it)| Ok((channel.to_string(), encoded(Json::encode(it))?)));
        let json = Json::object([
            ("window", self.window.to_string().into()),
            ("unattended", Json::object(bounds.collect::<Result<Vec<_>, Failure>>()?)),
            ("within_max", is_within.map(|it| it.1).into()),
            ("rules", encoded(Json::encode(&idle.rules))?),
            ("envelopes", encoded(Json::encode(&idle.envelopes))?),
            ("idle_undecided", idle.undecided.into()),
            ("assumed", Json::array(answer.assumed.iter().map(String::as_str))),
            ("left_out", Json::array(LEFT_OUT)),
        ]);
        context.say(|| json, || show::answer(self.window, self.live, &answer, &idle, is_within))?;
        Ok(if is_within.is_some_and(|it| !it.1) { Exit::MAY_NOT_PROCEED } else { Exit::DONE })
    }

    /// The name and the fixed labels of each agent's token, if those are all that can act.
    #[cfg(feature = "server")]
    fn agents_with_tokens(
        &self,
        ledger: &mut outlay::ledger::Ledger,
    ) -> Result<Option<Vec<(Name, Labels)>>, Failure> {
        use outlay_server::{Role, Token};
        if !self.tokens {
            return Ok(None);
        }
        let now = ledger.now();
        let may_act = |token: &Token| {
            token.role() == Role::Agent
                && token.revoked().is_none()
                && token.expires().is_none_or(|end| now < end)
        };
        let tokens = Token::list(ledger)?.into_iter().filter(may_act);
        Ok(Some(tokens.map(|token| (token.name().clone(), token.labels().clone())).collect()))
    }

    #[cfg(not(feature = "server"))]
    #[expect(clippy::unused_self, reason = "a build with no server has no tokens")]
    fn agents_with_tokens(
        &self,
        _: &mut outlay::ledger::Ledger,
    ) -> Result<Option<Vec<(Name, Labels)>>, Failure> {
        Ok(None)
    }
}

fn edit_json(edit: &Edit) -> Json {
    let step = |(at, command, fields): (outlay::types::Timestamp, &str, &Json)| {
        Json::object([("at", at.to_string().into()), (command, fields.clone())])
    };
    let result = match (&edit.witness, edit.doubts.is_empty()) {
        (Some(_), _) => "allows-more",
        (None, true) => "nothing-new",
        (None, false) => "undecided",
    };
    Json::object([
        ("result", result.into()),
        ("doubts", Json::array(edit.doubts.iter().map(String::as_str))),
        ("witness", edit.witness.as_ref().map(|it| Json::array(it.steps().map(step))).into()),
        ("old_answer", edit.old_answer.as_deref().into()),
    ])
}
