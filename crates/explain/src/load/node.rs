//! A node's inputs and attributes.

use std::collections::HashMap;
use std::sync::Arc;

use certnet_onnx::{Attribute, Node};

use super::{Data, MAX_VALUE, Value};
use crate::Flaw;

/// A node, with the values that come before it.
pub(super) struct Call<'a> {
    pub node: &'a Node,
    pub values: &'a HashMap<String, Value>,
    /// Which of the node's outputs is wanted.
    pub output: usize,
}

impl Call<'_> {
    pub fn is(&self, operator: &str) -> bool {
        self.node.op_type == operator
    }

    /// Exporters leave an input out by an empty name, or by an empty tensor.
    pub fn has_input(&self, position: usize) -> bool {
        let is_empty = |name| self.values.get(name).is_some_and(|value| value.shape.contains(&0));
        self.node.input.get(position).is_some_and(|name| !name.is_empty() && !is_empty(name))
    }

    /// An input that has entries.
    pub fn input(&self, position: usize) -> Result<&Value, Flaw> {
        let name = self.node.input.get(position).ok_or(Flaw::Attribute("input"))?;
        let value = self.values.get(name).ok_or_else(|| Flaw::Undefined(name.clone()))?;
        if value.shape.contains(&0) { Err(Flaw::Size) } else { Ok(value) }
    }

    /// An input's layer and shape.
    pub fn variable(&self, position: usize) -> Result<(usize, &[usize]), Flaw> {
        match self.input(position)? {
            Value { shape, data: Data::Layer(layer), .. } => Ok((*layer, shape)),
            _ => Err(Flaw::NotVariable(position)),
        }
    }

    /// An input's entries and shape.
    pub fn constant(&self, position: usize) -> Result<(&[f32], &[usize]), Flaw> {
        match self.input(position)? {
            Value { shape, data: Data::Constant(entries), .. } => Ok((entries, shape)),
            _ => Err(Flaw::NotConstant(position)),
        }
    }

    /// As [`Call::constant`], for entries that a layer holds on to.
    pub fn weights(&self, position: usize) -> Result<(Arc<Vec<f32>>, &[usize]), Flaw> {
        match self.input(position)? {
            Value { shape, data: Data::Constant(entries), .. } => Ok((entries.clone(), shape)),
            _ => Err(Flaw::NotConstant(position)),
        }
    }

    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.node.attribute.iter().find(|attribute| attribute.name == name)
    }

    pub fn int(&self, name: &str, default: i64) -> i64 {
        self.attribute(name).map_or(default, |attribute| attribute.i.unwrap_or(0))
    }

    pub fn float(&self, name: &str, default: f32) -> f32 {
        self.attribute(name).map_or(default, |attribute| attribute.f.unwrap_or(0.0))
    }

    pub fn text(&self, name: &str, default: &'static str) -> &[u8] {
        let text = self.attribute(name).and_then(|attribute| attribute.s.as_deref());
        text.filter(|text| !text.is_empty()).unwrap_or(default.as_bytes())
    }

    /// An attribute of `count` lengths, which are at least `least`, and equal to it if it is absent.
    pub fn lengths(&self, name: &'static str, count: usize, least: usize) -> Result<Vec<usize>, Flaw> {
        let Some(attribute) = self.attribute(name) else { return Ok(vec![least; count]) };
        let length = |&length: &i64| usize::try_from(length).ok().filter(|length| (least..=MAX_VALUE).contains(length));
        let lengths: Option<Vec<_>> = attribute.ints.iter().map(length).collect();
        lengths.filter(|lengths| lengths.len() == count).ok_or(Flaw::Attribute(name))
    }

    /// Whole numbers that old operator sets give as an attribute, and new ones as the input at `position`.
    pub fn list(&self, position: usize, name: &str) -> Result<Vec<i64>, Flaw> {
        if self.has_input(position) {
            return Ok(self.constant(position)?.0.iter().map(|&entry| entry as i64).collect());
        }
        Ok(self.attribute(name).map_or(Vec::new(), |attribute| attribute.ints.clone()))
    }

    /// As [`Call::list`], for any numbers.
    pub fn numbers(&self, position: usize, name: &str) -> Result<Vec<f32>, Flaw> {
        if self.has_input(position) {
            return Ok(self.constant(position)?.0.into());
        }
        Ok(self.attribute(name).map_or(Vec::new(), |attribute| attribute.floats.clone()))
    }

    /// As [`Call::list`], for one number.
    pub fn number(&self, position: usize, name: &'static str, default: f32) -> Result<f32, Flaw> {
        match self.has_input(position).then(|| self.constant(position)).transpose()? {
            None => Ok(self.float(name, default)),
            Some((&[number], _)) => Ok(number),
            Some(_) => Err(Flaw::Attribute(name)),
        }
    }

    /// A position among `rank`, which counts from the end if it is negative.
    pub fn axis(&self, axis: i64, rank: usize) -> Result<usize, Flaw> {
        let axis = usize::try_from(if axis < 0 { axis + rank as i64 } else { axis });
        axis.ok().filter(|&axis| axis < rank).ok_or(Flaw::Attribute("axis"))
    }

    /// The list `axes`, in order and without repeats.
    pub fn axes(&self, rank: usize) -> Result<Vec<usize>, Flaw> {
        let mut axes =
            self.list(1, "axes")?.iter().map(|&axis| self.axis(axis, rank)).collect::<Result<Vec<_>, _>>()?;
        axes.sort_unstable();
        if axes.is_sorted_by(|a, b| a < b) { Ok(axes) } else { Err(Flaw::Attribute("axes")) }
    }
}
