//! How many tokens recent calls had, so that a call which continues one is bounded by it.
//!
//! A call continues another if it has the same settings, and a conversation that starts with all of
//! the other's. Only keyed hashes are kept, so no prompt is, and no caller can make two collide.

use crate::{
    Bill, Call, Quote,
    features::{items, kind, lists},
};
use outlay_core_types::Json;
use std::{
    collections::HashMap,
    hash::{BuildHasher, DefaultHasher, Hash, Hasher, RandomState},
    sync::{Mutex, MutexGuard, PoisonError},
};

/// At least so many calls are remembered, and at most twice as many.
const REMEMBERED: usize = 50_000;
/// Fields that change between the calls of a session, and that the model does not read.
const NOT_READ: &str = "metadata client_metadata safeguards diagnostics stream stream_options \
    max_tokens max_completion_tokens max_output_tokens";

/// The sizes of recent conversations.
#[derive(Debug, Default)]
pub struct Conversations {
    key: RandomState,
    /// Tokens by fingerprint, the newer first. When that is full, the older is forgotten.
    generations: Mutex<[HashMap<u64, u64>; 2]>,
}

impl Conversations {
    /// Keeps what a call's context came to, its answer included.
    pub fn remember(&self, quote: &Quote, bill: &Bill) {
        let (Some(fingerprint), Some(tokens)) = (quote.call.fingerprint, bill.context_tokens)
        else {
            return;
        };
        let by_id = bill.answer_id.as_deref().map(|id| self.key_of_answer(&quote.call, id));
        let [newer, older] = &mut *self.lock();
        if newer.len() >= REMEMBERED {
            *older = std::mem::take(newer);
        }
        newer.extend([fingerprint].into_iter().chain(by_id).map(|key| (key, tokens)));
    }

    /// A request's fingerprint. If it continues a known call, also that call's tokens and the new items.
    pub(crate) fn find<'a>(&self, call: &Call, body: &'a Json) -> (u64, Option<(u64, &'a [Json])>) {
        let (mut hasher, list) = (self.hasher_for(call), call.demand.conversation);
        for (key, value) in body.as_object().into_iter().flatten() {
            if key != list && !lists(NOT_READ, key) {
                key.hash(&mut hasher);
                feed(value, &mut hasher);
            }
        }
        let items = items(body, list);
        let prefixes: Vec<u64> = (items.iter())
            .map(|item| {
                feed(item, &mut hasher);
                hasher.finish()
            })
            .collect();
        let mut longest_first = prefixes.iter().enumerate().rev();
        let known =
            longest_first.find_map(|(last, &key)| Some((self.get(key)?, items.get(last + 1..)?)));
        (hasher.finish(), known)
    }

    /// The tokens in the context that ends with the answer of this id.
    pub(crate) fn after_answer(&self, call: &Call, id: &str) -> Option<u64> {
        self.get(self.key_of_answer(call, id))
    }

    fn key_of_answer(&self, call: &Call, id: &str) -> u64 {
        let mut hasher = self.hasher_for(call);
        ("answer", id).hash(&mut hasher);
        hasher.finish()
    }

    /// Each model has its own tokenizer.
    fn hasher_for(&self, call: &Call) -> DefaultHasher {
        let mut hasher = self.key.build_hasher();
        (call.provider.as_str(), call.api.tool, &call.model).hash(&mut hasher);
        hasher
    }

    fn get(&self, key: u64) -> Option<u64> {
        self.lock().iter().find_map(|generation| generation.get(&key).copied())
    }

    fn lock(&self) -> MutexGuard<'_, [HashMap<u64, u64>; 2]> {
        self.generations.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Clients move their cache marks from call to call, and wrap a text in a block to carry one.
/// Neither changes a token.
fn feed(value: &Json, hasher: &mut DefaultHasher) {
    fn unmarked(value: &Json) -> impl Iterator<Item = (&String, &Json)> {
        value
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(key, member)| *key != "cache_control" || kind(member) != Some("ephemeral"))
    }
    match value {
        Json::String(text) => ('"', text).hash(hasher),
        Json::Array(items) => match items.as_slice() {
            [block]
                if kind(block) == Some("text")
                    && unmarked(block).count() == 2
                    && block.get("text").is_some() =>
            {
                block.get("text").inspect(|text| feed(text, hasher));
            }
            _ => {
                ('[', items.len()).hash(hasher);
                items.iter().for_each(|item| feed(item, hasher));
            }
        },
        Json::Object(_) => {
            ('{', unmarked(value).count()).hash(hasher);
            for (key, member) in unmarked(value) {
                key.hash(hasher);
                feed(member, hasher);
            }
        }
        other => ('=', other.to_string()).hash(hasher),
    }
}
