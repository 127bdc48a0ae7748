//! `explain` on a surrogate. `tests/test_explain.py` runs it on ONNX models.

use crate::support::Folder;

#[test]
fn the_held_parameter_leaves_the_deviation_of_the_other() {
    let folder = Folder::with_rod();
    folder.write("point.csv", "k,f\n2,6\n");
    let found = folder.json("explain rod.certnet point.csv --within 0.1 -o held.csv");
    // With k = 2 the middle is f / 16, and f is uniform over a width of 4 around 6.
    let (left, exact) = (&found["held"][0]["deviation"], 4.0 / 12_f64.sqrt() / 16.0);
    assert!(left["low"].as_f64().unwrap() <= exact && exact <= left["high"].as_f64().unwrap(), "{found}");
    assert_eq!(folder.read("held.csv"), b"k,f\n1.0,0.0\n");
    assert!(folder.succeed("explain rod.certnet point.csv").contains("2 of 2 parameters keeps"));
    folder.refuse("explain rod.certnet point.csv --method lime", "closed form");
}
