//! `solve` and `check`.

use certnet::{Contents, Source, Surrogate};

use crate::support::{Folder, ROD};

#[test]
fn solve_gives_the_closed_form_and_a_field_for_each_point() {
    let folder = Folder::new();
    folder.write("rod.toml", ROD);
    folder.write("points.csv", "f,k\n8,2\n6,1\n");
    for options in ["", "--vtu fields"] {
        let table = folder.succeed(&format!("solve rod.toml points.csv {options}"));
        let values: Vec<f64> = table.lines().skip(1).map(|line| line.parse().unwrap()).collect();
        assert!(values.len() == 2 && (values[0] - 0.5).abs() + (values[1] - 0.75).abs() <= 1e-14, "{table}");
    }
    assert!(folder.read("fields/point-1.vtu") != folder.read("fields/point-2.vtu"));
    folder.write("points.csv", "f,k\n8,2\n9,1\n");
    folder.refuse("solve rod.toml points.csv --vtu others", "`f` = 9.0 is outside its range");
    assert!(!folder.path("others").exists());
}

#[test]
fn check_needs_only_the_model_and_fails_on_a_broken_certificate() {
    let folder = Folder::with_rod();
    std::fs::remove_file(folder.path("rod.toml")).unwrap();
    let found = &folder.json("check rod.certnet")["outputs"][0]["network"];
    let [error, bound] = ["worst_error", "error_bound"].map(|key| found[key].as_f64().unwrap());
    assert!(0.1 * bound < error && error <= bound, "{found}");
    folder.refuse("check rod.certnet --max-seconds -1", "must be a positive number");

    let model = Surrogate::load(folder.path("rod.certnet")).unwrap();
    let source = Source::new("rod.toml", &ROD.replace("value = 0", "value = 1e-5"));
    Surrogate::new(Contents { source, ..(*model).clone() }).unwrap().save(folder.path("false.certnet")).unwrap();
    let printed = String::from_utf8(folder.run("check false.certnet", 1).stdout).unwrap();
    assert!(printed.contains("The certificate of `middle` (polynomial) is BROKEN at k = "), "{printed}");
}
