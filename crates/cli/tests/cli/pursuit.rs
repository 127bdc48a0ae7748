//! `pursuit`. `tests/test_pursuit.py` compares the solver with others.

use crate::support::Folder;

#[test]
fn a_matrix_gives_one_answer_however_it_is_saved() {
    let folder = Folder::new();
    // x = (1 − t, 2 − t, 2 t), so the least 1-norm is 3.
    let matrices = [
        "1,0,0.5\n0,1,0.5\n",
        "\u{feff}Sensing matrix\r\n\r\n1;0;0,5\r\n0;1;0,5\r\n",
        "# by savetxt\n1.0 0.0 0.5\n0.0 1.0 0.5",
        "left\tright\tboth\n1\t0\t0.5\n0\t1\t0.5\n",
        "a,b,c\n-,-,-\n1,0,0.5\n0,1,0.5\n",
        ",0,1,2\n0,1,0,0.5\n1,0,1,0.5\n",
        "\"\",\"V1\",\"V2\",\"V3\"\n\"1\",1,0,0.5\n\"2\",0,1,0.5\n",
    ];
    for (matrix, y) in matrices.iter().zip(["1\n2\n", "y\n1\n2\n", "1,2\n", ",0\n0,1\n1,2\n"].iter().cycle()) {
        folder.write("a.csv", matrix);
        folder.write("y.csv", y);
        let found = folder.json("pursuit a.csv y.csv");
        let [low, high] = ["low", "high"].map(|end| found["value"][end].as_f64().unwrap());
        assert!(found["columns"] == 3 && low <= 3.0 && 3.0 <= high && high - low < 3e-8, "{matrix}: {found}");
    }
    assert!(folder.succeed("pursuit a.csv y.csv -o x.csv").contains("Only the value is certified"));
    assert!(folder.read("x.csv").starts_with(b"x\n"));
}

#[test]
fn faults_and_infeasible_problems_are_reported() {
    let folder = Folder::new();
    folder.write("a.csv", "1,1\n2,2\n");
    folder.write("y.csv", "1\n3\n");
    let printed = folder.run("pursuit a.csv y.csv -o x.csv", 3).stdout;
    assert!(String::from_utf8(printed).unwrap().contains("no x meets") && !folder.path("x.csv").exists());
    folder.refuse("pursuit a.csv a.csv", "a.csv has 2 rows, but a.csv has 2 rows of 2 numbers");
    folder.refuse("pursuit a.csv y.csv --complex", "y.csv has 1 column");
    folder.refuse("pursuit a.csv y.csv --epsilon -1", "epsilon is -1");
    folder.refuse("pursuit a.csv y.csv -o y.csv", "is an input");
    for (matrix, message) in [
        ("1,1\n2,nan\n", "a.csv:2: row 2: column 2"),
        ("1,1\n2\n", "a.csv:2"),
        ("1,l\n2,2\n", "a.csv:1"),
        ("a,b,c\n1,2,\n4,5,\n", "`c` has no value"),
        (",1,2\n30,4,5\n", "lacks its first number"),
    ] {
        folder.write("a.csv", matrix);
        folder.refuse("pursuit a.csv y.csv", message);
    }
}
