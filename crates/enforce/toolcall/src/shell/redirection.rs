//! Reads redirections, and the text of here-documents.

use super::{
    syntax::{Parsed, Parser, Simple},
    word::{Word, is_name_char},
};
use std::mem::take;

pub(super) struct Document {
    end: String,
    expands: bool,
    strips_tabs: bool,
}

impl Parser<'_> {
    /// Reads a redirection if one comes next.
    pub(super) fn redirection(&mut self, simple: &mut Simple) -> Parsed<bool> {
        const OPERATORS: [&str; 12] =
            ["<<<", "<<-", "<<", "<&", "<>", "<", "&>>", "&>", ">>", ">&", ">|", ">"];
        let mut ahead = self.at;
        let named = ahead.eat("{");
        let descriptor = ahead.take_while(|c| c.is_ascii_digit() || (named && is_name_char(c)));
        if (named && !ahead.eat("}"))
            || ahead.sees("<(")
            || ahead.sees(">(")
            || (ahead.sees("&") && !descriptor.is_empty())
        {
            return Ok(false);
        }
        let Some(operator) = OPERATORS.into_iter().find(|operator| ahead.eat(operator)) else {
            return Ok(false);
        };
        if named {
            self.unclear("a redirection that sets a variable");
        }
        (self.at, simple.redirected) = (ahead, true);
        self.skip_blanks();
        // The shell ends `>&-` at the dash, whatever follows it.
        if matches!(operator, "<&" | ">&") && self.at.eat("-") {
            return Ok(true);
        }
        let start = self.at;
        let word = self.word()?;
        let is_descriptor = |text: String| text.trim_end_matches('-').parse::<u32>().is_ok();
        match operator {
            _ if word.is_empty() && !word.has_quotes => self.unclear("a redirection to nothing"),
            "<<<" => self.script.inputs.push(word.text()),
            "<<" | "<<-" => {
                if self.at.since(start).contains(['$', '`']) {
                    self.unclear("an expansion in the marker of a here-document");
                }
                let (expands, strips_tabs) = (!word.has_quotes, operator == "<<-");
                self.documents.push(Document { end: word.text(), expands, strips_tabs });
            }
            "<&" | ">&" if is_descriptor(word.text()) => {}
            "<" | "<&" => simple.reads.push(word),
            _ => {
                // Bash expands the file name of `>&` a second time.
                if operator == ">&" && word.text().contains(['$', '`', '(']) {
                    self.unclear("an expansion after >&");
                }
                simple.writes.push(word);
            }
        }
        Ok(true)
    }

    pub(super) fn read_documents(&mut self) -> Parsed {
        for document in take(&mut self.documents) {
            let text = self.document_text(&document);
            if document.expands {
                Parser::new(&text, self.script, self.depth)
                    .nested(|parser| parser.quoted_until(None, &mut Word::default()))?;
            }
            self.script.inputs.push(text);
        }
        Ok(())
    }

    fn document_text(&mut self, document: &Document) -> String {
        let (mut text, mut line) = (String::new(), String::new());
        loop {
            let start = self.at;
            let piece = self.at.verbatim_until('\n');
            let more = self.at.next_verbatim().is_some();
            line.push_str(piece);
            let backslashes = piece.chars().rev().take_while(|&c| c == '\\').count();
            if more && document.expands && backslashes % 2 == 1 {
                line.pop();
                continue;
            }
            let whole = take(&mut line);
            let bare = if document.strips_tabs { whole.trim_start_matches('\t') } else { &whole };
            if bare == document.end || whole == document.end {
                return text;
            }
            if self.depth > 0 && bare.starts_with(&document.end) && bare.contains(')') {
                self.unclear("a here-document that ends with its substitution");
                self.at = start;
                return text;
            }
            text.extend([bare, "\n"]);
            if !more {
                self.unclear("a here-document that never ends");
                return text;
            }
        }
    }
}
