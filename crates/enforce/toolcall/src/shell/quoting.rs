//! Reads one word: its quotes, its escapes, and the commands substituted into it.

use super::{
    syntax::{Parsed, Parser, ends_word},
    word::{Word, is_name, is_name_char},
};

const OPEN_QUOTE: &str = "a quote that is never closed";

impl<'a> Parser<'a> {
    pub(super) fn word(&mut self) -> Parsed<Word> {
        let mut word = Word::default();
        loop {
            let start = self.at;
            if self.at.eat("<(") || self.at.eat(">(") {
                self.substitution()?;
                word.push_quoted(self.at.since(start));
                word.unknown = true;
            } else if self.at.peek().is_none_or(ends_word) {
                return Ok(word);
            } else {
                self.unquoted_part(&mut word)?;
            }
        }
    }

    /// Text in double quotes, or with no `end` that of a here-document.
    pub(super) fn quoted_until(&mut self, end: Option<char>, word: &mut Word) -> Parsed {
        loop {
            match self.at.next() {
                next if next == end => return Ok(()),
                None => {
                    self.unclear(OPEN_QUOTE);
                    return Ok(());
                }
                Some('\\') => match self.at.next_verbatim() {
                    Some(escaped @ ('$' | '`' | '"' | '\\')) => word.push(escaped, true),
                    other => ['\\'].into_iter().chain(other).for_each(|c| word.push(c, true)),
                },
                Some('$') => match self.constant_document() {
                    Some(text) => word.push_quoted(text),
                    None => self.dollar(word)?,
                },
                Some('`') => self.backquotes(word, end.is_some())?,
                Some(other) => word.push(other, true),
            }
        }
    }

    fn unquoted_part(&mut self, word: &mut Word) -> Parsed {
        if self.at.eat("$'") {
            word.has_quotes = true;
            self.escapes_until_quote(word);
            return Ok(());
        }
        if self.at.eat("$\"") || self.at.eat("\"") {
            word.has_quotes = true;
            return self.quoted_until(Some('"'), word);
        }
        match self.at.next() {
            Some('\\') => {
                word.has_quotes = true;
                word.push(self.at.next_verbatim().unwrap_or('\\'), true);
            }
            Some('\'') => {
                word.has_quotes = true;
                word.push_quoted(self.at.verbatim_until('\''));
                if self.at.next_verbatim().is_none() {
                    self.unclear(OPEN_QUOTE);
                }
            }
            Some('$') => self.dollar(word)?,
            Some('`') => self.backquotes(word, false)?,
            other => other.into_iter().for_each(|char| word.push(char, false)),
        }
        Ok(())
    }

