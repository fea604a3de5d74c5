//! Headless Chromium, driven by DevTools messages over a pair of pipes.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;

const HANG: Duration = Duration::from_secs(120);
const FLAGS: &str = "--headless --remote-debugging-pipe --disable-gpu --disable-quic --no-first-run \
    --disable-background-networking --disable-component-update --disable-sync --disable-dev-shm-usage \
    --disable-ipc-flooding-protection";

pub struct Browser {
    child: Child,
    messages: Receiver<Value>,
    tab: Option<Value>,
    session: Option<Value>,
    sent: u64,
    /// All that the page has reported.
    pub events: Vec<Value>,
    _folder: TempDir,
}

impl Browser {
    pub fn start(chromium: &Path) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let is_root = folder.path().metadata().unwrap().uid() == 0;
        // Chromium reads from descriptor 3 and writes to 4.
        let mut child = Command::new("sh")
            .args(["-c", r#"exec "$@" 3<&0 4>&1 </dev/null >/dev/null"#, "sh"])
            .arg(chromium)
            .args(FLAGS.split(' ').chain(is_root.then_some("--no-sandbox")))
            .arg(format!("--user-data-dir={}", folder.path().display()))
            .arg("about:blank")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let (sender, messages) = mpsc::channel();
        let texts = BufReader::new(child.stdout.take().unwrap()).split(0);
        thread::spawn(move || {
            let mut parsed = texts.map_while(|text| serde_json::from_slice(&text.ok()?).ok());
            parsed.try_for_each(|message| sender.send(message))
        });
        Self {
            child,
            messages,
            tab: None,
            session: None,
            sent: 0,
            events: Vec::new(),
            _folder: folder,
        }
    }

    /// Goes on in a fresh tab, with no history and no emulation.
    pub fn replace_tab(&mut self) {
        self.session = None;
        let tab = self.call("Target.createTarget", json!({ "url": "about:blank" }));
        if let Some(old) = self.tab.replace(tab["targetId"].clone()) {
            self.call("Target.closeTarget", json!({ "targetId": old }));
        }
        let tab = json!({ "targetId": tab["targetId"], "flatten": true });
        self.session = Some(self.call("Target.attachToTarget", tab)["sessionId"].take());
        for part in ["Page", "Runtime", "Log", "Network"] {
            self.call(&format!("{part}.enable"), json!({}));
        }
    }

    pub fn call(&mut self, method: &str, params: Value) -> Value {
        self.send(method, params).expect("Chromium is running");
        loop {
            let mut message = self.receive();
            if message["id"] == self.sent {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
            self.events.push(message);
        }
    }

    /// Makes a call that loads a page, and returns once it has loaded.
    pub fn load(&mut self, method: &str, params: Value) {
        self.events.clear();
        self.call(method, params);
        while !(self.events.iter()).any(|event| event["method"] == "Page.loadEventFired") {
            let event = self.receive();
            self.events.push(event);
        }
    }

    fn send(&mut self, method: &str, params: Value) -> std::io::Result<()> {
        self.sent += 1;
        let mut message = json!({ "id": self.sent, "method": method, "params": params });
        if let Some(session) = &self.session {
            message["sessionId"] = session.clone();
        }
        let pipe = self.child.stdin.as_mut().expect("it was piped");
        pipe.write_all(format!("{message}\0").as_bytes())
    }

    fn receive(&mut self) -> Value {
        self.messages.recv_timeout(HANG).expect("Chromium answers")
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        self.session = None;
        let _ = self.send("Browser.close", json!({}));
        while self.messages.recv_timeout(Duration::from_secs(10)).is_ok() {}
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
