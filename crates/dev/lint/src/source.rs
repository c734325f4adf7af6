//! Source files as flat lists of tokens, so that comments and strings are never taken for code.

use crate::{Result, files};
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use std::path::{Path, PathBuf};

/// A Rust file, as tokens.
pub struct Source {
    /// Where the file is.
    pub path: PathBuf,
    /// Its tokens, in order.
    pub tokens: Vec<Token>,
}

/// A word, a literal, one mark of punctuation or one bracket.
pub struct Token {
    /// The token as it is written.
    pub text: String,
    /// The line that it stands on.
    pub line: usize,
    /// How many brackets are open around it.
    pub depth: usize,
    /// Whether it is part of an item under `#[cfg(test)]`.
    pub in_test: bool,
}

impl Source {
    /// Reads every Rust file below a folder.
    pub fn all_in(folder: &Path) -> Result<Vec<Self>> {
        files::below(folder, "rs")?.into_iter().map(Self::read).collect()
    }

    fn read(path: PathBuf) -> Result<Self> {
        let stream: TokenStream = files::read(&path)?.parse().map_err(|error| {
            let error: proc_macro2::LexError = error;
            format!("{}:{}: this is not Rust", path.display(), error.span().start().line)
        })?;
        let mut tokens = Vec::new();
        flatten(stream, 0, false, &mut tokens);
        Ok(Self { path, tokens })
    }

    /// Each token, with those before it and those from it on.
    pub fn places(&self) -> impl Iterator<Item = (&Token, &[Token], &[Token])> {
        self.tokens.iter().enumerate().map(|(at, token)| {
            let (before, rest) = self.tokens.split_at(at);
            (token, before, rest)
        })
    }

    /// The files and folders of the modules that it declares for tests alone.
    pub fn test_modules(&self) -> impl Iterator<Item = PathBuf> {
        let folder = files::module_folder(&self.path);
        let names = self.places().filter_map(|(token, _, rest)| match rest {
            [_, name, end, ..] if token.in_test && token.text == "mod" && end.text == ";" => {
                Some(&name.text)
            }
            _ => None,
        });
        names.flat_map(move |name| [folder.join(name), folder.join(format!("{name}.rs"))])
    }
}

/// Whether the tokens start with these space-separated ones.
pub fn starts(tokens: &[Token], words: &str) -> bool {
    let mut tokens = tokens.iter();
    words.split(' ').all(|word| tokens.next().is_some_and(|token| token.text == word))
}

/// Whether the tokens end with these space-separated ones.
pub fn ends(tokens: &[Token], words: &str) -> bool {
    let mut tokens = tokens.iter();
    words.rsplit(' ').all(|word| tokens.next_back().is_some_and(|token| token.text == word))
}

fn flatten(stream: TokenStream, depth: usize, all_in_test: bool, out: &mut Vec<Token>) {
    let mut in_test = all_in_test;
    for tree in stream {
        let line = tree.span().start().line;
        let token = |text: &str| Token { text: text.into(), line, depth, in_test };
        let ends_item = match &tree {
            TokenTree::Group(group) => {
                let (open, close) = match group.delimiter() {
                    Delimiter::Brace => ("{", "}"),
                    Delimiter::Bracket => ("[", "]"),
                    Delimiter::Parenthesis | Delimiter::None => ("(", ")"),
                };
                out.push(token(open));
                flatten(group.stream(), depth + 1, in_test, out);
                out.push(token(close));
                open == "{"
            }
            _ => {
                let text = tree.to_string();
                let raw_word =
                    text.strip_prefix("r#").filter(|_| matches!(tree, TokenTree::Ident(_)));
                out.push(token(raw_word.unwrap_or(&text)));
                // A comma ends a field or a variant.
                text == ";" || text == ","
            }
        };
        in_test = all_in_test || in_test && !ends_item || ends(out, "# [ cfg ( test ) ]");
    }
}
