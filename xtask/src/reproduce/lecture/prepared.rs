//! Models and data from the scripts in `xtask/lecture`, which are kept under `target/lecture` until a script changes.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use certnet_cli::table::{Array, array_file};
use certnet_explain::Network;

use crate::Result;
use crate::reproduce::finding::largest;
use crate::reproduce::{Finding, Kind, Settings};
use crate::tools::{execute, python};

/// An array for a script: its name, shape and values.
pub type Given<'a> = (&'a str, &'a [usize], &'a [f32]);

/// What a script made.
pub struct Prepared {
    folder: PathBuf,
    pub network: Network,
    /// Inputs that were not trained on.
    pub inputs: Vec<Vec<f32>>,
}

impl Prepared {
    /// Runs `script` on the `given` arrays if need be, with the packages in these `requirements` files.
    pub fn new(settings: &Settings, script: &str, requirements: &[&str], given: &[Given]) -> Result<Self> {
        let scripts = Path::new("xtask/lecture");
        let (path, mut hasher) = (scripts.join(script).with_extension("py"), DefaultHasher::new());
        let files = Vec::from_iter(given.iter().map(|(name, shape, values)| (name, array_file(shape, values))));
        (fs::read(&path)?, fs::read(scripts.join("shared.py"))?, &files).hash(&mut hasher);
        let folder = PathBuf::from(format!("target/lecture/{script}-{:016x}", hasher.finish()));
        if !fs::exists(&folder)? {
            let unfinished = folder.with_extension("unfinished");
            fs::create_dir_all(&unfinished)?;
            files.iter().try_for_each(|(name, file)| fs::write(unfinished.join(format!("{name}.npy")), file))?;
            let lists = ["requirements.txt"].iter().chain(requirements).map(|list| format!("xtask/lecture/{list}"));
            settings.environment.require(&Vec::from_iter(lists))?;
            execute(python()?.arg(path).arg(&unfinished))?;
            fs::rename(unfinished, &folder)?;
        }
        let mut prepared = Self { network: Network::load(&folder.join("model.onnx"))?, folder, inputs: Vec::new() };
        prepared.inputs = prepared.array("inputs")?.chunks(prepared.network.inputs()).map(Vec::from).collect();
        Ok(prepared)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    pub fn array(&self, name: &str) -> Result<Vec<f32>> {
        let file = fs::read(self.path(&format!("{name}.npy")))?;
        let array = Array::new(&file)?.ok_or("a script wrote no array")?;
        Ok((0..array.shape.iter().product()).map(|position| array.get(position) as f32).collect())
    }

    /// Our outputs for each input, after a check that they are PyTorch's.
    pub fn checked_outputs(&self, finding: &mut Finding) -> Result<Vec<Vec<f32>>> {
        let (ours, theirs) = (self.network.evaluate(&self.inputs.concat()), self.array("outputs")?);
        let difference = largest(ours.iter().zip(&theirs).map(|(ours, theirs)| f64::from(ours - theirs).abs()));
        let share = difference / largest(theirs.iter().map(|output| f64::from(output.abs())));
        let measured = format!("{share:.1e}, on {} inputs.", self.inputs.len());
        let holds = share <= 1e-4 && ours.len() == theirs.len();
        finding.check(Kind::Compared, "The outputs are PyTorch's, to 1e-4 of the largest.", measured, holds);
        Ok(ours.chunks(self.network.outputs()).map(Vec::from).collect())
    }

    /// A classifier's class for each input, after a check that nearly all are right.
    pub fn checked_classes(&self, finding: &mut Finding) -> Result<Vec<usize>> {
        let classes = Vec::from_iter(self.checked_outputs(finding)?.iter().map(|outputs| top(outputs)));
        let right = classes.iter().zip(self.array("labels")?).filter(|&(&class, label)| class as f32 == label).count();
        let (claim, measured) =
            ("The classifier is right on 95% of new inputs.", format!("{right} of {}.", classes.len()));
        finding.check(Kind::Sampled, claim, measured, 100 * right >= 95 * classes.len());
        Ok(classes)
    }
}

/// The position of the largest value.
pub fn top(values: &[f32]) -> usize {
    (0..values.len()).max_by(|&a, &b| values[a].total_cmp(&values[b])).unwrap_or(0)
}
