//! What the commands share that map a table of points to a table of values.

use std::mem;
use std::path::{Path, PathBuf};

use certnet::{Parameter, Progress, Step};

use crate::table::{Block, Reader, Writer};
use crate::text::counted;
use crate::{Console, Error, OutputFile};

/// The most values that are held at a time.
const MAX_VALUES: usize = 1 << 21;

#[derive(clap::Args)]
pub(crate) struct Tables {
    /// CSV or .npy, a row for each point, in physical units; `-` is standard input
    points: PathBuf,
    /// Where the values go, as CSV or .npy [default: CSV on standard output]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
}

impl Tables {
    /// Streams the points through `map`, which takes rows of `parameters` and gives rows of `columns`.
    ///
    /// `inputs` are the command's other input files. A point that `map` finds outside the box is named by its line.
    pub(crate) fn map(
        &self,
        console: &Console,
        inputs: &[&Path],
        parameters: &[Parameter],
        columns: Vec<String>,
        mut map: impl FnMut(&[f64], Progress<'_>) -> Result<Vec<f64>, certnet::Error> + Send,
    ) -> Result<(), Error> {
        let mut reader = open_points(console, &self.points, parameters)?;
        let file = OutputFile::optional(self.output.as_deref(), &[inputs, &[&self.points]].concat())?;
        let mut writer = Writer::new(console, file, columns);
        let (width, batch) = (parameters.len(), MAX_VALUES.div_ceil(writer.width()));
        let (mut block, mut next, mut done) = (Block::default(), Block::default(), 0);
        let mut more = reader.read(&mut block)?;
        console.with_progress(|progress| {
            while more {
                let answer = || {
                    for points in block.values.chunks(batch * width) {
                        let values = map(points, progress)
                            .map_err(|error| block.blame(&self.points, error.after_rows(done - block.first_row)))?;
                        writer.write(&values)?;
                        done += points.len() / width;
                        progress.report(Step::new("points", done))?;
                    }
                    Ok::<_, Error>(())
                };
                let (answered, read) = rayon::join(answer, || reader.read(&mut next));
                answered?;
                more = read?;
                mem::swap(&mut block, &mut next);
            }
            Ok::<_, Error>(())
        })?;
        match (writer.finish()?, &self.output) {
            (Some(summary), Some(path)) => {
                console.print(&format!("wrote {} to {}\n", counted(done, "row"), path.display()), &summary)
            }
            _ => Ok(()),
        }
    }
}

/// Opens a table with a column for each parameter, and passes on its notes.
pub(crate) fn open_points(console: &Console, path: &Path, parameters: &[Parameter]) -> Result<Reader, Error> {
    let reader = Reader::open(path, &Vec::from_iter(parameters.iter().map(|parameter| parameter.name.as_str())))?;
    reader.notes().iter().for_each(|note| console.note(note));
    Ok(reader)
}
