//! A UM-Bridge server: one thread for each connection, and every size and wait limited.

mod http;
mod protocol;

use std::net::TcpListener;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

pub(crate) use protocol::{NAME, Service};

/// Further connections wait in the system's queue.
const MAX_CONNECTIONS: usize = 512;

/// Answers requests until the process ends.
pub(crate) fn serve(listener: &TcpListener, service: Service) -> ! {
    let service = Arc::new(service);
    loop {
        let is_full = Arc::strong_count(&service) > MAX_CONNECTIONS;
        let started = !is_full
            && listener.accept().is_ok_and(|(stream, _)| {
                let service = Arc::clone(&service);
                thread::Builder::new().spawn(move || http::converse(stream, &service)).is_ok()
            });
        if !started {
            // Sockets and threads come free as other connections end.
            thread::sleep(Duration::from_millis(5));
        }
    }
}
