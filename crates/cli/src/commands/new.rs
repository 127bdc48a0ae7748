//! `certnet new`.

use std::fs;
use std::path::{Path, PathBuf};

use clap::builder::{PossibleValue, PossibleValuesParser};
use serde_json::json;

use crate::{Console, Error, OutputFile, Status};

const TEMPLATE: &str = include_str!("../../templates/new.toml");

/// The files under `examples/`, each by its path there.
const FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/examples.rs"));

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The new file's name; `.toml` is added
    name: PathBuf,
    /// Start from this example, with the files that it needs
    #[arg(long, value_parser = example_names(), ignore_case = true)]
    example: Option<String>,
}

struct Example {
    name: &'static str,
    /// Its folder under `examples/`: empty, or with a final slash.
    folder: &'static str,
    text: &'static str,
}

fn examples() -> impl Iterator<Item = Example> {
    FILES.iter().filter_map(|&(path, contents)| {
        let (folder, name) = path.strip_suffix(".toml")?.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
        Some(Example { name, folder, text: str::from_utf8(contents).ok()? })
    })
}

fn example_names() -> PossibleValuesParser {
    let title = |text: &'static str| text.lines().next().and_then(|line| line.strip_prefix("# ")).unwrap_or_default();
    PossibleValuesParser::new(examples().map(|example| PossibleValue::new(example.name).help(title(example.text))))
}

pub(crate) fn run(args: Args, console: &Console) -> Result<Status, Error> {
    let mut problem = args.name;
    if problem.extension().is_none_or(|extension| extension != "toml") {
        problem.as_mut_os_string().push(".toml");
    }
    let example = args.example.and_then(|name| examples().find(|example| example.name.eq_ignore_ascii_case(&name)));
    let mut files = vec![(problem.clone(), example.as_ref().map_or(TEMPLATE, |example| example.text).as_bytes())];
    if let Some(Example { folder, text, .. }) = example {
        for &(path, contents) in FILES.iter().filter(|(path, _)| !path.ends_with(".toml")) {
            if let Some(name) = path.strip_prefix(folder).filter(|&name| text.contains(name)) {
                files.push((problem.with_file_name(name), contents));
            }
        }
    }
    // A mesh that an earlier copy of the example left here can be shared.
    files.retain(|(path, contents)| *path == problem || !fs::read(path).is_ok_and(|existing| existing == *contents));
    if let Some((path, _)) = files.iter().find(|(path, _)| path.symlink_metadata().is_ok()) {
        return Err(Error::Exists { path: path.clone() });
    }
    // None appears until all are written.
    let mut written = Vec::new();
    for (path, contents) in &files {
        let folder = path.parent().unwrap_or(Path::new(""));
        fs::create_dir_all(folder).map_err(|cause| certnet::Error::write(folder, cause))?;
        written.push_mut(OutputFile::create(path, &[])?).write(contents)?;
    }
    written.into_iter().rev().try_for_each(OutputFile::commit)?;
    let names: Vec<_> = files.iter().map(|(path, _)| path.to_string_lossy()).collect();
    let text = format!("wrote {}\nnext: certnet build {}\n", names.join(", "), names[0]);
    console.print(&text, &json!({ "problem": names[0], "files": names }))?;
    Ok(Status::Done)
}
