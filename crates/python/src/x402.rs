//! The x402 crate's judgements, so that Python makes none of its own.

use crate::failure;
use outlay::{Command, Error, Json, Request};
use outlay_x402::Receipts;
use pyo3::prelude::*;

type Row = (String, String, String, u32);

#[pyclass(frozen, module = "outlay._native")]
pub(crate) struct Assets(outlay_x402::Assets);

#[pyclass(frozen, module = "outlay._native")]
pub(crate) struct Offer(outlay_x402::Offer);

#[pymethods]
impl Assets {
    #[new]
    fn new(more: Vec<Row>) -> PyResult<Self> {
        let add = |table: outlay_x402::Assets, row: &Row| table.with(&row.0, &row.1, &row.2, row.3);
        more.iter().try_fold(Default::default(), add).map(Self).map_err(failure)
    }

    fn rows(&self) -> Vec<Row> {
        let assets = self.0.list().iter().cloned();
        assets.map(|asset| (asset.network, asset.address, asset.symbol, asset.decimals)).collect()
    }

    fn offers(&self, header: Option<&str>, body: &[u8]) -> PyResult<Vec<Offer>> {
        let offers = outlay_x402::Offer::read_all(header, body, &self.0).map_err(failure)?;
        Ok(offers.into_iter().map(Offer).collect())
    }

    fn offer(&self, version: u64, json: &str) -> PyResult<Offer> {
        outlay_x402::Offer::read(version, &parse(json)?, &self.0).map(Offer).map_err(failure)
    }
}

#[pymethods]
impl Offer {
    fn version(&self) -> u64 {
        self.0.version()
    }

    fn json(&self) -> String {
        self.0.json().to_string()
    }

    fn amount(&self) -> Option<String> {
        self.0.amount().map(|amount| amount.to_string())
    }

    fn request(&self, url: &str) -> PyResult<String> {
        Command::from(self.0.request(url, Request::new())).fields().map_err(failure)
    }

    fn check(&self, payload: &str) -> PyResult<(String, String, String)> {
        let signed = self.0.check(&parse(payload)?).map_err(failure)?;
        Ok((signed.payer, signed.nonce, signed.expires))
    }

    fn observation(
        &self,
        status: u16,
        receipt: Option<&str>,
        is_trusted: bool,
    ) -> PyResult<String> {
        let receipts = if is_trusted { Receipts::Trusted } else { Receipts::Doubted };
        let seen = Json::encode(&self.0.observation(status, receipt, receipts));
        Ok(seen.map_err(|error| failure(Error::invalid(error)))?.to_string())
    }
}

fn parse(text: &str) -> PyResult<Json> {
    text.parse().map_err(|error| failure(Error::invalid(error)))
}
