//! The listening socket.

use std::io;
use std::net::{SocketAddr, TcpListener, TcpStream};

pub(super) struct Listener {
    socket: TcpListener,
    address: SocketAddr,
}

impl Listener {
    pub(super) fn open(address: SocketAddr) -> Result<Self, String> {
        let open = || {
            let socket = TcpListener::bind(address)?;
            socket.set_nonblocking(true)?;
            let address = socket.local_addr()?;
            Ok::<_, io::Error>(Self { socket, address })
        };
        let listener = open().map_err(|error| error.to_string())?;
        #[cfg(unix)]
        memprof_runtime::os::close_in_forked_children(std::os::fd::AsFd::as_fd(&listener.socket));
        Ok(listener)
    }

    /// With the port that the system chose, if 0 was asked for.
    pub(super) fn address(&self) -> SocketAddr {
        self.address
    }

    /// False once the program has closed the descriptor, as some close all that they did not open.
    /// Its number may then stand for a socket of the program's own.
    pub(super) fn is_ours(&self) -> bool {
        self.socket.local_addr().ok() == Some(self.address)
    }

    /// A client that is waiting, on a socket that never blocks.
    pub(super) fn accept(&self) -> Option<TcpStream> {
        let (stream, _) = self.socket.accept().ok()?;
        stream.set_nonblocking(true).ok()?;
        _ = stream.set_nodelay(true);
        Some(stream)
    }
}
