//! `certnet solve`.

use std::fs;
use std::path::PathBuf;

use certnet::{Progress, Solver, Source, Step, check_points};

use super::points::Tables;
use crate::{Console, Error, Status, interrupt};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The problem file
    problem: PathBuf,
    #[command(flatten)]
    tables: Tables,
    /// Also write each point's solution and coefficients for ParaView, as DIR/point-1.vtu and so on
    #[arg(long, value_name = "DIR")]
    vtu: Option<PathBuf>,
}

pub(crate) fn run(args: Args, console: &Console) -> Result<Status, Error> {
    let source = Source::read(&args.problem)?;
    let solver = Solver::new(&source)?;
    if args.vtu.is_some() && solver.meshed().is_none() {
        return Err(certnet::Error::NoMesh.into());
    }
    let mut written = 0;
    let solve = |points: &[f64], progress: Progress<'_>| {
        let Some(folder) = &args.vtu else { return solver.solve(points, progress) };
        check_points(solver.parameters(), points)?;
        fs::create_dir_all(folder).map_err(|cause| certnet::Error::write(folder, cause))?;
        let mut values = Vec::new();
        for point in points.chunks(solver.parameters().len()) {
            written += 1;
            let path = folder.join(format!("point-{written}.vtu"));
            values.extend(interrupt::postponed(|| solver.solve_to_vtu(point, &path))?);
            progress.report(Step::new("writing fields", written))?;
        }
        Ok(values)
    };
    let named: Vec<_> = source.files().keys().map(|name| source.folder().join(name)).collect();
    let inputs: Vec<_> = named.iter().chain([&args.problem]).map(PathBuf::as_path).collect();
    args.tables.map(console, &inputs, solver.parameters(), solver.outputs().to_vec(), solve)?;
    Ok(Status::Done)
}
