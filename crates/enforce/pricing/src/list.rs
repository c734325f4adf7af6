//! The price list: the operator's own prices, over those of a price file, over the built-in ones.

use crate::{Catalog, QuoteError, Terms, litellm::PriceFile, price::Price, rates::Rate};
use outlay_core_types::{Json, Setting, SettingError, Timestamp};
use std::{
    collections::{BTreeMap, BTreeSet},
    fs::File,
    io::Read,
    path::Path,
    sync::Arc,
};

pub(crate) const MAX_FILE_BYTES: u64 = 64 << 20;

/// Where each model's price comes from.
#[derive(Debug, Default)]
pub struct PriceList {
    own: OwnPrices,
    file: PriceFile,
    /// What `outlay prices update` has stored, if it is newer than what is built in.
    updated: Option<Catalog>,
}

/// The prices in one section of `outlay.yaml`.
#[derive(Clone, Debug, Default)]
pub(crate) struct OwnPrices {
    by_model: BTreeMap<String, Arc<Price>>,
    default: Option<Arc<Price>>,
}

/// One model's price, and where it was found.
#[derive(Debug)]
pub struct Listed {
    pub(crate) price: Arc<Price>,
    /// `prices`, `price_file`, `built-in` or `default_price`.
    pub source: &'static str,
}

impl OwnPrices {
    pub(crate) fn read(section: &Setting<'_>) -> Result<Self, SettingError> {
        let by_model = (section.section("prices").entries()?.into_iter())
            .map(|(model, price)| Ok((model.to_owned(), Arc::new(Price::read(&price)?))))
            .collect::<Result<_, SettingError>>()?;
        Ok(Self {
            by_model,
            default: section.optional("default_price", Price::read)?.map(Arc::new),
        })
    }

    fn is_empty(&self) -> bool {
        self.by_model.is_empty() && self.default.is_none()
    }
}

impl PriceList {
    /// The keys of a section that [`PriceList::read`] reads.
    pub const KEYS: &'static [&'static str] = &["prices", "default_price", "price_file"];

    /// Reads a section's prices. `dir` is the state directory, from which `price_file` starts.
    pub fn read(section: &Setting<'_>, dir: &Path) -> Result<Self, SettingError> {
        let own = OwnPrices::read(section)?;
        let file = section.optional("price_file", |setting| {
            let path = dir.join(setting.text()?);
            (read_text(&path).and_then(|text| PriceFile::parse(&text)))
                .map_err(|problem| setting.error(format!("{}: {problem}", path.display())))
        })?;
        let updated = Catalog::stored_in(dir).map_err(|problem| section.key_error(problem))?;
        Ok(Self { own, file: file.unwrap_or_default(), updated })
    }

    /// The built-in prices, or their update.
    pub fn catalog(&self) -> &Catalog {
        self.updated.as_ref().unwrap_or_else(|| Catalog::built_in())
    }

    /// A model's price at one provider. A fine-tuned model with none of its own has its base's.
    pub fn get(&self, model: &str, terms: &Terms, now: Timestamp) -> Result<Listed, QuoteError> {
        let base = model.strip_prefix("ft:").and_then(|rest| rest.split(':').next());
        let tuned_base = base.map(|base| format!("ft:{base}"));
        let names = || [Some(model), tuned_base.as_deref(), base].into_iter().flatten();
        let own = || [&terms.prices, &self.own].into_iter();
        let from = |source: &'static str| move |price| Listed { price, source };

        let found = (own()
            .find_map(|own| names().find_map(|name| own.by_model.get(name).cloned())))
        .map(|price| Ok(from("prices")(price)))
        .or_else(|| {
            let row =
                names().find_map(|name| self.file.get(&[&terms.price_prefix, name].concat()))?;
            let row = row.map_err(|problem| format!("its row in the price file {problem}"));
            Some(row.map(Arc::new).map(from("price_file")))
        })
        .or_else(|| {
            let provider = terms.listed_as.as_deref()?;
            let row = names().find_map(|name| self.catalog().get(provider, name, now))?;
            let row = row.map_err(|problem| format!("its built-in price {problem}"));
            Some(row.map(Arc::new).map(from("built-in")))
        })
        .or_else(|| own().find_map(|own| own.default.clone()).map(from("default_price")).map(Ok));
        let unknown = || Err("it is not in the price list under this exact name".into());
        found.unwrap_or_else(unknown).map_err(|problem| {
            QuoteError::Unpriced(format!(
                "the model {model:?} is unpriced: {problem}. Add it to `prices` in outlay.yaml"
            ))
        })
    }

    /// The models that `outlay.yaml` and the built-in prices name for a provider.
    pub fn models<'a>(&'a self, terms: &'a Terms) -> BTreeSet<&'a str> {
        let own = terms.prices.by_model.keys().chain(self.own.by_model.keys()).map(String::as_str);
        own.chain(terms.listed_as.iter().flat_map(|id| self.catalog().models(id))).collect()
    }

    /// A tool's fee for a model whose own price has none: the built-in one for that model, or else
    /// the one that most of the provider's models have.
    pub(crate) fn fee(
        &self,
        tool: &str,
        model: &str,
        terms: &Terms,
        now: Timestamp,
    ) -> Option<Rate> {
        let (catalog, provider) = (self.catalog(), terms.listed_as.as_deref()?);
        let listed =
            catalog.get(provider, model, now).and_then(|it| it.ok()?.fees.get(tool).copied());
        listed.or_else(|| catalog.usual_fee(provider, tool))
    }

    /// What an operator should be told if a provider's calls are likely all to be refused as unpriced.
    pub fn doubt_about(&self, terms: &Terms) -> Option<String> {
        if !terms.prices.is_empty()
            || !self.own.is_empty()
            || self.file.prices_any(&terms.price_prefix)
        {
            return None;
        }
        let name = &terms.name;
        match terms.listed_as.as_deref().filter(|&id| self.catalog().providers().any(|it| it == id)) {
            None => Some(format!("no model of {name} has a price, so every call will be refused")),
            Some(maker) => terms.is_listing_assumed.then(|| {
                format!("{name} has no prices of its own, so only {maker}'s models are served, at {maker}'s prices")
            }),
        }
    }
}

