//! Seeded policies and requests over one small vocabulary, so that they often meet.

use fastrand::Rng;
use outlay_core_types::Json;

const FIELDS: [&str; 9] =
    ["agent", "counterparty", "tool", "resource", "run", "team", "risk", "labels.c", "args.n"];

pub(crate) fn pick<T: Copy>(rng: &mut Rng, items: &[T]) -> T {
    *rng.choice(items).unwrap()
}

fn several(
    rng: &mut Rng,
    count: std::ops::RangeInclusive<usize>,
    mut one: impl FnMut(&mut Rng, usize) -> String,
) -> String {
    Vec::from_iter((0..rng.usize(count)).map(|at| one(rng, at))).join(", ")
}

fn words(field: &str) -> &'static [&'static str] {
    match field {
        "agent" => &["ada", "bob", "kid"],
        "counterparty" => &["acme", "Acme", "bolt"],
        "tool" => &["pay", "fs.read", "fs.write"],
        "resource" | "args.path" => &["/a", "/a/x", "/b/x", "/a/x/.env"],
        "args.command" => &["ls", "rm x", "git log"],
        "team" => &["ops", "dev"],
        "risk" => &["read", "write", "destructive"],
        _ => &["1", "2", "u"],
    }
}

fn pattern(rng: &mut Rng, field: &str) -> &'static str {
    match field {
        _ if field == "risk" || rng.bool() => pick(rng, words(field)),
        "resource" | "args.path" => pick(rng, &["/a/**", "/*/x", "**/.env", "/b/*", "**"]),
        "args.command" => pick(rng, &["rm *", "git *", "*x"]),
        "tool" => pick(rng, &["fs.*", "*"]),
        _ => pick(rng, &["a*", "*b*", "**"]),
    }
}

