//! `outlay check-engine`: the test kit's laws, on a compiled module.

use crate::context::Context;
use crate::exit::{Ended, Exit, Failure};
use crate::output::plain;
use clap::Args;
use outlay::{Json, Request, types::Setting};
use outlay_testkit::Check;
use std::path::PathBuf;

#[derive(Args)]
#[command(after_help = r#"Example:
  outlay check-engine office_hours.wasm --settings '{"open": 8, "close": 18}'

It exits 1 if the module breaks a law, and shows the smallest case that it found."#)]
pub(crate) struct CheckEngine {
    /// The WebAssembly file
    module: PathBuf,
    /// The engine's settings
    #[arg(long, value_name = "JSON", value_parser = str::parse::<Json>)]
    settings: Option<Json>,
    /// A request that the engine cares about, on which half of the cases vary; may be repeated
    #[arg(long, value_name = "JSON", value_parser = str::parse::<Json>)]
    example: Vec<Json>,
    /// How many cases to generate
    #[arg(long, value_name = "COUNT", default_value_t = 1000, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    cases: u32,
    /// Another seed gives other cases
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

impl CheckEngine {
    pub(crate) fn run(self, context: &Context) -> Ended {
        let refused = |why| Failure::invalid(format!("{}: {why}", self.module.display()));
        let bytes =
            std::fs::read(&self.module).map_err(|error| Failure::io(&self.module, &error))?;
        let (sha256, engine) = outlay_wasm::load(&bytes).map_err(refused)?;
        let configured = engine.configure(&Setting::root(&self.settings.unwrap_or_default()));
        let configured =
            configured.map_err(|error| Failure::invalid(format!("--settings: {error}")))?;
        let mut check = Check::new(configured.as_deref().unwrap_or(&*engine))
            .cases(self.cases as usize)
            .seed(self.seed);
        for example in &self.example {
            let request = example.decode::<Request>();
            check = check
                .example(request.map_err(|error| Failure::invalid(format!("--example: {error}")))?);
        }
        let report = check.run();
        let json = || {
            let failure = |failure: &outlay_testkit::Failure| {
                Json::object([
                    ("law", failure.law.to_string().into()),
                    ("problem", failure.problem.as_str().into()),
                ])
            };
            Json::object([
                ("name", engine.name().into()),
                ("version", u64::from(engine.version()).into()),
                ("sha256", sha256.to_string().into()),
                ("cases", u64::from(self.cases).into()),
                ("failures", Json::array(report.failures.iter().map(failure))),
            ])
        };
        context.say(json, || Vec::from_iter(report.to_string().lines().map(plain)).join("\n"))?;
        Ok(if report.failures.is_empty() { Exit::DONE } else { Exit::INVALID })
    }
}
