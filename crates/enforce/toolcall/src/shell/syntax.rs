//! Finds the simple commands in shell text, wherever they are nested.
//!
//! It builds no tree and accepts more than a shell does: all that matters is that nothing which
//! could run is missed. Where it cannot be sure of that, it says so and reads on.

use super::{
    TooComplex,
    cursor::Cursor,
    redirection::Document,
    word::{Word, is_name, is_name_char},
};
use std::mem::take;

pub(super) const MAX_DEPTH: usize = 32;
const MAX_COMMANDS: usize = 4096;

#[derive(Default)]
pub(super) struct Script {
    pub(super) commands: Vec<Simple>,
    /// The text of here-documents and here-strings.
    pub(super) inputs: Vec<String>,
    pub(super) unclear: Option<&'static str>,
}

#[derive(Default)]
pub(super) struct Simple {
    pub(super) assignments: Vec<Word>,
    pub(super) words: Vec<Word>,
    pub(super) reads: Vec<Word>,
    pub(super) writes: Vec<Word>,
    pub(super) redirected: bool,
    piped: bool,
}

impl Simple {
    fn is_empty(&self) -> bool {
        self.assignments.is_empty() && self.words.is_empty() && !self.redirected
    }
}

pub(super) fn parse(text: &str) -> Result<Script, TooComplex> {
    let mut script = Script::default();
    Parser::new(text, &mut script, 0).list(false)?;
    Ok(script)
}

pub(super) struct Parser<'a> {
    pub(super) at: Cursor<'a>,
    pub(super) script: &'a mut Script,
    pub(super) depth: usize,
    /// Here-documents whose text starts after the next line break.
    pub(super) documents: Vec<Document>,
}

pub(super) type Parsed<T = ()> = Result<T, TooComplex>;

impl<'a> Parser<'a> {
    pub(super) fn new(text: &'a str, script: &'a mut Script, depth: usize) -> Self {
        Self { at: Cursor::new(text), script, depth, documents: Vec::new() }
    }

    pub(super) fn unclear(&mut self, why: &'static str) {
        self.script.unclear.get_or_insert(why);
    }

    pub(super) fn nested(&mut self, read: impl FnOnce(&mut Self) -> Parsed) -> Parsed {
        if self.depth >= MAX_DEPTH {
            return Err(TooComplex::DEEP);
        }
        self.depth += 1;
        read(self)?;
        self.depth -= 1;
        Ok(())
    }

    /// The commands of `$(...)` or `<(...)`, after the opening parenthesis.
    pub(super) fn substitution(&mut self) -> Parsed {
        let outer = take(&mut self.documents);
        self.nested(|parser| parser.list(true))?;
        if !std::mem::replace(&mut self.documents, outer).is_empty() {
            self.unclear("a here-document that leaves its substitution");
        }
        Ok(())
    }

    /// Commands up to the end of the text or, when `enclosed`, a closing parenthesis.
    pub(super) fn list(&mut self, enclosed: bool) -> Parsed {
        let mut simple = Simple::default();
        let mut open_cases = 0usize;
        loop {
            self.skip_blanks();
            if self.redirection(&mut simple)? {
                continue;
            }
            match self.at.peek() {
                None => {
                    if enclosed {
                        self.unclear("a parenthesis that is never closed");
                    }
                    return self.finish(simple);
                }
                Some('#') => drop(self.at.verbatim_until('\n')),
                Some(separator @ ('\n' | ';' | '&' | '|')) => {
                    self.at.next();
                    let piped = (separator == '|' && !self.at.eat("|"))
                        || (simple.piped && simple.is_empty());
                    self.finish(take(&mut simple))?;
                    simple.piped = piped;
                    if separator == '\n' {
                        self.read_documents()?;
                    }
                }
                Some('(') => {
                    if !simple.is_empty() || self.at.sees("((") {
                        self.unclear("a function, an array or arithmetic");
                    }
                    self.at.next();
                    self.finish(take(&mut simple))?;
                    self.nested(|parser| parser.list(true))?;
                }
                Some(')') => {
                    self.at.next();
                    match (open_cases, enclosed) {
                        (0, true) => return self.finish(simple),
                        (0, false) => self.unclear("a parenthesis that was never opened"),
                        _ => {}
                    }
                    self.finish(take(&mut simple))?;
                }
                Some(_) if simple.words.is_empty() && self.sees_assignment() => {
                    simple.assignments.push(self.word()?);
                }
                Some(_) => {
                    let word = self.word()?;
                    self.place(word, &mut simple, &mut open_cases)?;
                }
            }
        }
    }

    fn place(&mut self, word: Word, simple: &mut Simple, open_cases: &mut usize) -> Parsed {
        let reserved = word.unquoted().unwrap_or_default();
        if let [first, _] = simple.words.as_slice()
            && reserved == "do"
            && matches!(first.unquoted().as_deref(), Some("for" | "select"))
        {
            return self.finish(take(simple));
        }
        // After a pipe, `time` is the program of that name.
        let is_program = simple.piped && reserved == "time";
        if simple.is_empty() && !is_program && self.reserved_word(&reserved, open_cases)? {
            return Ok(());
        }
        simple.words.push(word);
        Ok(())
    }

    fn sees_assignment(&self) -> bool {
        let mut ahead = self.at;
        is_name(&ahead.take_while(is_name_char)) && (ahead.sees("=") || ahead.sees("+="))
    }

    /// Whether `word` only gives the line its structure, so that a command may follow it.
    fn reserved_word(&mut self, word: &str, open_cases: &mut usize) -> Parsed<bool> {
        match word {
            "!" if self.at.sees("(") => self.unclear("an extended pattern"),
            "!" | "{" | "}" | "if" | "then" | "elif" | "else" | "fi" => {}
            "while" | "until" | "do" | "done" => {}
            "time" => {
                for option in ["-p", "--"] {
                    self.skip_blanks();
                    let before = self.at;
                    if !(self.at.eat(option) && self.at.peek().is_none_or(ends_word)) {
                        self.at = before;
                    }
                }
            }
            "coproc" => self.unclear("a coprocess"),
            "function" => {
                self.unclear("a function");
                self.skip_blanks();
                self.word()?;
            }
            "case" => {
                self.unclear("a case statement");
                *open_cases += 1;
            }
            "esac" => *open_cases = open_cases.saturating_sub(1),
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn finish(&mut self, simple: Simple) -> Parsed {
        if self.script.commands.len() >= MAX_COMMANDS {
            return Err(TooComplex("more than 4096 commands"));
        }
        if !simple.is_empty() {
            self.script.commands.push(simple);
        }
        Ok(())
    }

    pub(super) fn skip_blanks(&mut self) {
        while self.at.next_if(|c| matches!(c, ' ' | '\t')).is_some() {}
    }
}

pub(super) fn ends_word(char: char) -> bool {
    matches!(char, ' ' | '\t' | '\n' | ';' | '&' | '|' | '<' | '>' | '(' | ')')
}
