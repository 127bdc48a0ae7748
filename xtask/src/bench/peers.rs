//! The peers that pip must compile. One that fails leaves the benchmarks of the others possible.

use std::fs;

use crate::Result;
use crate::tools::{execute, python};

/// Each one's module, its requirement, and the Debian packages that it needs.
const COMPILED: [[&str; 3]; 2] = [
    ["sksparse.cholmod", "scikit-sparse==0.4.16", "g++ libsuitesparse-dev"],
    ["Tasmanian", "Tasmanian==8.2", "g++ make"],
];

pub fn compile() -> Result {
    for [module, requirement, packages] in COMPILED {
        if loads(module)? {
            continue;
        }
        // Tasmanian's wheel holds the path of the environment that it was built for, so a cached one will not do.
        let install = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-cache-dir"];
        if execute(python()?.args(install).arg(requirement)).is_ok() {
            name_libraries()?;
        }
        if !loads(module)? {
            eprintln!("warning: {requirement} could not be installed; on Debian it needs: apt-get install {packages}");
        }
    }
    Ok(())
}

fn loads(module: &str) -> Result<bool> {
    Ok(python()?.args(["-c", &format!("import {module}")]).output()?.status.success())
}

/// A wheel holds no links, so Tasmanian's `libtasmanian*.so.8.2.0` lack the names `.so` and `.so.8` that it loads.
fn name_libraries() -> Result {
    for entry in fs::read_dir(".venv/lib")? {
        let path = entry?.path();
        let Some(stem) = path.to_str().and_then(|path| path.strip_suffix(".so.8.2.0")) else { continue };
        for name in [format!("{stem}.so"), format!("{stem}.so.8")] {
            if !fs::exists(&name)? {
                fs::hard_link(&path, name)?;
            }
        }
    }
    Ok(())
}
