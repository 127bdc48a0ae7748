//! Commands and the store, with small shell scripts as simulators. The UM-Bridge client is tested against the real
//! server, in the repository's `tests/test_umbridge.py`.
#![cfg(unix)]

use std::fs;
use std::ops::ControlFlow::{Break, Continue};
use std::time::Duration;

use certnet_runs::{Command, Error, Failure, Limits, Runs, Simulator};
use tempfile::TempDir;

/// Doubles each point, and logs it. `$BEFORE` stands for what a test does first.
const LOOP: &str = "while read x; do $BEFORE; echo $x >> log; echo $((2 * ${x%.0})); done";

struct Lab(TempDir);

impl Lab {
    fn new(script: &str) -> Self {
        let lab = Self(TempDir::new().unwrap());
        lab.write(script);
        lab
    }

    fn before(action: &str) -> Self {
        Self::new(&LOOP.replace("$BEFORE", action))
    }

    fn write(&self, script: &str) {
        fs::write(self.0.path().join("sim.sh"), script).unwrap();
    }

    fn runs(&self, version: &str, limits: Limits) -> Runs {
        let command = Command::new(vec!["sh".into(), "sim.sh".into()], self.0.path());
        let mut runs = Runs::new(Simulator::Command(command), 1, limits);
        runs.keep_in(&self.0.path().join("store"), runs.key(version).unwrap()).unwrap();
        runs
    }

    fn evaluate(&self, count: u32) -> Result<Vec<f64>, Error> {
        self.runs("", Limits::default()).evaluate(&points(count), |_| Continue(()))
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap_or_default()
    }

    fn calls(&self) -> usize {
        self.read("log").lines().count()
    }
}

fn points(count: u32) -> Vec<Vec<f64>> {
    (0..count).map(|x| vec![f64::from(x)]).collect()
}

fn doubled(count: u32) -> Vec<f64> {
    (0..count).map(|x| f64::from(2 * x)).collect()
}

fn failure_at(result: Result<Vec<f64>, Error>, x: f64) -> Failure {
    match result {
        Err(Error::Run { point, failure }) if point == [x] => failure,
        other => panic!("expected a failure at {x}, not {other:?}"),
    }
}

#[test]
fn every_style_of_script_gives_the_same_values() {
    let one_line_only = "read x; echo $((2 * ${x%.0}))";
    let all_at_once = "cat > in.$$; awk '{ print 2 * $1 }' in.$$";
    let fortran_on_windows = r#"awk '{ printf "\r\n  %d.0D+00\r\n", 2 * $1 }'"#;
    let no_line_feed = "read x; printf $((2 * ${x%.0}))";
    for script in [one_line_only, all_at_once, fortran_on_windows, no_line_feed] {
        let lab = Lab::new(script);
        let values = lab.runs("", Limits { parallel: 3, ..Limits::default() }).evaluate(&points(20), |_| Continue(()));
        assert_eq!(values.unwrap(), doubled(20), "{script}");
    }
}

#[test]
fn stored_runs_are_not_repeated_until_the_simulator_changes() {
    let lab = Lab::before(":");
    assert_eq!(lab.evaluate(10).unwrap(), doubled(10));
    assert_eq!(lab.evaluate(15).unwrap(), doubled(15));
    assert_eq!(lab.calls(), 15);
    lab.runs("2", Limits::default()).evaluate(&points(3), |_| Continue(())).unwrap();
    assert_eq!(lab.calls(), 18);
    lab.write("while read x; do echo 7; done");
    assert_eq!(lab.evaluate(2).unwrap(), [7.0, 7.0]);
}

#[test]
fn a_crash_names_its_point_and_loses_nothing() {
    let lab = Lab::before("if [ $x = 7.0 -a ! -e fixed ]; then echo out of memory >&2; exit 3; fi");
    let message = failure_at(lab.evaluate(12), 7.0).to_string();
    assert!(message.contains("exit status: 3") && message.contains("out of memory"), "{message}");
    fs::write(lab.0.path().join("fixed"), "").unwrap();
    assert_eq!(lab.evaluate(12).unwrap(), doubled(12));
    assert_eq!(lab.calls(), 12);
}

