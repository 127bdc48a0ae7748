//! The grammar, from the loosest binding to the tightest: `or`, `and`, `not`, comparisons, `+ -`, `* / %`, a sign, `^`.

use super::graph::{Id, Node};
use super::operation::{Binary, Unary};
use super::scope::{Scope, Text};
use crate::error::shortened;
use crate::{Cause, Error, Span, Suggestion, limits};

const OR: u8 = 1;
const AND: u8 = 2;
const COMPARISON: u8 = 3;
const SUM: u8 = 4;
const PRODUCT: u8 = 5;
const POWER: u8 = 6;

fn in_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Whether a formula can refer to `word`.
pub(crate) fn is_name(word: &str) -> bool {
    word.starts_with(|c: char| !c.is_numeric()) && word.chars().all(in_name) && !matches!(word, "and" | "or" | "not")
}

/// The names and numbers in `text`.
pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !in_name(c))
}

/// The token that `rest` starts with, which is empty at the end.
fn first_token(rest: &str) -> &str {
    let run = |from: usize, keep: fn(char) -> bool| rest[from..].find(|c| !keep(c)).map_or(rest.len(), |n| from + n);
    let length = match rest.chars().next() {
        None => 0,
        Some('0'..='9' | '.') => {
            let mantissa = run(0, |c| c.is_ascii_digit() || c == '.');
            match rest.as_bytes()[mantissa..] {
                [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] | [b'e' | b'E', b'0'..=b'9', ..] => {
                    run(mantissa + 2, |c| c.is_ascii_digit())
                }
                _ => mantissa,
            }
        }
        Some(c) if in_name(c) => run(0, in_name),
        Some(_) if ["<=", ">=", "==", "!=", "**", "&&", "||"].iter().any(|pair| rest.starts_with(pair)) => 2,
        Some(c) => c.len_utf8(),
    };
    &rest[..length]
}

/// The operation, how tightly it binds, and whether its operands change places.
fn infix(token: &str) -> Option<(Binary, u8, bool)> {
    Some(match token {
        "or" | "||" => (Binary::Or, OR, false),
        "and" | "&&" => (Binary::And, AND, false),
        "<" | ">" => (Binary::Less, COMPARISON, token == ">"),
        "<=" | ">=" => (Binary::LessOrEqual, COMPARISON, token == ">="),
        "==" => (Binary::Equal, COMPARISON, false),
        "!=" => (Binary::NotEqual, COMPARISON, false),
        "+" => (Binary::Add, SUM, false),
        "-" | "−" | "–" => (Binary::Subtract, SUM, false),
        "*" | "×" | "·" => (Binary::Multiply, PRODUCT, false),
        "/" => (Binary::Divide, PRODUCT, false),
        "%" => (Binary::Mod, PRODUCT, false),
        "^" | "**" => (Binary::Power, POWER, false),
        _ => return None,
    })
}

pub(super) fn parse(scope: &mut Scope, text: &Text, depth: usize) -> Result<Id, Error> {
    let mut parser = Parser { scope, text, token: "", offset: 0, depth };
    parser.advance();
    let root = parser.expression(OR)?;
    if parser.token.is_empty() { Ok(root) } else { Err(parser.stray()) }
}

struct Parser<'a> {
    scope: &'a mut Scope,
    text: &'a Text,
    token: &'a str,
    /// Where `token` starts.
    offset: usize,
    depth: usize,
}