impl Listed {
    /// The standard rates in USD, under the keys that `prices` takes.
    pub fn to_json(&self) -> Json {
        let rates = |rates: &crate::rates::Rates| {
            let named = [
                ("input", Some(rates.input)),
                ("output", Some(rates.output).filter(|_| self.price.prices_output)),
                ("cached_input", rates.cached_input),
                ("cache_write", rates.cache_write),
                ("cache_write_long", rates.cache_write_long),
                ("reasoning", rates.reasoning),
            ];
            named
                .into_iter()
                .filter_map(|(key, rate)| Some((key, rate?.text_for(1_000_000).into())))
        };
        let Price { standard, fees, max_input_tokens, .. } = &*self.price;
        let steps =
            standard.above.iter().map(|(at, step)| (at.to_string(), Json::object(rates(step))));
        let fees = fees.iter().map(|(&tool, fee)| (tool, fee.text_for(1000).into()));
        let tables = [("above", Json::object(steps)), ("per_1000", Json::object(fees))];
        let tables =
            tables.into_iter().filter(|(_, it)| it.as_object().is_some_and(|it| !it.is_empty()));
        let context = max_input_tokens.map(|tokens| ("max_input_tokens", tokens.into()));
        Json::object(rates(&standard.base).chain(tables).chain(context))
    }
}

pub(crate) fn read_text(path: &Path) -> Result<String, String> {
    let mut bytes = Vec::new();
    (File::open(path).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)))
        .map_err(|error| error.to_string())?;
    decode(&bytes)
}

pub(crate) fn decode(bytes: &[u8]) -> Result<String, String> {
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(format!("a price file is at most {} MiB", MAX_FILE_BYTES >> 20));
    }
    let text = outlay_core_types::Decoded::new(bytes).utf8();
    text.map(Into::into).map_err(|_| "the file is not UTF-8 text: save it as UTF-8".into())
}