fn comparison(rng: &mut Rng) -> String {
    let order = pick(rng, &["lt", "lte", "lte", "gt", "gte", "eq"]);
    let sum = pick(rng, &[1, 2, 5, 10, 20]);
    let (fact, test) = match rng.u8(..20) {
        0..=3 => ("amount", format!(r#""{order}": {sum}"#)),
        4 => ("counterparty.total_24h", format!(r#""{order}": {sum}"#)),
        5 => ("history.h.count", format!(r#""{order}": {}"#, rng.u8(..4))),
        6 => (
            pick(rng, &["history.h.amount", "args.n", "quantities.t"]),
            format!(r#""{order}": {sum}"#),
        ),
        7 => {
            (pick(rng, &["trust.score", "risk.score"]), format!(r#""{order}": 0.{}"#, rng.u8(2..7)))
        }
        8 => ("action.risk", format!(r#""{order}": "{}""#, pick(rng, words("risk")))),
        9 => ("channel", format!(r#""eq": "{}""#, pick(rng, &["external", "internal"]))),
        10 => {
            let fact =
                pick(rng, &["amount", "tool", "args.n", "resource", "counterparty", "roi.ratio"]);
            (fact, format!(r#""state": "{}""#, pick(rng, &["absent", "measured"])))
        }
        11 if rng.u8(..3) == 0 => ("args.path", r#""eq": {"fact": "resource"}"#.into()),
        _ => {
            let texts =
                ["agent", "counterparty", "counterparty", "tool", "tool", "resource", "resource"];
            let rarer = ["team", "labels.c", "args.path", "args.command"];
            let fact = pick(rng, &[texts.as_slice(), &rarer].concat());
            let list = several(rng, 1..=2, |rng, _| format!("{:?}", pick(rng, words(fact))));
            let test = match rng.u8(..7) {
                0..=2 => format!(r#""in": [{list}]"#),
                3 => format!(r#""not_in": [{list}]"#),
                4 => format!(r#""contains": "{}""#, pick(rng, &["a", "x", "A", "e"])),
                _ => format!(r#""matches": "{}""#, pattern(rng, fact)),
            };
            (fact, test)
        }
    };
    format!(r#"{{"{fact}": {{{test}}}}}"#)
}

pub(crate) fn condition(rng: &mut Rng, depth: u8, leaf: fn(&mut Rng) -> String) -> String {
    let parts = |rng: &mut Rng| several(rng, 2..=3, |rng, _| condition(rng, depth - 1, leaf));
    match rng.u8(..if depth == 0 { 1 } else { 10 }) {
        0..=3 => leaf(rng),
        4..=6 => format!(r#"{{"all": [{}]}}"#, parts(rng)),
        7 => format!(r#"{{"any": [{}]}}"#, parts(rng)),
        8 => format!(r#"{{"not": {}}}"#, condition(rng, depth - 1, leaf)),
        _ => "{}".into(),
    }
}

fn sometimes(rng: &mut Rng, one_in: u8, member: impl FnOnce(&mut Rng) -> String) -> String {
    if rng.u8(..one_in) == 0 { format!(", {}", member(rng)) } else { String::new() }
}

fn rule(rng: &mut Rng, name: &str) -> String {
    let then = pick(rng, &["APPROVE", "APPROVE", "APPROVE", "REVIEW", "ESCALATE", "REJECT"]);
    let extras = [
        sometimes(rng, 6, |rng| format!(r#""priority": {}"#, rng.i8(-1..2))),
        sometimes(rng, 15, |_| r#""rewrite": {"cap": {"args.n": 5}}"#.into()),
        if then == "APPROVE" {
            String::new()
        } else {
            sometimes(rng, 8, |_| r#""mode": "observe""#.into())
        },
    ];
    let when = condition(rng, 2, comparison);
    format!(r#"{{"id": "{name}", "when": {when}, "then": "{then}"{}}}"#, extras.concat())
}

fn scope(rng: &mut Rng) -> String {
    let per = sometimes(rng, 3, |rng| match rng.u8(..6) {
        0 => r#""per": ["agent", "counterparty"]"#.into(),
        _ => format!(r#""per": "{}""#, pick(rng, &FIELDS)),
    });
    let filter = sometimes(rng, 4, |rng| {
        let field = pick(rng, &[FIELDS.as_slice(), &["args.path", "args.command"]].concat());
        format!(r#""match": {{"{field}": "{}"}}"#, pattern(rng, field))
    });
    per + &filter
}

fn window(rng: &mut Rng) -> &'static str {
    pick(rng, &["day", "day", "24h", "7h", "6h", "30d", "week", "month", "lifetime"])
}

fn envelope(rng: &mut Rng, name: &str) -> String {
    let (limit, window) = (pick(rng, &[0, 3, 5, 10, 10, 20, 20, 50]), window(rng));
    let body = match rng.u8(..10) {
        0 | 1 => format!(r#""limit": {limit}, "window": "action""#),
        2 if rng.bool() => {
            let step = pick(rng, &[r#""settled": 5"#, r#""payments": 2"#]);
            format!(
                r#""limit": 2, "window": "action", "earned": [{{{step}, "limit": {}}}]"#,
                limit + 3
            )
        }
        3 | 4 => format!(r#""count": {}, "window": "{window}""#, rng.u8(1..4)),
        5 if rng.bool() => {
            format!(
                r#""limit": {limit}, "unit": "t", "required": {}, "window": "{window}""#,
                rng.bool()
            )
        }
        _ => format!(r#""limit": {limit}, "window": "{window}""#),
    };
    let extras = [
        scope(rng),
        sometimes(rng, 4, |_| r#""hard": true"#.into()),
        sometimes(rng, 12, |_| r#""mode": "observe""#.into()),
    ];
    format!(r#"{{"name": "{name}", {body}{}}}"#, extras.concat())
}

pub(crate) fn policy(rng: &mut Rng) -> Json {
    let rules = several(rng, 1..=5, |rng, at| rule(rng, &format!("r{at}")));
    let [external, internal] =
        [1..=4, 0..=2].map(|count| several(rng, count, |rng, at| envelope(rng, &format!("e{at}"))));
    let extras = [
        sometimes(rng, 5, |_| r#""timezone": "Europe/Berlin""#.into()),
        sometimes(rng, 12, |_| r#""identity": {"required": true}"#.into()),
        sometimes(rng, 15, |_| r#""risk": {"review_at": 0.3}"#.into()),
        sometimes(rng, 15, |_| r#""sanctions": {"counterparties": ["bolt"]}"#.into()),
    ];
    let history = format!(r#"{{"h": {{"window": "{}"{}}}}}"#, window(rng), scope(rng));
    format!(
        r#"{{"version": 1, "name": "random", "rules": [{rules}], "history": {history},
            "envelopes": {{"external": [{external}], "internal": [{internal}]}}{}}}"#,
        extras.concat()
    )
    .parse()
    .unwrap()
}

/// The policy with one thing added, removed, moved, or changed as another random policy has it.
pub(crate) fn edited(rng: &mut Rng, original: &Json) -> Json {
    let (mut policy, donor) = (original.clone(), policy(rng));
    let members = policy.as_object_mut().unwrap();
    let (list, new) = match rng.u8(..7) {
        0 => {
            let key = pick(rng, &["timezone", "identity", "risk", "sanctions", "history"]);
            members.remove(key);
            members.extend(donor.get(key).map(|value| (key.into(), value.clone())));
            return policy;
        }
        1..=3 => (members.get_mut("rules"), rule(rng, "new")),
        _ => {
            let both = members.get_mut("envelopes").and_then(Json::as_object_mut);
            (both.unwrap().get_mut("external"), envelope(rng, "new"))
        }
    };
    let (Some(Json::Array(list)), new) = (list, new.parse::<Json>().unwrap()) else { panic!() };
    let at = rng.usize(..list.len());
    match rng.u8(..7) {
        6 => {
            let item = list.get_mut(at).and_then(Json::as_object_mut).unwrap();
            item.insert("per".into(), pick(rng, &FIELDS).into());
        }
        0 => list.insert(at, new),
        1 => drop(list.remove(at)),
        2 => list.swap(0, at),
        _ => {
            let key =
                pick(rng, &["when", "then", "limit", "window", "per", "match", "limit", "when"]);
            let item = list.get_mut(at).and_then(Json::as_object_mut).unwrap();
            item.remove(key);
            item.extend(new.get(key).map(|value| (key.into(), value.clone())));
        }
    }
    policy
}

/// One field of a request, in the policies' words, in another spelling, or made up.
pub(crate) fn field(rng: &mut Rng) -> (&'static str, Json) {
    let text = |rng: &mut Rng, field: &str| -> Json {
        let word = pick(rng, words(field));
        match rng.u8(..8) {
            0 if word.starts_with('/') => format!("/b/..{word}").into(),
            0 if field == "counterparty" => word.to_uppercase().into(),
            1 => format!("{word}{}", rng.u16(..)).into(),
            2 => format!("{word}/x{}", rng.u16(..)).into(),
            _ => word.into(),
        }
    };
    let number = |rng: &mut Rng| Json::from(pick(rng, &[0u64, 1, 1, 2, 3, 5, 6, 10, 20, 21]));
    let key = pick(
        rng,
        &[
            "agent",
            "counterparty",
            "tool",
            "resource",
            "run",
            "risk",
            "labels",
            "args",
            "args",
            "targets",
            "quantities",
            "channel",
        ],
    );
    let value = match key {
        _ if rng.u8(..6) == 0 => Json::Null,
        "risk" => pick(rng, words(key)).into(),
        "channel" => pick(rng, &["external", "external", "internal"]).into(),
        "labels" => Json::object([("c", text(rng, "labels.c"))]),
        "quantities" => Json::object([("t", number(rng))]),
        "targets" => {
            Json::array([Json::object([("kind", "path".into()), ("value", text(rng, "resource"))])])
        }
        "args" => {
            let line = Json::array([text(rng, "args.command"), text(rng, "args.command")]);
            let mut members = vec![
                ("n", if rng.u8(..4) == 0 { text(rng, "args.n") } else { number(rng) }),
                ("path", if rng.u8(..6) == 0 { number(rng) } else { text(rng, "args.path") }),
                ("command", if rng.bool() { line } else { text(rng, "args.command") }),
            ];
            members.retain(|_| rng.u8(..4) > 0);
            Json::object(members)
        }
        _ => text(rng, key),
    };
    (key, value)
}
