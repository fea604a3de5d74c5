//! The signals that memprof knows, on any platform.

/// A signal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    /// Ctrl-C.
    Interrupt,
    /// The usual request to stop.
    Terminate,
    /// `abort`, which follows a failed allocation and a panic that cannot unwind.
    Abort,
    /// The terminal has gone.
    Hangup,
    /// Ctrl-\.
    Quit,
    /// The first one without a meaning.
    User1,
    /// The second.
    User2,
}

impl Signal {
    /// Those that end the process after a report.
    pub const ENDINGS: [Self; 3] = [Self::Interrupt, Self::Terminate, Self::Abort];
    /// Those that can be chosen to ask for a dump.
    pub const FOR_DUMPS: [Self; 4] = [Self::User1, Self::User2, Self::Hangup, Self::Quit];

    /// `SIGINT`
    pub const fn name(self) -> &'static str {
        match self {
            Self::Interrupt => "SIGINT",
            Self::Terminate => "SIGTERM",
            Self::Abort => "SIGABRT",
            Self::Hangup => "SIGHUP",
            Self::Quit => "SIGQUIT",
            Self::User1 => "SIGUSR1",
            Self::User2 => "SIGUSR2",
        }
    }
}
