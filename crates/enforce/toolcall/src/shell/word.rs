//! A shell word without its quotes, and the expansions that need no running shell.

use super::TooComplex;

const MAX_ALTERNATIVES: usize = 1024;
const MAX_BRACED_CHARS: usize = 4096;

#[derive(Clone, Debug, Default)]
pub(super) struct Word {
    letters: Vec<Letter>,
    /// Part of it is a variable or a command's output, and stands as it was written.
    pub(super) unknown: bool,
    pub(super) has_quotes: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Letter {
    char: char,
    quoted: bool,
}

const fn bare(char: char) -> Letter {
    Letter { char, quoted: false }
}

impl Word {
    pub(super) fn literal(text: &str) -> Self {
        let mut word = Self::default();
        word.push_quoted(text);
        word
    }

    pub(super) fn unknown(text: &str) -> Self {
        Self { unknown: true, ..Self::literal(text) }
    }

    pub(super) fn push(&mut self, char: char, quoted: bool) {
        self.letters.push(Letter { char, quoted });
    }

    pub(super) fn push_quoted(&mut self, text: &str) {
        self.letters.extend(text.chars().map(|char| Letter { char, quoted: true }));
    }

    pub(super) fn is_empty(&self) -> bool {
        self.letters.is_empty()
    }

    pub(super) fn text(&self) -> String {
        self.letters.iter().map(|letter| letter.char).collect()
    }

    /// Its text, if no quote keeps it from being a reserved word.
    pub(super) fn unquoted(&self) -> Option<String> {
        (!self.has_quotes && !self.unknown).then(|| self.text())
    }

    /// The word as a file pattern, if it has a wildcard outside quotes.
    pub(super) fn pattern(&self) -> Option<String> {
        let has = |char| self.letters.contains(&bare(char));
        let spell = |letter: &Letter| match letter.char {
            '*' | '?' | '[' | ']' if letter.quoted => format!("[{}]", letter.char),
            other => other.into(),
        };
        (has('*') || has('?') || (has('[') && has(']')))
            .then(|| self.letters.iter().map(spell).collect::<String>().replace("[^", "[!"))
    }

    /// Whether it holds a range such as `{a..z}`.
    pub(super) fn has_range(&self) -> bool {
        self.letters.split(|&letter| letter == bare('{')).skip(1).any(|after| {
            let end = after.iter().position(|&letter| letter == bare('}'));
            let inside = end.and_then(|end| after.get(..end)).unwrap_or_default();
            inside.windows(2).any(|pair| pair == [bare('.'); 2])
        })
    }

    /// The words that `a{b,c}` stands for.
    pub(super) fn alternatives(self) -> Result<Vec<Self>, TooComplex> {
        let (mut done, mut waiting) = (Vec::new(), vec![self]);
        while let Some(word) = waiting.pop() {
            match word.first_braces()? {
                Some(words) => waiting.extend(words.into_iter().rev()),
                None if word.is_empty() && !word.has_quotes => {}
                None => done.push(word),
            }
            if done.len() + waiting.len() > MAX_ALTERNATIVES {
                return Err(TooComplex("braces that make more than 1024 words"));
            }
        }
        Ok(done)
    }

    fn first_braces(&self) -> Result<Option<Vec<Self>>, TooComplex> {
        // For each open brace, its place and those of its commas.
        let mut open: Vec<Vec<usize>> = Vec::new();
        for (at, letter) in self.letters.iter().enumerate().filter(|(_, letter)| !letter.quoted) {
            match letter.char {
                '{' => open.push(vec![at]),
                ',' => open.last_mut().into_iter().for_each(|marks| marks.push(at)),
                '}' => match open.pop() {
                    Some(_) if self.letters.len() > MAX_BRACED_CHARS => {
                        return Err(TooComplex("braces in a word of more than 4096 characters"));
                    }
                    Some(mut marks) if marks.len() > 1 => {
                        marks.push(at);
                        return Ok(self.split_at_marks(&marks));
                    }
                    _ => {}
                },
                _ => {}
            }
        }
        Ok(None)
    }

    fn split_at_marks(&self, marks: &[usize]) -> Option<Vec<Self>> {
        let before = self.letters.get(..*marks.first()?)?;
        let after = self.letters.get(marks.last()? + 1..)?;
        (marks.iter().zip(marks.iter().skip(1)))
            .map(|(&from, &to)| {
                let letters = [before, self.letters.get(from + 1..to)?, after].concat();
                Some(Self { letters, ..*self })
            })
            .collect()
    }

    /// Whether a brace list is left open or closed twice, where shells disagree.
    pub(super) fn has_odd_braces(&self) -> bool {
        ['{', ',', '}'].into_iter().all(|char| self.letters.contains(&bare(char)))
    }
}

pub(super) fn is_name_char(char: char) -> bool {
    char.is_ascii_alphanumeric() || char == '_'
}

pub(super) fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit()) && text.chars().all(is_name_char)
}
