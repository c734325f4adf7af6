//! `outlay prices`: what the gateway charges for each model, and newer prices.

use crate::context::Context;
use crate::exit::{Ended, Exit, Failure};
use crate::output::plain;
use crate::show::table::table;
use clap::{Args, Subcommand};
use outlay::types::{Setting, SettingError};
use outlay::{Home, Json};
use outlay_pricing::{Catalog, PriceList, Upstream};
use std::{fs::File, io::Read, path::Path, time::Duration};

const DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(120);

#[derive(Args)]
#[command(
    args_conflicts_with_subcommands = true,
    after_help = "\
Examples:
  outlay prices
  outlay prices anthropic claude-sonnet-5
  outlay prices update"
)]
pub(crate) struct Prices {
    /// A provider of the gateway, or one among the built-in prices
    provider: Option<String>,
    /// A model [default: all that the built-in prices list]
    model: Option<String>,
    #[command(subcommand)]
    change: Option<Change>,
}

#[derive(Subcommand)]
enum Change {
    /// Replace the built-in prices with genai-prices' current data, in this state directory
    Update {
        /// A copy of that data
        #[arg(long, value_name = "FILE_OR_URL", default_value = Catalog::FEED)]
        from: String,
    },
}

impl Prices {
    pub(crate) fn run(self, context: &Context) -> Ended {
        if let Some(Change::Update { from }) = &self.change {
            return update(context, from);
        }
        let dir = context.dir()?;
        let settings = outlay::config::read_settings(&dir.join(Home::SETTINGS))?;
        let prices = settings.load(|root| PriceList::read(&root.section("gateway"), &dir))?;
        let catalog = prices.catalog();
        let Some(provider) = &self.provider else { return describe(context, catalog) };
        let gateway = outlay_gateway::Settings::read(&settings, &dir)?.map(|it| it.upstreams);
        let upstream =
            match gateway.into_iter().flatten().find(|it| it.terms.name == provider.as_str()) {
                Some(upstream) => upstream,
                None => listed_provider(provider, catalog).map_err(Failure::invalid)?,
            };
        let price_of = |model| prices.get(model, &upstream.terms, outlay_protocol::now());
        let rows = match &self.model {
            Some(model) => vec![(model.as_str(), price_of(model).map_err(Failure::invalid)?)],
            None => (prices.models(&upstream.terms).into_iter())
                .filter_map(|model| Some((model, price_of(model).ok()?)))
                .collect(),
        };
        let json = || {
            let models = rows.iter().map(|(model, listed)| {
                let members = [("model", (*model).into()), ("from", listed.source.into())];
                Json::object(members.into_iter().chain([("price", listed.to_json())]))
            });
            Json::object(origin(catalog).into_iter().chain([("models", Json::array(models))]))
        };
        context.say(json, || {
            let lines = rows.iter().map(|(model, listed)| {
                let price = listed.to_json();
                let rate = |key| price.get(key).and_then(Json::as_str).unwrap_or("").to_owned();
                let [input, cached, write, output] =
                    ["input", "cached_input", "cache_write", "output"].map(rate);
                [(*model).into(), input, cached, write, output, listed.source.into()]
            });
            let headings = ["model", ">input", ">cached", ">cache write", ">output", "from"];
            format!("USD for a million tokens. {}\n{}", dated(catalog), table(headings, lines))
        })?;
        Ok(Exit::DONE)
    }
}

/// A provider that the gateway does not serve, as it would be priced if it did.
fn listed_provider(name: &str, catalog: &Catalog) -> Result<Upstream, SettingError> {
    let section = match catalog.providers().any(|id| id == name) {
        true => Json::object([("priced_as", name.into()), ("preset", "openai".into())]),
        false => Json::object([("preset", name.into())]),
    };
    let root = Setting::root(&section);
    Upstream::read(name, None, &root, Path::new("")).map_err(|_| {
        root.error(format!("{name:?} is no provider of the gateway, and has no built-in prices"))
    })
}

fn describe(context: &Context, catalog: &Catalog) -> Ended {
    let providers = Vec::from_iter(catalog.providers());
    context.say(
        || {
            Json::object(
                origin(catalog).into_iter().chain([("providers", Json::array(providers.clone()))]),
            )
        },
        || format!("{} They list {}.", dated(catalog), plain(&providers.join(", "))),
    )?;
    Ok(Exit::DONE)
}

fn origin(catalog: &Catalog) -> [(&'static str, Json); 2] {
    [("source", catalog.source.as_str().into()), ("date", catalog.date.as_str().into())]
}

fn dated(catalog: &Catalog) -> String {
    plain(&format!("The built-in prices are of {}, from {}.", catalog.date, catalog.source))
}

fn update(context: &Context, from: &str) -> Ended {
    let path = Catalog::path_in(context.home()?.dir());
    let failed = |problem: String| Failure::invalid(format!("{from}: {problem}"));
    let feed = fetch(from).map_err(failed)?;
    let (catalog, text) =
        Catalog::from_feed(&feed, from, outlay_protocol::now()).map_err(failed)?;
    super::files::replace(&path, text.as_bytes())?;
    describe(context, &catalog)
}

fn fetch(from: &str) -> Result<Vec<u8>, String> {
    let source: Box<dyn Read> = if from.starts_with("https://") || from.starts_with("http://") {
        let config = outlay_http::config(&from.parse().map_err(|_| "it is not a URL")?, None)?;
        let config = config.timeout_global(Some(DOWNLOAD_TIMEOUT)).build();
        let answer =
            outlay_http::agent(config).get(from).call().map_err(|error| error.to_string())?;
        if !answer.status().is_success() {
            return Err(format!("the answer was {}", answer.status()));
        }
        Box::new(answer.into_body().into_reader())
    } else {
        Box::new(File::open(from).map_err(|error| error.to_string())?)
    };
    let mut feed = Vec::new();
    source
        .take(Catalog::MAX_BYTES + 1)
        .read_to_end(&mut feed)
        .map_err(|error| error.to_string())?;
    Ok(feed)
}