    /// The text of `(cat <<'EOF' … EOF)` after a `$` in double quotes, which is how agents write a
    /// message of several lines. Any other form is left to be read as a substitution.
    fn constant_document(&mut self) -> Option<&'a str> {
        let mut ahead = self.at;
        ahead.eat("(cat").then_some(())?;
        ahead.take_while(|c| c == ' ');
        ahead.eat("<<").then_some(())?;
        ahead.take_while(|c| c == ' ');
        let quote = ahead.next_if(|c| matches!(c, '\'' | '"'))?;
        let marker = Some(ahead.verbatim_until(quote)).filter(|marker| is_name(marker))?;
        ahead.next_verbatim();
        (ahead.next_verbatim()? == '\n').then_some(())?;
        let (start, mut depth) = (ahead, 0usize);
        let text = loop {
            let (before, line) = (ahead, ahead.verbatim_until('\n'));
            ahead.next_verbatim()?;
            if line.starts_with(marker) {
                break (line == marker).then(|| before.since(start))?;
            }
            // Old versions of Bash end the substitution at a parenthesis that was never opened.
            for bracket in line.chars().filter(|c| matches!(c, '(' | ')')) {
                depth = if bracket == '(' { depth + 1 } else { depth.checked_sub(1)? };
            }
        };
        ahead.take_while(|c| matches!(c, ' ' | '\t' | '\n'));
        ahead.eat(")").then_some(())?;
        self.at = ahead;
        Some(text.trim_end_matches('\n'))
    }

    /// What follows a `$`.
    fn dollar(&mut self, word: &mut Word) -> Parsed {
        let start = self.at;
        if self.at.sees("((") {
            self.arithmetic()?;
        } else if self.at.eat("(") {
            self.substitution()?;
        } else if self.at.eat("{") {
            self.parameter()?;
        } else if self.at.next_if(|c| c.is_ascii_digit() || "@*#?-$!".contains(c)).is_none() {
            let is_plain = self.at.take_while(is_name_char).is_empty();
            if self.at.sees("[") {
                self.unclear("arithmetic");
            } else if is_plain {
                word.push('$', true);
                return Ok(());
            }
        }
        let written = self.at.since(start);
        let mut after = self.at;
        after.eat("\"");
        let is_whole_folder = after.peek().is_none_or(|c| c == '/' || ends_word(c));
        if word.is_empty() && matches!(written, "HOME" | "{HOME}") && is_whole_folder {
            word.push('~', false);
        } else {
            word.push('$', true);
            word.push_quoted(written);
            word.unknown = true;
        }
        Ok(())
    }

    /// A variable in arithmetic is evaluated, and its value can hold a command.
    fn arithmetic(&mut self) -> Parsed {
        let mut ahead = self.at;
        ahead.eat("((");
        ahead.take_while(|c| c.is_ascii_digit() || " +-*/%".contains(c));
        if ahead.eat("))") {
            self.at = ahead;
            return Ok(());
        }
        self.unclear("arithmetic");
        self.at.next();
        self.substitution()
    }

    /// What follows `${`.
    fn parameter(&mut self) -> Parsed {
        if is_name(&self.at.take_while(is_name_char)) && self.at.eat("}") {
            return Ok(());
        }
        self.unclear("an operation on a variable");
        self.nested(|parser| {
            while parser.at.peek().is_some() && !parser.at.eat("}") {
                parser.unquoted_part(&mut Word::default())?;
            }
            Ok(())
        })
    }

    fn backquotes(&mut self, word: &mut Word, in_quotes: bool) -> Parsed {
        let start = self.at;
        let mut inner = String::new();
        loop {
            match self.at.next() {
                Some('`') => break,
                None => {
                    self.unclear(OPEN_QUOTE);
                    break;
                }
                Some('\\') => match self.at.next_verbatim() {
                    Some(escaped @ ('$' | '`' | '\\')) => inner.push(escaped),
                    Some('"') if in_quotes => inner.push('"'),
                    other => inner.extend(['\\'].into_iter().chain(other)),
                },
                Some(other) => inner.push(other),
            }
        }
        word.push('`', true);
        word.push_quoted(self.at.since(start));
        word.unknown = true;
        Parser::new(&inner, self.script, self.depth).nested(|parser| parser.list(false))
    }

    /// The text of `$'...'`.
    fn escapes_until_quote(&mut self, word: &mut Word) {
        loop {
            match self.at.next_verbatim() {
                None => return self.unclear(OPEN_QUOTE),
                Some('\'') => return,
                Some('\\') => match self.escape() {
                    Some(char) => word.push(char, true),
                    None => self.unclear("an unusual escape"),
                },
                Some(other) => word.push(other, true),
            }
        }
    }

    fn escape(&mut self) -> Option<char> {
        let start = self.at;
        let (radix, most_digits) = match self.at.next_verbatim()? {
            'n' => return Some('\n'),
            't' => return Some('\t'),
            'r' => return Some('\r'),
            'e' | 'E' => return Some('\u{1b}'),
            same @ ('\\' | '\'' | '"' | '?') => return Some(same),
            'x' => (16, 2),
            'u' => (16, 4),
            'U' => (16, 8),
            '0'..='7' => {
                self.at = start;
                (8, 3)
            }
            _ => return None,
        };
        let mut code = 0;
        for _ in 0..most_digits {
            let mut ahead = self.at;
            let Some(digit) = ahead.next_verbatim().and_then(|c| c.to_digit(radix)) else { break };
            (self.at, code) = (ahead, code * radix + digit);
        }
        // Zero cuts the word short, and the rest depends on the locale.
        char::from_u32(code).filter(|&char| char != '\0' && char.is_ascii())
    }
}
