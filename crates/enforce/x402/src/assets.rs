//! The tokens that can be paid with. A seller's word on a token's name or decimals is never taken.

use crate::wire::is_address;
use outlay_core_types::Amount;
use outlay_protocol::Error;

/// USDC, with six decimals, by chain id. A test compares it with the official client's table.
const USDC: &[(u64, &str)] = &[
    (1, "0xA0b86991c6218b36c1d19D4a2e9Eb0cE3606eB48"),
    (50, "0xfA2958CB79b0491CC627c1557F441eF849Ca8eb1"),
    (51, "0xb5AB69F7bBada22B28e79C8FFAECe55eF1c771D4"),
    (137, "0x3c499c542cEF5E3811e1192ce70d8cC03d5c3359"),
    (143, "0x754704Bc059F8C67012fEd69BC8A327a5aafb603"),
    (1328, "0x4fCF1784B31630811181f670Aea7A7bEF803eaED"),
    (1329, "0xe15fC38F6D8c56aF07bbCBe3BAf5708A2Bf42392"),
    (5042, "0x3600000000000000000000000000000000000000"),
    (8453, "0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913"),
    (10143, "0x534b2f3A21130d7a60830c2Df862319e593943A3"),
    (38833, "0xA5b8BF902b2844dA17d4506cc827F7F1681735E7"),
    (42161, "0xaf88d065e77c8cC2239327C5EDb3A432268e5831"),
    (42220, "0xcebA9300f2b948710d2653dD7B07f33A8B32118C"),
    (43114, "0xB97EF9Ef8734C71904D8002F8b6Bc66Dd9c48a6E"),
    (84532, "0x036CbD53842c5426634e7929541eC2318f3dCF7e"),
    (421614, "0x75faf114eafb1BDbe2F0316DF893fd58CE46AA4d"),
    (5042002, "0x3600000000000000000000000000000000000000"),
    (11142220, "0x01C5C0122039549AD1493B8220cABEdD739BC44E"),
];

/// The same for bridged USDC. It is another asset, `USDC.e`, which a policy must list to accept.
const BRIDGED: &[(u64, &str)] = &[
    (36900, "0x9cb8142aEBBcdc60AF7c97Af897A67A8f3CA71C2"),
    (181228, "0x401eCb1D350407f13ba348573E5630B83638E30D"),
    (190415, "0x401eCb1D350407f13ba348573E5630B83638E30D"),
];

/// What version 1 of the protocol calls these chains.
const NAMES: &[(&str, u64)] = &[
    ("avalanche", 43114),
    ("base", 8453),
    ("base-sepolia", 84532),
    ("celo", 42220),
    ("ethereum", 1),
    ("monad", 143),
    ("monad-testnet", 10143),
    ("polygon", 137),
    ("sei", 1329),
    ("sei-testnet", 1328),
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

/// A table of tokens. The default lists USDC on every EVM chain on which the official client has it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assets(Vec<Asset>);

impl Default for Assets {
    fn default() -> Self {
        let of = |symbol: &'static str| {
            move |&(chain, address): &(u64, &str)| Asset {
                network: format!("eip155:{chain}"),
                address: address.into(),
                symbol: symbol.into(),
                decimals: 6,
            }
        };
        Self(USDC.iter().map(of("USDC")).chain(BRIDGED.iter().map(of("USDC.e"))).collect())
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
        // A program may list a token that a later release lists too, and its word stands.
        let is_other =
            |listed: &Asset| listed.decimals != decimals || !Self::default().0.contains(listed);
        let problem = match () {
            () if !is_evm => "its network must be an EVM chain, written as in eip155:8453",
            () if !is_address(address) => "its address must be 0x and 40 hex digits",
            () if decimals > MAX_DECIMALS => "it can have at most 36 decimals",
            () if self.find(network, address).is_some_and(is_other) => "it is listed already",
            () => {
                self.0.retain(|asset| !asset.is_at(network, address));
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
        self.0.iter().find(|asset| asset.is_at(network, address))
    }
}

impl Asset {
    fn is_at(&self, network: &str, address: &str) -> bool {
        self.network == network && self.address.eq_ignore_ascii_case(address)
    }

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
