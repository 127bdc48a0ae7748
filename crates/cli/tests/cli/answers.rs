//! `stats`, `infer` and `report`, on a rod whose middle is at f / (8 k).

use std::f64::consts::LN_2;

use serde_json::Value;

use crate::support::Folder;

#[track_caller]
fn assert_holds(bracket: &Value, exact: f64, width: f64) {
    let [low, value, high] = ["low", "value", "high"].map(|key| bracket[key].as_f64().unwrap());
    assert!(low <= exact && exact <= high && (low..=high).contains(&value) && high - low < width, "{bracket} {exact}");
}

#[test]
fn stats_match_the_closed_forms() {
    let folder = Folder::with_rod();
    let command = "stats rod.certnet --above middle=0.8 --above middle=2 --below middle=0.3 --draws 2e5";
    let found = folder.json(&format!("{command} --threads 1"));
    assert_eq!(found, folder.json(&format!("{command} --threads 3")));
    let middle = &found["outputs"][0];
    // E f = 6, E f² = 112 / 3, E 1/k = ln 2, and E 1/k² = 1 / 2.
    let variance = (56.0 / 3.0 - 36.0 * LN_2 * LN_2) / 64.0;
    let by_f = (4.0 / 3.0) * LN_2 * LN_2 / 64.0 / variance;
    for (bracket, exact) in [
        (&middle["mean"], 0.75 * LN_2),
        (&middle["std"], variance.sqrt()),
        (&middle["min"], 0.25),
        (&middle["max"], 1.0),
        (&middle["sobol_first"]["f"], by_f),
        (&middle["sobol_total"]["k"], 1.0 - by_f),
        (&middle["further_probabilities"][0], 0.0),
    ] {
        assert_holds(bracket, exact, 1e-4);
        assert_eq!(bracket["kind"], "guaranteed");
    }
    // Each event is a triangle in a corner of the box.
    assert_holds(&middle["probability_above"], 0.05, 0.003);
    assert_holds(&middle["probability_below"], 1.0 / 30.0, 0.003);
    assert_eq!(middle["probability_above"]["confidence"], 0.99);
    assert_eq!(middle["max"]["point"], serde_json::json!({ "k": 1.0, "f": 8.0 }));

    let text = folder.succeed(command);
    for part in ["P(middle > 0.8)", "99% confidence", "max at k = 1, f = 8", "estimated driver k", "mesh's own error"] {
        assert!(text.contains(part), "{part} is not in {text}");
    }
}

#[test]
fn stats_take_the_users_samples() {
    let folder = Folder::with_rod();
    folder.write("own.csv", "f;k\n4;1\n6;1,5\n8;2\n");
    let found = &folder.json("stats rod.certnet --samples own.csv")["outputs"][0];
    // Three samples give the value, and limit the mean no further than the range [1/4, 1] does.
    assert!((found["mean"]["value"].as_f64().unwrap() - 0.5).abs() < 1e-5);
    [0.25, 1.0].into_iter().for_each(|mean| assert_holds(&found["mean"], mean, 0.751));
    folder.write("own.csv", "f,k\n4,1\n9,1\n");
    folder.refuse("stats rod.certnet --samples own.csv", "own.csv:3: row 2: `f` = 9.0 is outside");
}

#[test]
fn bad_questions_are_named() {
    let folder = Folder::with_rod();
    for (arguments, message) in [
        ("--above centre=1", "no output `centre`; use one of: middle"),
        ("--above middle", "such as peak=85.5"),
        ("--below middle=nan", "a threshold must be a finite number"),
        ("--quantile 95", "between 0 and 1"),
        ("--confidence 99", "the confidence must be"),
        ("--draws 1e12", "the number of samples must be"),
        ("--settle", "give one, above or below"),
    ] {
        folder.refuse(&format!("stats rod.certnet {arguments}"), message);
    }
    for (rows, message) in [
        ("middle,0.5,0.1\nmiddle,0.5,0", "data.csv:3: row 2: `middle`: sigma must be a positive number, not 0"),
        ("centre,0.5,0.1", "data.csv:2: row 1: the model has no output `centre`"),
        ("", "data.csv: there are no measurements"),
    ] {
        folder.write("data.csv", format!("output,value,sigma\n{rows}\n"));
        folder.refuse("infer rod.certnet data.csv", message);
    }
}

#[test]
fn infer_writes_samples_that_fit_the_data() {
    let folder = Folder::with_rod();
    folder.write("data.csv", "output,value,sigma\nmiddle,0.49,0.01\nmiddle,0.51,0.01\n");
    let found = folder.json("infer rod.certnet data.csv -o samples.csv");
    // Along f = 4 k the posterior's density is proportional to k, so E k = 14 / 9.
    let figure = |group: &str, name: &str, key: &str| found[group][name][key].as_f64().unwrap();
    assert!((figure("parameters", "k", "mean") - 14.0 / 9.0).abs() < 0.04, "{found}");
    assert!((figure("outputs", "middle", "std") - 0.01 / 2f64.sqrt()).abs() < 5e-4, "{found}");
    let samples = String::from_utf8(folder.read("samples.csv")).unwrap();
    assert!(samples.starts_with("k,f,middle\n") && samples.lines().count() == 4001);
    folder.refuse("infer rod.certnet data.csv -o data.csv", "is an input");
}

#[test]
fn a_report_is_written_beside_the_model() {
    let folder = Folder::with_rod();
    folder.succeed("report rod.certnet --above middle=0.8 --draws 1e4 --check");
    let page = String::from_utf8(folder.read("rod.html")).unwrap();
    for part in
        ["What is guaranteed", "Ledger", "Main effects", "Check against true solves", "Its estimated drivers are"]
    {
        assert!(page.contains(part), "{part}");
    }
    folder.refuse("report rod.certnet -o rod.certnet", "is an input");
}
