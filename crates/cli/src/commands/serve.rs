//! `certnet serve`.

use std::net::{IpAddr, SocketAddr, TcpListener};
use std::path::PathBuf;

use certnet::{Form, Surrogate};
use serde_json::json;

use super::one_of;
use crate::server::{NAME, Service, serve};
use crate::text::listed;
use crate::{Console, Error, Status};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The model file
    model: PathBuf,
    /// The port; 0 takes a free one
    #[arg(long, default_value_t = 4242)]
    port: u16,
    /// The IP address to listen on; with any but loopback, all who can reach it can use the model
    #[arg(long, default_value = "127.0.0.1")]
    host: IpAddr,
    /// The form to serve; `reduced` follows each output with its bound, and has no derivatives
    #[arg(long, default_value = "polynomial", value_parser = one_of::<Form>(&Form::NAMES), ignore_case = true)]
    form: Form,
}

pub(crate) fn run(args: Args, console: &Console) -> Result<Status, Error> {
    let model = Surrogate::load(&args.model)?;
    let inputs = Vec::from_iter(model.parameters.iter().map(|parameter| parameter.name.clone()));
    let (outputs, guarantee) = (model.columns(args.form), if model.is_certified() { "certified" } else { "estimated" });
    let service = Service::new(model, args.form)?;
    let address = SocketAddr::new(args.host, args.port);
    let unavailable = |cause| Error::Listen { address, cause };
    let listener = TcpListener::bind(address).map_err(unavailable)?;
    let url = format!("http://{}", listener.local_addr().map_err(unavailable)?);
    if !args.host.is_loopback() {
        console.note("the server asks for no password, and is not on loopback");
    }
    let text = format!(
        "serving the {guarantee} model `{NAME}` at {url}; Ctrl-C stops it\ninput: {}\noutput: {}\n",
        listed(&inputs),
        listed(&outputs)
    );
    let summary = json!({ "url": url, "name": NAME, "guarantee": guarantee, "inputs": inputs, "outputs": outputs });
    console.print(&text, &summary)?;
    serve(&listener, service)
}
