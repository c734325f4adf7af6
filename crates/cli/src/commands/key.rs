//! `outlay key`.

use crate::context::Context;
use crate::exit::{Ended, Exit, Failure};
use crate::output::{self, plain};
use clap::{Args, ValueEnum};
use outlay::Json;
use outlay_evidence::Keyring;

#[derive(Args)]
#[command(after_help = "It prints the public key that signs from now on.")]
pub(crate) struct Key {
    #[arg(value_enum, ignore_case = true, default_value = "show")]
    step: Step,
}

#[derive(Clone, Copy, ValueEnum)]
enum Step {
    /// Change nothing
    Show,
    /// Make a new key; the old one signs checkpoints too until it is retired
    Rotate,
    /// Erase the secrets of the old keys
    Retire,
    /// Start afresh after keys.json has been lost
    New,
}

impl Key {
    pub(crate) fn run(self, context: &Context) -> Ended {
        let home = context.home()?;
        let mut keys = match self.step {
            Step::New if !Keyring::public_keys(&home.state_dir())?.is_empty() => {
                return Err(Failure::invalid(
                    "the keys are not lost: `outlay key rotate` changes them",
                ));
            }
            Step::New => Keyring::open_or_replace(&home.state_dir())?,
            Step::Show | Step::Rotate | Step::Retire => home.keys()?,
        };
        match self.step {
            Step::Show | Step::New => {}
            Step::Rotate => keys.rotate()?,
            Step::Retire => keys.retire()?,
        }
        let current = keys.current().to_string();
        let json = || {
            Json::object([
                ("key", current.as_str().into()),
                ("previous", Json::array(keys.previous().map(ToString::to_string))),
                ("retired", Json::array(keys.retired().map(ToString::to_string))),
            ])
        };
        context.say(json, || plain(&current))?;
        if keys.previous().next().is_some() && !context.global.json {
            output::note(
                "Give this key to your witnesses and auditors, then run `outlay key retire`.",
            );
        }
        Ok(Exit::DONE)
    }
}