#[test]
fn a_crash_that_loses_buffered_output_is_still_pinned_on_its_point() {
    let lab = Lab::new("all=$(cat); for x in $all; do [ $x = 3.0 ] && exit 1; done; for x in $all; do echo 1; done");
    assert!(matches!(failure_at(lab.evaluate(8), 3.0), Failure::Crashed { .. }));
}

#[test]
fn bad_output_names_its_point() {
    let at_three = |action: &str| failure_at(Lab::before(&format!("[ $x = 3.0 ] && {action}")).evaluate(8), 3.0);
    assert!(matches!(at_three("echo nan"), Failure::NotFinite { .. }));
    assert!(matches!(at_three("echo Converged"), Failure::Stray { line, .. } if line == "Converged"));
    assert!(matches!(at_three("echo 1 2"), Failure::Stray { .. }));
    assert!(matches!(at_three("continue"), Failure::Silent { .. }));
}

#[test]
fn a_stray_number_shifts_no_stored_value() {
    let lab = Lab::before("[ $x = 2.0 -a ! -e fixed ] && echo 99");
    assert!(matches!(failure_at(lab.evaluate(8), 2.0), Failure::Surplus { .. }));
    fs::write(lab.0.path().join("fixed"), "").unwrap();
    assert_eq!(lab.evaluate(8).unwrap(), doubled(8));
}

#[test]
fn a_hang_times_out_and_leaves_no_process() {
    let lab = Lab::new("sleep 600 & echo $! > child; wait");
    let limits = Limits { parallel: 1, timeout: Duration::from_millis(500) };
    let result = lab.runs("", limits).evaluate(&points(1), |_| Continue(()));
    assert!(matches!(failure_at(result, 0.0), Failure::TimedOut { .. }));
    let state = || fs::read_to_string(format!("/proc/{}/stat", lab.read("child").trim())).unwrap_or_default();
    assert!(!state().contains("(sleep) S"), "{}", state());
}

#[test]
fn copies_run_at_once() {
    // Each copy waits for the other two.
    let lab = Lab::before("echo >> started; while [ $(wc -l < started) -lt 3 ]; do sleep 0.01; done");
    let limits = Limits { parallel: 3, timeout: Duration::from_secs(20) };
    assert_eq!(lab.runs("", limits).evaluate(&points(3), |_| Continue(())).unwrap(), doubled(3));
}

#[test]
fn cancelling_keeps_the_finished_runs() {
    let lab = Lab::before("[ $x = 2.0 ] && sleep 600");
    let mut runs = lab.runs("", Limits::default());
    let result = runs.evaluate(&points(5), |done| if done == 2 { Break(()) } else { Continue(()) });
    assert!(matches!(result, Err(Error::Cancelled)));
    assert_eq!(runs.stored(&points(3)).unwrap(), [Some(vec![0.0]), Some(vec![2.0]), None]);
}

#[test]
fn runs_made_elsewhere_are_pending_until_recorded() {
    let folder = TempDir::new().unwrap();
    let mut runs = Runs::new(Simulator::Elsewhere, 1, Limits::default());
    runs.keep_in(&folder.path().join("store"), runs.key("").unwrap()).unwrap();
    runs.record(&[(&[-0.0], &[5.0])]).unwrap();
    let pending = runs.evaluate(&points(2), |_| Continue(()));
    assert!(matches!(pending, Err(Error::Pending { points }) if points == [[1.0]]));
    runs.await_results(&[vec![1.0]]).unwrap();
    assert_eq!(runs.points().unwrap(), [(vec![0.0], false), (vec![1.0], true)]);
    assert!(runs.record(&[(&[1.0], &[f64::NAN])]).is_err());
    runs.record(&[(&[1.0], &[6.0])]).unwrap();
    assert_eq!(runs.evaluate(&points(2), |_| Continue(())).unwrap(), [5.0, 6.0]);
}

#[test]
fn a_missing_program_and_a_damaged_store_are_named() {
    let folder = TempDir::new().unwrap();
    let command = Command::new(vec!["./absent --flag".into()], folder.path());
    let mut runs = Runs::new(Simulator::Command(command), 1, Limits::default());
    assert!(matches!(runs.evaluate(&points(1), |_| Continue(())), Err(Error::Start { .. })));
    fs::write(folder.path().join("store"), "not a database, but some text").unwrap();
    assert!(matches!(runs.keep_in(&folder.path().join("store"), [0; 32]), Err(Error::Store { .. })));
}
