//! A client of the UM-Bridge protocol, version 1.0.

use std::sync::OnceLock;
use std::time::Duration;

use serde_json::{Value, json};
use ureq::Agent;

use crate::error::excerpt;
use crate::pool::Job;
use crate::store::feed;
use crate::{Error, Failure};

/// The pauses before a request is sent again after a broken connection, as when a load balancer loses a worker.
const RETRIES: [Duration; 2] = [Duration::from_millis(100), Duration::from_secs(1)];

/// A model on a UM-Bridge server. Its input vectors, end to end, are a point, and its output vectors the outputs.
#[derive(Debug)]
pub struct UmBridge {
    url: String,
    name: String,
    config: Value,
    agent: Agent,
    input_sizes: OnceLock<Vec<usize>>,
}

impl UmBridge {
    /// The model `name` at `url`, which gets `config` with each request. Nothing is sent before a run is needed.
    pub fn new(url: &str, name: &str, config: Value) -> Self {
        // Only the named server is ever spoken to: no proxy, no redirect.
        let agent = Agent::config_builder()
            .http_status_as_error(false)
            .proxy(None)
            .max_redirects(0)
            .max_idle_connections(256)
            .max_idle_connections_per_host(256)
            .timeout_connect(Some(Duration::from_secs(20)))
            .build()
            .into();
        Self { url: url.trim_end_matches('/').into(), name: name.into(), config, agent, input_sizes: OnceLock::new() }
    }

    pub(crate) fn identify(&self, key: &mut blake3::Hasher) {
        let mut config = self.config.clone();
        config.sort_all_objects();
        [&self.url, &self.name, &config.to_string()].into_iter().for_each(|item| feed(key, item));
    }

    /// Checks, once, that the server has the model and that its sizes are these.
    pub(crate) fn connect(&self, inputs: usize, outputs: usize, timeout: Duration) -> Result<(), Error> {
        let unusable = |cause: String| Error::Server { url: self.url.clone(), cause };
        if self.input_sizes.get().is_some() {
            return Ok(());
        }
        if !self.url.starts_with("http://") {
            return Err(unusable("the address must start with http://; reach a remote one through a tunnel".into()));
        }
        let ask = |path, body| {
            self.request(path, body, timeout).map_err(|failure| match failure {
                Failure::Answer { cause } => unusable(format!("{path} gave {cause}")),
                other => unusable(other.to_string()),
            })
        };
        let info = ask("/Info", None)?;
        if info["protocolVersion"].as_f64() != Some(1.0) {
            return Err(unusable(format!("it speaks version {} of the protocol, not 1.0", info["protocolVersion"])));
        }
        if !info["models"].as_array().is_some_and(|models| models.iter().any(|model| *model == *self.name)) {
            return Err(unusable(format!("it has no model `{}`; set `name` to one of {}", self.name, info["models"])));
        }
        let question = json!({ "name": self.name, "config": self.config });
        let sizes = |path, field: &str, what, expected| {
            let sizes: Vec<usize> = serde_json::from_value(ask(path, Some(&question))?.get(field).cloned().into())
                .map_err(|_| unusable(format!("{path} gave no list of sizes")))?;
            let found = sizes.iter().fold(0, |sum: usize, &size| sum.saturating_add(size));
            if found == expected { Ok(sizes) } else { Err(Error::Sizes { what, found, expected }) }
        };
        let input_sizes = sizes("/InputSizes", "inputSizes", "inputs", inputs)?;
        sizes("/OutputSizes", "outputSizes", "outputs", outputs)?;
        self.input_sizes.get_or_init(|| input_sizes);
        Ok(())
    }

    pub(crate) fn run(&self, job: &Job) -> Result<(), Error> {
        for (at, (_, point)) in job.points.iter().enumerate() {
            job.report(at, Some(self.evaluate(point, job).map_err(|failure| job.failed(at, failure))?));
        }
        Ok(())
    }

    fn evaluate(&self, point: &[f64], job: &Job) -> Result<Vec<f64>, Failure> {
        let (sizes, mut rest) = (self.input_sizes.get().expect("connected before the first run"), point.iter());
        let input: Vec<Vec<_>> = sizes.iter().map(|&size| rest.by_ref().take(size).collect()).collect();
        let body = json!({ "name": self.name, "input": input, "config": self.config });
        let answer = self.request("/Evaluate", Some(&body), job.timeout)?;
        match serde_json::from_value::<Vec<Vec<f64>>>(answer["output"].clone()).map(|vectors| vectors.concat()) {
            Ok(values) if values.len() == job.outputs => Ok(values),
            _ => Err(Failure::Answer {
                cause: format!("{}, not {} finite number(s)", excerpt(&answer.to_string()), job.outputs),
            }),
        }
    }

    /// A POST of `body`, or a GET without one.
    fn request(&self, path: &str, body: Option<&Value>, timeout: Duration) -> Result<Value, Failure> {
        let (url, limit) = (format!("{}{path}", self.url), Some(timeout));
        let send = || {
            let mut response = match body {
                Some(body) => {
                    let request = self.agent.post(&url).config().timeout_global(limit).build();
                    request.content_type("application/json").send(body.to_string())?
                }
                None => self.agent.get(&url).config().timeout_global(limit).build().call()?,
            };
            Ok((response.status(), response.body_mut().read_to_string()?))
        };
        let mut pauses = RETRIES.into_iter();
        let (status, text) = loop {
            match (send(), pauses.next()) {
                (Ok(answer), _) => break answer,
                (Err(ureq::Error::Io(_)), Some(pause)) => std::thread::sleep(pause),
                (Err(ureq::Error::Timeout(kind)), _) if kind != ureq::Timeout::Connect => {
                    return Err(Failure::TimedOut { limit: timeout });
                }
                (Err(cause), _) => return Err(Failure::Answer { cause: format!("no answer ({cause})") }),
            }
        };
        let cause = match serde_json::from_str::<Value>(&text) {
            Ok(answer) if answer.get("error").is_some() => {
                format!("the error {}", excerpt(&answer["error"].to_string()))
            }
            Ok(answer) if status.is_success() => return Ok(answer),
            _ if status.is_success() => format!("{:?}, which is not JSON with finite numbers", excerpt(&text)),
            _ => format!("status {status}: {:?}", excerpt(&text)),
        };
        Err(Failure::Answer { cause })
    }
}
