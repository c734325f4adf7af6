//! What an action touches, and the one spelling under which it is compared.

use crate::{Name, invisible::in_version_1};
use alloc::{borrow::Cow, string::String, vec::Vec};
use serde::{Deserialize, Serialize};

/// Bounds the work on a name made of nothing but layers of spaces and slashes.
const MAX_FOLD_PASSES: usize = 8;

/// One thing that an action touches. `kind` is free-form: `path`, `url`, `table`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Resource {
    /// What sort of thing it is, such as `path` or `url`.
    pub kind: Name,
    /// The thing itself.
    pub value: Name,
}

impl Resource {
    /// A resource of this kind.
    pub fn new(kind: &str, value: &str) -> Self {
        Self { kind: Name::new(kind), value: Name::new(value) }
    }

    /// A resource whose kind is told from its text: `url`, `path` or `name`.
    pub fn inferred(value: &str) -> Self {
        let kind = match split_scheme(value) {
            Some(_) => "url",
            None if value.starts_with(['/', '.', '~']) => "path",
            None => "name",
        };
        Self { kind: kind.into(), value: Name::new(value) }
    }

    pub(crate) fn normalized(&self) -> Self {
        match normalize(&self.value) {
            Cow::Borrowed(_) => self.clone(),
            Cow::Owned(value) => Self { kind: self.kind.clone(), value: value.into() },
        }
    }
}

/// The spelling under which a resource or address is compared and counted.
///
/// A path loses `.`, `..`, doubled slashes and a final slash. So does a URL's path; its scheme and
/// host are lower-cased, and it loses a default port and needless percent-encoding; a web URL loses
/// its user too. A `0x` address is lower-cased.
///
/// ```
/// use outlay_core_types::normalize;
/// assert_eq!(normalize("/srv//app/../../etc/./shadow"), "/etc/shadow");
/// assert_eq!(normalize("HTTPS://Shop.Example:443/a/%2e%2e/b?Q=1"), "https://shop.example/b?Q=1");
/// ```
pub fn normalize(text: &str) -> Cow<'_, str> {
    let normal = if let Some((scheme, rest)) = split_scheme(text) {
        normalize_url(scheme, rest)
    } else if is_address(text) {
        text.to_ascii_lowercase()
    } else if text.contains('/') && !is_clean_path(text) {
        let path = normalize_path(text);
        if is_address(&path) { path.to_ascii_lowercase() } else { path }
    } else {
        return text.into();
    };
    if normal == text { text.into() } else { normal.into() }
}

/// A name with no surrounding space, in lower case. Stored policies spell names so, and it never
/// changes. To compare two names, use [`crate::Semantics::fold`].
pub fn fold(text: &str) -> String {
    let pass = |text: &str| {
        fold_case(&normalize(text.trim_matches(|c: char| c.is_whitespace() || in_version_1(c))))
    };
    let mut folded = pass(text);
    // Dropping a slash can uncover more space, as in `acme /`.
    if text.contains('/') {
        for _ in 1..MAX_FOLD_PASSES {
            match pass(&folded) {
                again if again == folded => break,
                again => folded = again,
            }
        }
    }
    folded
}

/// The letter case of [`fold`] alone, for a pattern or a fragment of a name.
pub fn fold_case(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    // Through upper case, so that letters with two lower-case forms fold to one.
    text.chars()
        .flat_map(char::to_lowercase)
        .flat_map(char::to_uppercase)
        .flat_map(char::to_lowercase)
        .collect()
}

fn is_address(text: &str) -> bool {
    let digits = text.strip_prefix("0x").or_else(|| text.strip_prefix("0X"));
    digits.is_some_and(|digits| digits.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

fn split_scheme(text: &str) -> Option<(&str, &str)> {
    let is_scheme = |c: char| c.is_ascii_alphanumeric() || matches!(c, '+' | '-' | '.');
    let (scheme, rest) = text.split_at_checked(text.find(|c| !is_scheme(c))?)?;
    let rest = rest.strip_prefix("://")?;
    scheme.starts_with(|c: char| c.is_ascii_alphabetic()).then_some((scheme, rest))
}

fn is_clean_path(path: &str) -> bool {
    let relative = path.strip_prefix('/').unwrap_or(path);
    relative.split('/').all(|segment| !matches!(segment, "" | "." | ".."))
}

fn normalize_path(path: &str) -> String {
    let absolute = path.starts_with('/');
    let mut kept: Vec<&str> = Vec::new();
    for segment in path.split('/') {
        match segment {
            "" | "." => {}
            ".." if kept.last().is_some_and(|&last| last != "..") => drop(kept.pop()),
            ".." if absolute => {}
            _ => kept.push(segment),
        }
    }
    match (absolute, kept.is_empty()) {
        (true, _) => ["/", &kept.join("/")].concat(),
        (false, true) => ".".into(),
        (false, false) => kept.join("/"),
    }
}

fn normalize_url(scheme: &str, rest: &str) -> String {
    fn cut<'a>(text: &'a str, at: &[char]) -> (&'a str, &'a str) {
        text.find(at).and_then(|index| text.split_at_checked(index)).unwrap_or((text, ""))
    }
    let scheme = scheme.to_ascii_lowercase();
    let default_port = match scheme.as_str() {
        "http" | "ws" => Some(":80"),
        "https" | "wss" => Some(":443"),
        _ => None,
    };
    let is_web = default_port.is_some();
    let (location, query) = cut(rest, &['?', '#']);
    let mut location = Cow::from(location);
    if is_web && location.contains('\\') {
        // Browsers read it as a slash. Clients disagree on the host of `a\@b`, so it is neither.
        let is_disputed = cut(&location, &['/']).0.contains('@');
        location = location.replace('\\', if is_disputed { "%5c/" } else { "/" }).into();
    }
    let (authority, path) = cut(&location, &['/']);
    let (user, host) = authority.rsplit_once('@').map_or((None, authority), |(u, h)| (Some(u), h));
    let user = user.filter(|_| !is_web);
    let mut host = host.trim_end_matches('.');
    while let Some(bare) = default_port.and_then(|port| host.strip_suffix(port)) {
        host = bare.trim_end_matches('.');
    }
    let host = host.to_lowercase();
    let path =
        if path.is_empty() { String::new() } else { normalize_path(&decode_unreserved(path)) };
    // A slash always parts the host from a query, so that a pattern cannot take one for the other.
    let path = match path.as_str() {
        "" | "/" if !query.is_empty() => "/",
        "/" if !host.is_empty() => "",
        path => path,
    };
    [scheme.as_str(), "://", user.unwrap_or(""), user.map_or("", |_| "@"), &host, path, query]
        .concat()
}

/// RFC 3986 makes `%2e` and `.` the same character, and servers treat them so.
fn decode_unreserved(path: &str) -> String {
    let mut pieces = path.split('%');
    let mut decoded = String::from(pieces.next().unwrap_or(""));
    for piece in pieces {
        // After a stray `%`, a decoded digit would spell an escape that nobody wrote.
        let follows_stray = matches!(decoded.as_bytes(), [.., b'%'] | [.., b'%', _]);
        let unreserved = piece.split_at_checked(2).and_then(|(hex, rest)| {
            let byte = u8::from_str_radix(hex, 16).ok()?;
            let is_unreserved = byte.is_ascii_alphanumeric() || b"-._~".contains(&byte);
            (is_unreserved && !(follows_stray && byte.is_ascii_hexdigit())).then_some((byte, rest))
        });
        let (byte, rest) = unreserved.unwrap_or((b'%', piece));
        decoded.push(byte.into());
        decoded.push_str(rest);
    }
    decoded
}
