//! Spells syntax on one line, the same way however the source was laid out.

use quote::ToTokens;
use syn::{Attribute, FnArg, ReturnType, Signature, Visibility};

pub(super) fn spelt(syntax: &impl ToTokens) -> String {
    const TIGHTER: [(&str, &str); 14] = [
        (" ::", "::"),
        (":: ", "::"),
        (" <", "<"),
        ("< ", "<"),
        (" >", ">"),
        (" ,", ","),
        (" ;", ";"),
        (" :", ":"),
        (" (", "("),
        ("->(", "-> ("),
        ("& ", "&"),
        ("? ", "?"),
        ("$ ", "$"),
        ("crate::", ""),
    ];
    let loose = syntax.to_token_stream().to_string();
    let tight = TIGHTER.iter().fold(loose, |text, (from, to)| text.replace(from, to));
    // rustfmt adds a last comma when it breaks a list into lines.
    tight.replace(",>", ">").trim_end_matches(',').into()
}

/// A function without its parameters' names. That it is `const` is a promise of its own.
pub(super) fn signature(name: &str, own: &Signature) -> Vec<String> {
    let inputs = own.inputs.iter().map(|input| match input {
        FnArg::Receiver(receiver) => spelt(receiver).trim_start_matches("mut ").into(),
        FnArg::Typed(parameter) => spelt(&parameter.ty),
    });
    let inputs = inputs.collect::<Vec<_>>().join(", ");
    let keyword = if own.asyncness.is_some() { "async fn" } else { "fn" };
    let mut line = format!("{name}: {keyword}{}({inputs})", spelt(&own.generics));
    if let ReturnType::Type(_, output) = &own.output {
        line = format!("{line} -> {}", spelt(output));
    }
    if let Some(clause) = &own.generics.where_clause {
        line = format!("{line} {}", spelt(clause));
    }
    [Some(line), own.constness.as_ref().map(|_| format!("{name}: is const"))]
        .into_iter()
        .flatten()
        .collect()
}

/// Adds the conditions under which an item exists to each of its lines.
pub(super) fn gate(lines: Vec<String>, attributes: &[Attribute]) -> Vec<String> {
    let conditions = attributes.iter().filter(|attribute| attribute.path().is_ident("cfg"));
    let conditions: String = conditions.map(|own| format!(" if {}", spelt(&own.meta))).collect();
    lines.into_iter().map(|line| line + &conditions).collect()
}

pub(super) fn is_public(visibility: &Visibility, attributes: &[Attribute]) -> bool {
    matches!(visibility, Visibility::Public(_))
        && !has_attribute(attributes, "doc(hidden)")
        && !has_attribute(attributes, "cfg(test)")
}

pub(super) fn has_attribute(attributes: &[Attribute], wanted: &str) -> bool {
    attributes.iter().any(|attribute| spelt(&attribute.meta) == wanted)
}