impl Parser<'_> {
    fn advance(&mut self) {
        let rest = self.text.formula[self.offset + self.token.len()..].trim_start();
        self.offset = self.text.formula.len() - rest.len();
        self.token = first_token(rest);
    }

    fn eat(&mut self, token: &str) -> bool {
        let found = self.token == token;
        if found {
            self.advance();
        }
        found
    }

    fn span(&self, offset: usize, token: &str) -> Span {
        self.text.span_of(offset, token.len())
    }

    fn fault(&self, fault: &str, remedy: &str) -> Error {
        let fault = format!("{fault} in the formula `{}`", shortened(&self.text.formula));
        self.span(self.offset, self.token).invalid(fault, remedy)
    }

    /// The error for a token that follows a complete value.
    fn stray(&self) -> Error {
        let remedy = match self.token {
            "" => return self.fault("a bracket is not closed", "add `)`"),
            ")" => "remove it, or add the `(` that it closes",
            "=" => "write `==` to compare, or `<=` and `>=`",
            "," => "write decimals with a point, as in 0.5",
            "&" | "|" => "write `and` or `or`",
            "?" | "if" => "write a choice as if(condition, a, b)",
            token if token == "(" || token.starts_with(in_name) => "write `*` to multiply, and numbers without units",
            _ => "the operators are + - * / ^ % < <= > >= == != and or not",
        };
        self.fault(&format!("unexpected `{}`", shortened(self.token)), remedy)
    }

    /// Operands joined by the operators that bind at least as tightly as `level`.
    fn expression(&mut self, level: u8) -> Result<Id, Error> {
        self.depth += 1;
        if self.depth > limits::NESTING || self.scope.graph.nodes().len() > limits::OPERATIONS {
            return Err(self.past_limit());
        }
        let mut left = self.operand()?;
        // `a < b < c` is `a < b and b < c`.
        let mut last_compared = None;
        while let Some((operation, binds, swapped)) = infix(self.token).filter(|&(_, binds, _)| binds >= level) {
            self.advance();
            let right = self.expression(if binds == POWER { POWER } else { binds + 1 })?;
            let chained = last_compared.filter(|_| binds == COMPARISON);
            let (a, graph) = (chained.unwrap_or(left), &mut self.scope.graph);
            let result = if swapped { graph.binary(operation, right, a) } else { graph.binary(operation, a, right) };
            left = if chained.is_some() { graph.binary(Binary::And, left, result) } else { result };
            last_compared = (binds == COMPARISON).then_some(right);
        }
        self.depth -= 1;
        Ok(left)
    }

    fn past_limit(&self) -> Error {
        let remedy = "name inner parts under [definitions], each above its first use";
        let nesting = Cause::Limit { what: "the nesting of this formula", limit: limits::NESTING, remedy };
        self.text.span.error(if self.depth > limits::NESTING { nesting } else { Scope::too_many_operations() })
    }

    fn operand(&mut self) -> Result<Id, Error> {
        let (token, offset) = (self.token, self.offset);
        let (operation, level) = match token {
            "-" | "−" | "–" => (Some(Unary::Negate), POWER),
            "+" => (None, POWER),
            "not" | "!" => (Some(Unary::Not), COMPARISON),
            "(" => (None, OR),
            _ if is_name(token) => {
                self.advance();
                return if self.token == "(" { self.call(token, offset) } else { self.name(token, offset) };
            }
            _ => return self.number(),
        };
        self.advance();
        let inner = self.expression(level)?;
        if token == "(" && !self.eat(")") {
            return Err(self.stray());
        }
        Ok(operation.map_or(inner, |operation| self.scope.graph.add(Node::Unary(operation, inner))))
    }

    fn number(&mut self) -> Result<Id, Error> {
        let Ok(value) = self.token.parse() else {
            let fault = match self.token {
                "" => "the last value is missing".to_owned(),
                token => format!("`{}` is not a value", shortened(token)),
            };
            return Err(self.fault(&fault, "write a number, a name or `(` here"));
        };
        self.advance();
        Ok(self.scope.graph.number(value))
    }

    fn name(&mut self, name: &str, offset: usize) -> Result<Id, Error> {
        match self.scope.resolve(name, self.depth)? {
            Some(id) => Ok(id),
            None if let Some(remedy) = usual_remedy(name) => {
                Err(self.span(offset, name).invalid(format!("unknown name `{name}`"), remedy))
            }
            None if functions().any(|function| function == name) => {
                Err(self.span(offset, name).invalid(format!("`{name}` is a function"), format!("write {name}(...)")))
            }
            None => Err(self.span(offset, name).error(Suggestion::unknown("name", name, self.scope.names()))),
        }
    }

    fn call(&mut self, name: &str, offset: usize) -> Result<Id, Error> {
        if !functions().any(|function| function == name) {
            return Err(self.unknown_function(name, offset));
        }
        self.advance();
        let mut arguments = vec![self.expression(OR)?];
        while self.eat(",") {
            arguments.push(self.expression(OR)?);
        }
        if self.eat(")") { self.apply(name, offset, &arguments) } else { Err(self.stray()) }
    }

    fn unknown_function(&self, name: &str, offset: usize) -> Error {
        let span = self.span(offset, name);
        if self.scope.names().any(|known| known == name) {
            span.invalid(format!("`{name}` is not a function"), format!("write `{name}` alone, or {name} * (...)"))
        } else {
            span.error(Suggestion::unknown("function", name, functions()))
        }
    }

    fn apply(&mut self, name: &str, offset: usize, arguments: &[Id]) -> Result<Id, Error> {
        let unary = Unary::FUNCTIONS.iter().find(|function| function.0 == name).map(|function| function.1);
        let binary = Binary::FUNCTIONS.iter().find(|function| function.0 == name).map(|function| function.1);
        let graph = &mut self.scope.graph;
        match (unary, binary, arguments) {
            (None, None, &[condition, a, b]) => Ok(graph.add(Node::If(condition, a, b))),
            (Some(operation), _, &[a]) => Ok(graph.add(Node::Unary(operation, a))),
            (_, Some(operation), &[a, b]) => Ok(graph.binary(operation, a, b)),
            (_, Some(operation @ (Binary::Min | Binary::Max | Binary::Hypot)), &[a, _, ..]) => {
                Ok(arguments[1..].iter().fold(a, |a, &b| graph.binary(operation, a, b)))
            }
            _ => {
                let usage = unary.map(|_| "a").or(binary.map(|_| "a, b")).unwrap_or("condition, a, b");
                let fault = format!("`{name}` has the wrong number of arguments, {}", arguments.len());
                Err(self.span(offset, name).invalid(fault, format!("write {name}({usage}), and decimals with a point")))
            }
        }
    }
}

fn functions() -> impl Iterator<Item = &'static str> {
    let (unary, binary) = (Unary::FUNCTIONS.map(|function| function.0), Binary::FUNCTIONS.map(|function| function.0));
    ["if"].into_iter().chain(binary).chain(unary)
}

/// For names that people expect to exist, and that no spelling would mend.
fn usual_remedy(name: &str) -> Option<&'static str> {
    match name {
        "e" => Some("write exp(a) for e^a, or declare `e`"),
        "u" => Some("the equation is linear, so no formula may use its solution; a source -c * u is `reaction = c`"),
        _ => None,
    }
}
