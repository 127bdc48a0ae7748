//! The sections of a mesh file. Nothing is allocated from a count: storage grows as items are read.

use std::collections::HashMap;

use super::content::{Content, ElementType};
use super::scanner::{Encoding, Scanner};
use super::{GmshError, GmshFault};
use crate::Point;
use crate::catalogue::NONE;

type Result<T> = std::result::Result<T, GmshError>;

pub(super) fn read(bytes: &[u8]) -> Result<Content> {
    let scanner = Scanner::new(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes));
    let mut reader =
        Reader { scanner, content: Content::default(), entities: HashMap::new(), tags: NodeTags::default() };
    let in_blocks = reader.format()?;
    loop {
        match reader.scanner.word() {
            b"" => return Ok(reader.content),
            b"$PhysicalNames" => reader.names()?,
            b"$Entities" if in_blocks => reader.entities()?,
            b"$PartitionedEntities" => return Err(reader.scanner.error(GmshFault::Partitioned)),
            b"$Nodes" if in_blocks => reader.node_blocks()?,
            b"$Nodes" => reader.node_list(false)?,
            b"$ParametricNodes" if !in_blocks => reader.node_list(true)?,
            b"$Elements" if in_blocks => reader.element_blocks()?,
            b"$Elements" => reader.element_list()?,
            header @ [b'$', _, ..] => reader.scanner.skip_section(header)?,
            word => return Err(reader.scanner.unexpected("a section such as `$Nodes`", word)),
        }
    }
}

struct Reader<'a> {
    scanner: Scanner<'a>,
    content: Content,
    /// The label of each entity, by dimension and tag.
    entities: HashMap<(i32, i32), u32>,
    tags: NodeTags,
}

/// The position of each node, by tag: in a table while the tags are near their count, and in a map otherwise.
#[derive(Default)]
struct NodeTags {
    /// [`NONE`] for a tag that is not here.
    table: Vec<u32>,
    map: HashMap<u64, u32>,
    count: u32,
}

impl NodeTags {
    #[inline]
    fn get(&self, tag: u64) -> Option<u32> {
        let listed = usize::try_from(tag).ok().and_then(|tag| self.table.get(tag).copied());
        listed.filter(|&node| node != NONE).or_else(|| self.map.get(&tag).copied())
    }

    fn push(&mut self, tag: u64) {
        if tag < 16 * u64::from(self.count) + (1 << 20) {
            self.table.resize(self.table.len().max(tag as usize + 1), NONE);
            self.table[tag as usize] = self.count;
        } else {
            self.map.insert(tag, self.count);
        }
        self.count += 1;
    }
}

