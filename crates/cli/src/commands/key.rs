//! `outlay key`.

use crate::context::Context;
use crate::exit::{Ended, Exit};
use crate::output::{self, plain};
use clap::{Args, ValueEnum};
use outlay::Json;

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
}

impl Key {
    pub(crate) fn run(self, context: &Context) -> Ended {
        let mut keys = context.home()?.keys()?;
        match self.step {
            Step::Show => {}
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
