//! The price list: the operator's own prices, over those of a LiteLLM price file.

use crate::{QuoteError, litellm::PriceFile, price::Price};
use outlay_core_types::{Setting, SettingError};
use std::{collections::BTreeMap, fs::File, io::Read, path::Path, sync::Arc};

const MAX_FILE_BYTES: u64 = 64 << 20;

/// Prices by model. A name matches exactly or not at all.
#[derive(Debug, Default)]
pub struct PriceList {
    own: BTreeMap<String, Arc<Price>>,
    file: PriceFile,
}

impl PriceList {
    /// The keys of a section that [`PriceList::read`] reads.
    pub const KEYS: &'static [&'static str] = &["prices", "price_file"];

    /// Reads a section's `prices`, and its `price_file`, whose path starts from `dir`.
    pub fn read(section: &Setting<'_>, dir: &Path) -> Result<Self, SettingError> {
        let own = (section.section("prices").entries()?.into_iter())
            .map(|(model, price)| Ok((model.to_owned(), Arc::new(Price::read(&price)?))))
            .collect::<Result<_, SettingError>>()?;
        let file = section.optional("price_file", |setting| {
            let path = dir.join(setting.text()?);
            (read_text(&path).and_then(|text| PriceFile::parse(&text)))
                .map_err(|problem| setting.error(format!("{}: {problem}", path.display())))
        })?;
        Ok(Self { own, file: file.unwrap_or_default() })
    }

    /// `prefix` is what the price file puts before this provider's models.
    pub(crate) fn get(&self, model: &str, prefix: &str) -> Result<Arc<Price>, QuoteError> {
        if let Some(price) = self.own.get(model) {
            return Ok(Arc::clone(price));
        }
        let problem = match self.file.get(&[prefix, model].concat()) {
            Some(Ok(price)) => return Ok(Arc::new(price)),
            Some(Err(problem)) => format!("its row in the price file {problem}"),
            None => "it is not in the price list under this exact name".into(),
        };
        Err(QuoteError::Unpriced(format!(
            "the model {model:?} is unpriced: {problem}. Add it to `prices` in outlay.yaml"
        )))
    }
}

fn read_text(path: &Path) -> Result<String, String> {
    let mut bytes = Vec::new();
    (File::open(path).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)))
        .map_err(|error| error.to_string())?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(format!("a price file is at most {} MiB", MAX_FILE_BYTES >> 20));
    }
    let text = outlay_core_types::Decoded::new(&bytes).utf8();
    text.map(Into::into).map_err(|_| "the file is not UTF-8 text: save it as UTF-8".into())
}