impl Reader<'_> {
    /// Reads the header, and says whether the file has the blocks of version 4.
    fn format(&mut self) -> Result<bool> {
        let scanner = &mut self.scanner;
        loop {
            match scanner.word() {
                b"$MeshFormat" => break,
                b"$Comments" => scanner.skip_section(b"$Comments")?,
                b"$NOD" => return Err(scanner.error(GmshFault::Version { version: "1".to_owned() })),
                _ => return Err(scanner.error(GmshFault::NotGmsh)),
            }
        }
        let version: f64 = scanner.text("the format's version")?;
        let in_blocks = version == 4.1;
        if !in_blocks && !(2.0..3.0).contains(&version) {
            return Err(scanner.error(GmshFault::Version { version: format!("{version:?}") }));
        }
        let binary = match scanner.word() {
            b"0" => false,
            b"1" => true,
            word => return Err(scanner.unexpected("0 for ASCII or 1 for binary", word)),
        };
        let wide = match scanner.word() {
            b"8" => in_blocks,
            b"4" if in_blocks || !binary => false,
            word => return Err(scanner.unexpected("a data size of 8", word)),
        };
        if binary {
            scanner.line();
            scanner.binary = Some(Encoding { big_endian: false, wide });
            match scanner.int("the number 1")? {
                1 => {}
                0x0100_0000 => scanner.binary = Some(Encoding { big_endian: true, wide }),
                other => return Err(scanner.unexpected("the number 1 in binary", other.to_string().as_bytes())),
            }
        }
        scanner.end("$EndMeshFormat").map(|()| in_blocks)
    }

    /// A count on a line of text, after which binary data may begin.
    fn text_count(&mut self, what: &'static str) -> Result<usize> {
        let count = self.scanner.text("a count")?;
        self.scanner.line();
        self.scanner.plausible(count, what)
    }

    fn names(&mut self) -> Result<()> {
        for _ in 0..self.text_count("physical names")? {
            let group = (self.scanner.text("a group's dimension")?, self.scanner.text("a group's number")?);
            let name = String::from_utf8_lossy(self.scanner.line());
            self.content.names.insert(group, name.trim_matches('"').to_owned());
        }
        self.scanner.end("$EndPhysicalNames")
    }

    fn entities(&mut self) -> Result<()> {
        let scanner = &mut self.scanner;
        scanner.line();
        let mut counts = [0; 4];
        for count in &mut counts {
            *count = scanner.count("entities")?;
        }
        let tags = |scanner: &mut Scanner<'_>| -> Result<Vec<i32>> {
            (0..scanner.count("tags")?).map(|_| scanner.int("a tag")).collect()
        };
        for (dimension, count) in (0..).zip(counts) {
            for _ in 0..count {
                let tag = scanner.int("an entity's tag")?;
                for _ in 0..if dimension == 0 { 3 } else { 6 } {
                    scanner.real("a coordinate")?;
                }
                self.entities.insert((dimension, tag), self.content.label(&tags(scanner)?));
                if dimension > 0 {
                    tags(scanner)?;
                }
            }
        }
        scanner.end("$EndEntities")
    }

    fn node_tag(&mut self) -> Result<()> {
        let tag = self.scanner.size("a node's tag")?;
        if self.tags.get(tag).is_some() {
            return Err(self.scanner.error(GmshFault::RepeatedNode { tag }));
        }
        self.tags.push(tag);
        Ok(())
    }

    fn node_position(&mut self) -> Result<()> {
        let mut point = Point::default();
        for coordinate in &mut point {
            *coordinate = self.scanner.real("a coordinate")?;
            if !coordinate.is_finite() {
                return Err(self.scanner.unexpected("a finite coordinate", coordinate.to_string().as_bytes()));
            }
        }
        self.content.nodes.push(point);
        Ok(())
    }

    fn skip_reals(&mut self, count: i32) -> Result<()> {
        (0..count).try_for_each(|_| self.scanner.real("a parametric coordinate").map(drop))
    }

    /// Reads the four numbers that head the nodes or elements of version 4, and gives the number of blocks.
    fn block_count(&mut self, what: &'static str) -> Result<usize> {
        self.scanner.line();
        let blocks = self.scanner.count("blocks")?;
        self.scanner.count(what)?;
        self.scanner.size("the smallest tag")?;
        self.scanner.size("the largest tag").map(|_| blocks)
    }

    fn entity(&mut self) -> Result<(i32, i32)> {
        Ok((self.scanner.int("an entity's dimension")?, self.scanner.int("an entity's tag")?))
    }

    fn node_blocks(&mut self) -> Result<()> {
        for _ in 0..self.block_count("nodes")? {
            let (dimension, _) = self.entity()?;
            let parametric = self.scanner.int("0 or 1, for parametric nodes")? != 0;
            let count = self.scanner.count("nodes")?;
            (0..count).try_for_each(|_| self.node_tag())?;
            for _ in 0..count {
                self.node_position()?;
                self.skip_reals(if parametric { dimension } else { 0 })?;
            }
        }
        self.scanner.end("$EndNodes")
    }

    fn node_list(&mut self, parametric: bool) -> Result<()> {
        for _ in 0..self.text_count("nodes")? {
            self.node_tag()?;
            self.node_position()?;
            if parametric {
                // Nodes on curves and surfaces have their coordinates there.
                let (dimension, _) = self.entity()?;
                self.skip_reals(dimension % 3)?;
            }
        }
        self.scanner.end(if parametric { "$EndParametricNodes" } else { "$EndNodes" })
    }

    fn element_type(&mut self) -> Result<ElementType> {
        let number = self.scanner.int("an element type")?;
        ElementType::new(number).map_err(|fault| self.scanner.error(fault))
    }

    #[inline(always)]
    fn element_nodes(&mut self, kind: ElementType, label: u32) -> Result<()> {
        let mut corners = [0; 4];
        for at in 0..kind.nodes {
            let tag = self.scanner.size("a node's tag")?;
            let node = self.tags.get(tag).ok_or_else(|| self.scanner.error(GmshFault::UnknownNode { tag }))?;
            if let Some(corner) = corners.get_mut(at) {
                *corner = node;
            }
        }
        self.content.add(kind, corners, label);
        Ok(())
    }

    fn element_blocks(&mut self) -> Result<()> {
        for _ in 0..self.block_count("elements")? {
            let entity = self.entity()?;
            let label = self.entities.get(&entity).copied().unwrap_or_else(|| self.content.label(&[]));
            let kind = self.element_type()?;
            for _ in 0..self.scanner.count("elements")? {
                self.scanner.size("an element's tag")?;
                self.element_nodes(kind, label)?;
            }
        }
        self.scanner.end("$EndElements")
    }

    fn element_list(&mut self) -> Result<()> {
        let mut left = self.text_count("elements")?;
        while left > 0 {
            if self.scanner.binary.is_some() {
                let (kind, count) = (self.element_type()?, self.scanner.count("elements")?);
                let tags = self.scanner.count("tags")?;
                for _ in 0..count {
                    self.scanner.size("an element's tag")?;
                    self.tagged_element(kind, tags)?;
                }
                left = left.saturating_sub(count);
            } else {
                self.scanner.size("an element's tag")?;
                let (kind, tags) = (self.element_type()?, self.scanner.count("tags")?);
                self.tagged_element(kind, tags)?;
                left -= 1;
            }
        }
        self.scanner.end("$EndElements")
    }

    /// An element of version 2, whose first tag is its physical group.
    fn tagged_element(&mut self, kind: ElementType, tags: usize) -> Result<()> {
        let group = if tags > 0 { self.scanner.int("a tag")? } else { 0 };
        (1..tags).try_for_each(|_| self.scanner.int("a tag").map(drop))?;
        let label = self.content.label(&[group]);
        self.element_nodes(kind, label)
    }
}
