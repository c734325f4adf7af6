//! The built-in prices: the data of Pydantic's genai-prices, under the MIT licence in `data/`.
//!
//! That project's own code computes in floats, so only its data is used, and read as exact decimals.

mod matcher;
mod row;

use crate::{
    features::items,
    list::{MAX_FILE_BYTES, decode, read_text},
    members::Members,
    price::Price,
    rates::Rate,
};
use matcher::Matcher;
use outlay_core_types::{Json, Timestamp};
use serde_json::value::RawValue;
use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::{LazyLock, OnceLock},
};

const VERSION: u64 = 1;

/// Prices for the models of many providers, as they stood on one day.
#[derive(Debug, Default)]
pub struct Catalog {
    /// Where they come from.
    pub source: String,
    /// The day on which they were taken, such as 2026-12-30.
    pub date: String,
    providers: BTreeMap<String, Provider>,
}

/// One provider's rows. They are parsed when first asked for, since few providers ever are.
#[derive(Debug)]
struct Provider {
    text: String,
    /// The providers whose models it serves at their prices.
    fallbacks: Vec<String>,
    models: OnceLock<Vec<(Matcher, Json)>>,
}

impl Catalog {
    /// Where genai-prices publishes its current data.
    pub const FEED: &'static str =
        "https://raw.githubusercontent.com/pydantic/genai-prices/main/prices/new_data/v2/data.json";
    /// The largest feed, in bytes.
    pub const MAX_BYTES: u64 = MAX_FILE_BYTES;

    pub(crate) fn built_in() -> &'static Self {
        // A test reads it, so the empty default is never what a user gets.
        static BUILT_IN: LazyLock<Catalog> = LazyLock::new(|| {
            Catalog::parse(include_str!("../../data/prices.json")).unwrap_or_default()
        });
        &BUILT_IN
    }

    /// Where a state directory keeps its update.
    pub fn path_in(dir: &Path) -> PathBuf {
        dir.join(".outlay").join("prices.json")
    }

    /// A state directory's update, unless this program's own prices are newer.
    pub(crate) fn stored_in(dir: &Path) -> Result<Option<Self>, String> {
        let path = Self::path_in(dir);
        let stored = path.exists().then(|| Self::parse(&read_text(&path)?)).transpose();
        let stored = stored.map_err(|problem| format!("{}: {problem}", path.display()))?;
        Ok(stored.filter(|stored| stored.date >= Self::built_in().date))
    }

    /// Checks a copy of the feed, and gives it with the text of the file to store.
    pub fn from_feed(feed: &[u8], source: &str, now: Timestamp) -> Result<(Self, String), String> {
        let (feed, source, date) = (decode(feed)?, Json::from(source), row::date_of(now));
        serde_json::from_str::<Vec<&RawValue>>(&feed)
            .map_err(|error| format!("not a list of genai-prices' providers: {error}"))?;
        let text = format!(
            r#"{{"version":{VERSION},"source":{source},"date":"{date}","providers":{feed}}}"#
        );
        let catalog = Self::parse(&text)?;
        let rows = catalog.providers.values().flat_map(Provider::models);
        match rows.into_iter().any(|(_, model)| row::price(model, now).is_ok()) {
            true => Ok((catalog, text)),
            false => Err("no model in it has a price for tokens".into()),
        }
    }

    fn parse(text: &str) -> Result<Self, String> {
        let unusable = |error: serde_json::Error| format!("not a file of prices: {error}");
        let file = Members::parse(text).map_err(unusable)?;
        let version = file.get("version").unwrap_or("no version");
        if version != VERSION.to_string() {
            return Err(format!(
                "these are version {version} prices, and this outlay reads version {VERSION}"
            ));
        }
        let mut providers = BTreeMap::new();
        let listed = serde_json::from_str::<Vec<&RawValue>>(file.get("providers").unwrap_or(""));
        for provider in listed.map_err(unusable)? {
            let provider = Members::parse(provider.get()).map_err(unusable)?;
            let id = provider.text("id").ok_or("a provider has no id")?;
            let fallbacks = provider.get("fallback_model_providers").map(serde_json::from_str);
            let fallbacks = fallbacks.transpose().map_err(unusable)?.unwrap_or_default();
            let text = provider.get("models").ok_or(format!("{id} has no models"))?.into();
            providers.insert(id, Provider { text, fallbacks, models: OnceLock::new() });
        }
        let said = |key| file.text(key).ok_or(format!("it has no {key}"));
        Ok(Self { source: said("source")?, date: said("date")?, providers })
    }

    /// The ids of its providers.
    pub fn providers(&self) -> impl Iterator<Item = &str> {
        self.providers.keys().map(String::as_str)
    }

    /// The names of one provider's models.
    pub(crate) fn models(&self, provider: &str) -> Vec<&str> {
        self.rows(provider).filter_map(|(_, model)| model.get("id")?.as_str()).collect()
    }

    /// The price at `now` of the first model whose rule matches, or what is wrong with it.
    pub(crate) fn get(
        &self,
        provider: &str,
        model: &str,
        now: Timestamp,
    ) -> Option<Result<Price, String>> {
        let fallbacks = self.providers.get(provider)?.fallbacks.iter().map(String::as_str);
        let mut rows = [provider].into_iter().chain(fallbacks).flat_map(|id| self.rows(id));
        let lower_case = model.to_lowercase();
        rows.find(|(rule, _)| rule.matches(model, &lower_case)).map(|(_, row)| row::price(row, now))
    }

    /// The fee that most of a provider's models have for a tool.
    pub(crate) fn usual_fee(&self, provider: &str, tool: &str) -> Option<Rate> {
        let mut counts = BTreeMap::<Rate, usize>::new();
        for (_, model) in self.rows(provider) {
            let latest = items(model, "prices").last().map(|it| it.get("prices").unwrap_or(it));
            if let Some(&fee) =
                latest.and_then(|it| row::fees(it).ok()).unwrap_or_default().get(tool)
            {
                *counts.entry(fee).or_default() += 1;
            }
        }
        counts.into_iter().max_by_key(|&(_, models)| models).map(|(fee, _)| fee)
    }

    fn rows(&self, provider: &str) -> impl Iterator<Item = &(Matcher, Json)> + use<'_> {
        self.providers.get(provider).into_iter().flat_map(Provider::models)
    }
}

impl Provider {
    /// A row that can't be read harms only its own model, which is then unpriced.
    fn models(&self) -> &[(Matcher, Json)] {
        self.models.get_or_init(|| {
            let rows = serde_json::from_str::<Vec<&RawValue>>(&self.text).unwrap_or_default();
            let rows = rows.into_iter().filter_map(|row| row.get().parse::<Json>().ok());
            rows.filter_map(|row| Some((Matcher::read(row.get("match")?)?, row))).collect()
        })
    }
}
