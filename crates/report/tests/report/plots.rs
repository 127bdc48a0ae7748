use certnet_report::{Bar, Plot, bars};

/// The value of an attribute in each element of one kind.
fn attribute(html: &str, element: &str, name: &str) -> Vec<f64> {
    let value = |tag: &str| tag.split(&format!(" {name}=\"")).nth(1)?.split('"').next()?.parse().ok();
    html.split(&format!("<{element}")).skip(1).map(|tag| value(tag).unwrap()).collect()
}

#[test]
fn a_power_law_is_straight_on_logarithmic_axes() {
    let points = (0..5).map(|k| (10f64.powi(k), 10f64.powi(-2 * k)));
    let html = Plot::new("", "n", "error").log_log().points("", points).figure().to_string();
    for name in ["cx", "cy"] {
        let steps: Vec<_> = attribute(&html, "circle", name).windows(2).map(|pair| pair[1] - pair[0]).collect();
        assert_eq!(steps.len(), 4);
        assert!(steps.iter().all(|step| *step > 50.0 && (step - steps[0]).abs() <= 1.0), "{steps:?}");
    }
    assert!(html.contains("1e-8") && html.contains("1e4"));
}

#[test]
fn bars_are_as_long_as_their_values() {
    let entries = [1.0, 0.25].map(|value| Bar { label: "k".into(), value, bracket: Some((0.0, 1.0)) });
    let widths = attribute(&bars("", "share", &entries).to_string(), "rect", "width");
    assert!((widths[1] - 4.0 * widths[0]).abs() <= 4.0, "{widths:?}");
}

#[test]
fn ticks_tell_close_values_apart() {
    let html = Plot::new("", "x", "y").line("", [(300.0, 1e-7), (300.004, 3e-7)]).figure().to_string();
    assert!(["300.001", "300.002", "1.5e-7"].iter().all(|tick| html.contains(tick)), "{html}");
}

#[test]
fn text_stays_text() {
    let text = "<script>&\"";
    let plot = Plot::new(text, text, text).line(text, [(0.0, 0.0), (1.0, 1.0)]).figure();
    let bar = bars(text, text, &[Bar { label: text.into(), value: 1.0, bracket: None }]);
    for (figure, places) in [(plot, 4), (bar, 3)] {
        let html = figure.to_string();
        assert!(!html.contains("<script"));
        assert_eq!(html.matches("script").count(), places);
    }
}

#[test]
fn points_that_cannot_be_placed_are_left_out() {
    let points = [(1.0, 1.0), (2.0, 0.0), (f64::NAN, 1.0), (3.0, f64::INFINITY)];
    let plot = Plot::new("", "x", "y").points("", points).slope("", 0.0, (1.0, 1.0)).vertical("", f64::NAN);
    assert_eq!(plot.clone().figure().to_string().matches("<circle").count(), 2);
    assert_eq!(plot.log_log().figure().to_string().matches("<circle").count(), 1);
    for extreme in [0.0, f64::MIN_POSITIVE, f64::MAX] {
        let figure = Plot::new("", "x", "y").points("", [(extreme, -extreme), (-extreme, extreme)]).figure();
        assert_eq!(figure.to_string().matches("<circle").count(), 2);
    }
    assert!(!bars("", "", &[]).to_string().contains("<rect"));
}
