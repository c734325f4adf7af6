//! The tokens that can be paid with. A seller's word on a token's name or decimals is never taken.

use crate::wire::is_address;
use outlay_core_types::Amount;
use outlay_protocol::Error;

/// USDC, with six decimals, by chain id. A test compares it with the official client's table.
const USDC: &[(u64, &str)] = &[
    (1, "0xA0b86991c6218b36c1d19D4a2e9Eb0cE3606eB48"),
    (137, "0x3c499c542cEF5E3811e1192ce70d8cC03d5c3359"),
    (143, "0x754704Bc059F8C67012fEd69BC8A327a5aafb603"),
    (1329, "0xe15fC38F6D8c56aF07bbCBe3BAf5708A2Bf42392"),
    (8453, "0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913"),
    (42161, "0xaf88d065e77c8cC2239327C5EDb3A432268e5831"),
    (42220, "0xcebA9300f2b948710d2653dD7B07f33A8B32118C"),
    (43114, "0xB97EF9Ef8734C71904D8002F8b6Bc66Dd9c48a6E"),
    (84532, "0x036CbD53842c5426634e7929541eC2318f3dCF7e"),
    (421614, "0x75faf114eafb1BDbe2F0316DF893fd58CE46AA4d"),
];

/// What version 1 of the protocol calls these chains.
const NAMES: &[(&str, u64)] = &[
    ("avalanche", 43114),
    ("base", 8453),
    ("base-sepolia", 84532),
    ("celo", 42220),
    ("ethereum", 1),
    ("monad", 143),
    ("polygon", 137),
    ("sei", 1329),
];

const MAX_DECIMALS: u32 = 36;

/// A token on one EVM chain.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Asset {
    /// In CAIP-2 form: `eip155:8453`.
    pub network: String,
    /// The token's contract address.
    pub address: String,
    /// Its name among the policy's `assets`.
    pub symbol: String,
    /// How many decimal places its atomic unit has.
    pub decimals: u32,
}

/// A table of tokens. The default lists USDC on ten chains.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assets(Vec<Asset>);

impl Default for Assets {
    fn default() -> Self {
        let usdc = |&(chain, address): &(u64, &str)| Asset {
            network: format!("eip155:{chain}"),
            address: address.into(),
            symbol: "USDC".into(),
            decimals: 6,
        };
        Self(USDC.iter().map(usdc).collect())
    }
}

impl Assets {
    /// Adds a token. A policy counts one whole token as 1, so list only what is worth that.
    pub fn with(
        mut self,
        network: &str,
        address: &str,
        symbol: &str,
        decimals: u32,
    ) -> Result<Self, Error> {
        let is_evm = network.strip_prefix("eip155:").is_some_and(|id| id.parse::<u64>().is_ok());
        let problem = match () {
            () if !is_evm => "its network must be an EVM chain, written as in eip155:8453",
            () if !is_address(address) => "its address must be 0x and 40 hex digits",
            () if decimals > MAX_DECIMALS => "it can have at most 36 decimals",
            () if self.find(network, address).is_some() => "it is listed already",
            () => {
                let (network, address, symbol) = (network.into(), address.into(), symbol.into());
                self.0.push(Asset { network, address, symbol, decimals });
                return Ok(self);
            }
        };
        Err(Error::invalid(format!("cannot list the asset {symbol:?}: {problem}")))
    }

    /// Every token in the table.
    pub fn list(&self) -> &[Asset] {
        &self.0
    }

    pub(crate) fn find(&self, network: &str, address: &str) -> Option<&Asset> {
        self.0.iter().find(|a| a.network == network && a.address.eq_ignore_ascii_case(address))
    }
}

impl Asset {
    /// What this many of its smallest units come to, rounded up. `None` if no amount is so large.
    pub(crate) fn amount(&self, units: &str) -> Option<Amount> {
        let millionths = format!("{units}000000");
        let whole_digits = millionths.len().saturating_sub(self.decimals.try_into().ok()?);
        let (whole, rest) = millionths.split_at_checked(whole_digits)?;
        let whole: u128 = if whole.is_empty() { 0 } else { whole.parse().ok()? };
        Amount::from_atomic(whole.checked_add(rest.bytes().any(|digit| digit != b'0').into())?).ok()
    }
}

/// A network in CAIP-2 form, if it is one of version 1's names; otherwise as it is.
pub(crate) fn caip2(network: &str) -> String {
    let named = NAMES.iter().find(|(name, _)| *name == network);
    named.map_or_else(|| network.into(), |(_, chain)| format!("eip155:{chain}"))
}
