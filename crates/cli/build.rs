//! Embeds the repository's examples, for `certnet new --example`.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// The kinds of file that an example is made of. Built models and reports beside them are left out.
const EXTENSIONS: [&str; 6] = ["toml", "msh", "geo", "mtx", "py", "csv"];

fn main() -> io::Result<()> {
    let variable = |name| PathBuf::from(env::var_os(name).expect("cargo sets this for a build script"));
    // `cargo package` copies what the link leads to. A checkout without links has the repository around it.
    let link = variable("CARGO_MANIFEST_DIR").join("templates/examples");
    let examples = if link.is_dir() { link } else { variable("CARGO_MANIFEST_DIR").join("../../examples") };
    println!("cargo::rerun-if-changed={}", examples.display());
    let mut entries = Vec::new();
    collect(&examples, "", &mut entries)?;
    entries.sort();
    fs::write(variable("OUT_DIR").join("examples.rs"), format!("&[{}]", entries.concat()))
}

fn collect(folder: &Path, prefix: &str, entries: &mut Vec<String>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let (path, name) = (entry.path(), format!("{prefix}{}", entry.file_name().display()));
        if path.is_dir() {
            collect(&path, &format!("{name}/"), entries)?;
        } else if path.extension().is_some_and(|extension| EXTENSIONS.iter().any(|&known| extension == known)) {
            entries.push(format!("({name:?}, include_bytes!({path:?})),\n"));
        }
    }
    Ok(())
}
