//! HTTP/1.1 on one connection.

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::time::{Duration, Instant};

use super::protocol::{Reply, Service};

/// The most bytes in a request's line and headers.
const MAX_HEAD: usize = 32 << 10;
/// The most bytes in a body: enough for 100,000 numbers.
const MAX_BODY: usize = 4 << 20;
/// The longest wait for a whole request, and for a reply to be taken.
const PATIENCE: Duration = Duration::from_secs(30);
/// How long the rest of a refused request is read and dropped. Closing at once would lose the reply.
const LINGER: Duration = Duration::from_secs(2);

/// A stream whose reads fail after a deadline, however slowly the bytes come.
struct Timed {
    stream: TcpStream,
    deadline: Instant,
}

impl Read for Timed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while Instant::now() < self.deadline {
            match self.stream.read(buffer) {
                Err(cause) if matches!(cause.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) => {}
                result => return result,
            }
        }
        Err(ErrorKind::TimedOut.into())
    }
}

struct Request {
    method: String,
    path: String,
    keep_alive: bool,
    body: Vec<u8>,
}

/// Why there is no request.
enum Stop {
    Closed,
    Refused(u16, &'static str),
}

impl From<io::Error> for Stop {
    fn from(_: io::Error) -> Self {
        Self::Closed
    }
}

const MALFORMED: Stop = Stop::Refused(400, "this is not a well-formed HTTP request");
const TOO_LARGE: Stop = Stop::Refused(413, "the body is larger than the limit of 4 MiB");

/// Answers the requests on `stream` until either side ends the connection.
pub(super) fn converse(stream: TcpStream, service: &Service) -> io::Result<()> {
    stream.set_nodelay(true)?;
    stream.set_read_timeout(Some(LINGER))?;
    stream.set_write_timeout(Some(PATIENCE))?;
    let mut input = BufReader::new(Timed { stream, deadline: Instant::now() });
    loop {
        input.get_mut().deadline = Instant::now() + PATIENCE;
        match read_request(&mut input) {
            Ok(Request { method, path, keep_alive, body }) => {
                send(&input.get_ref().stream, &service.answer(&method, &path, &body), method != "HEAD", keep_alive)?;
                if !keep_alive {
                    return Ok(());
                }
            }
            Err(Stop::Closed) => return Ok(()),
            Err(Stop::Refused(status, message)) => {
                send(&input.get_ref().stream, &Reply::invalid(message).with_status(status), true, false)?;
                input.get_ref().stream.shutdown(Shutdown::Write)?;
                input.get_mut().deadline = Instant::now() + LINGER;
                return io::copy(&mut input, &mut io::sink()).map(drop);
            }
        }
    }
}

fn read_request(input: &mut BufReader<Timed>) -> Result<Request, Stop> {
    let head = read_section(input)?;
    let mut headers = [httparse::EMPTY_HEADER; 100];
    let mut parsed = httparse::Request::new(&mut headers);
    if !parsed.parse(&head).is_ok_and(|status| status.is_complete()) {
        return Err(MALFORMED);
    }
    let values = |name: &'static str| {
        parsed.headers.iter().filter(move |header| header.name.eq_ignore_ascii_case(name)).map(|header| header.value)
    };
    let has = |name, word: &str| {
        let mut words = values(name).flat_map(|value| value.split(|&byte| byte == b','));
        words.any(|found| found.trim_ascii().eq_ignore_ascii_case(word.as_bytes()))
    };
    let mut lengths = values("content-length").map(|value| str::from_utf8(value).ok()?.parse::<u64>().ok());
    let length = match (lengths.next(), lengths.next(), values("transfer-encoding").count()) {
        (None, _, 0) => Some(0),
        (Some(Some(length)), None, 0) if length > MAX_BODY as u64 => return Err(TOO_LARGE),
        (Some(Some(length)), None, 0) => Some(length),
        (None, _, 1) if has("transfer-encoding", "chunked") => None,
        _ => return Err(MALFORMED),
    };
    if has("expect", "100-continue") {
        (&input.get_ref().stream).write_all(b"HTTP/1.1 100 Continue\r\n\r\n")?;
    }
    let mut body = Vec::new();
    match length {
        Some(length) => append(input, length, &mut body)?,
        None => read_chunks(input, &mut body)?,
    }
    let keep_alive =
        if parsed.version == Some(1) { !has("connection", "close") } else { has("connection", "keep-alive") };
    let path = parsed.path.and_then(|target| target.split('?').next()).unwrap_or_default().into();
    Ok(Request { method: parsed.method.unwrap_or_default().into(), path, keep_alive, body })
}

/// Lines up to and with the first empty one that follows some text.
fn read_section(input: &mut impl BufRead) -> Result<Vec<u8>, Stop> {
    let mut text = Vec::with_capacity(512);
    while read_line(input, &mut text)? || text.trim_ascii().is_empty() {}
    Ok(text)
}

/// Appends a line to `text`, and says whether it held anything.
fn read_line(input: &mut impl BufRead, text: &mut Vec<u8>) -> Result<bool, Stop> {
    let start = text.len();
    input.take((MAX_HEAD - start) as u64).read_until(b'\n', text)?;
    match &text[start..] {
        [b'\n'] | [b'\r', b'\n'] => Ok(false),
        [.., b'\n'] => Ok(true),
        _ if text.len() == MAX_HEAD => Err(Stop::Refused(431, "the headers are larger than the limit of 32 KiB")),
        _ => Err(Stop::Closed),
    }
}

fn append(input: &mut impl Read, length: u64, body: &mut Vec<u8>) -> Result<(), Stop> {
    if length > (MAX_BODY - body.len()) as u64 {
        return Err(TOO_LARGE);
    }
    body.reserve((length as usize).min(MAX_HEAD));
    if input.take(length).read_to_end(body)? as u64 == length { Ok(()) } else { Err(Stop::Closed) }
}

fn read_chunks(input: &mut impl BufRead, body: &mut Vec<u8>) -> Result<(), Stop> {
    loop {
        let mut line = Vec::new();
        read_line(input, &mut line)?;
        let Ok(httparse::Status::Complete((_, length))) = httparse::parse_chunk_size(&line) else {
            return Err(MALFORMED);
        };
        if length == 0 {
            while read_line(input, &mut line)? {}
            return Ok(());
        }
        append(input, length, body)?;
        if read_line(input, &mut line)? {
            return Err(MALFORMED);
        }
    }
}

/// Sends a reply in one write, so that it leaves as one packet.
fn send(mut stream: &TcpStream, reply: &Reply, with_body: bool, keep_alive: bool) -> io::Result<()> {
    let Reply { status, body } = reply;
    let reason = match status {
        200 => "OK",
        404 => "Not Found",
        405 => "Method Not Allowed",
        413 => "Content Too Large",
        431 => "Request Header Fields Too Large",
        500 => "Internal Server Error",
        _ => "Bad Request",
    };
    let (length, connection) = (body.len(), if keep_alive { "keep-alive" } else { "close" });
    let body = if with_body { body.as_str() } else { "" };
    let mut message = Vec::with_capacity(160 + body.len());
    write!(
        message,
        "HTTP/1.1 {status} {reason}\r\nContent-Type: application/json\r\nContent-Length: {length}\r\n\
         Connection: {connection}\r\n\r\n{body}"
    )?;
    stream.write_all(&message)
}
