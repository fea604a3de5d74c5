//! A person at a page: looks at its text, and uses a real pointer and real keys.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::{Value, json};

use crate::browser::Browser;

/// Chromium is slow to start, so tests take turns at one, for as long as any of them waits for it.
static BROWSER: Mutex<Option<Browser>> = Mutex::new(None);
static WAITING: AtomicUsize = AtomicUsize::new(0);

pub struct Reader {
    browser: MutexGuard<'static, Option<Browser>>,
    url: String,
}

impl Drop for Reader {
    fn drop(&mut self) {
        if WAITING.load(Ordering::SeqCst) == 0 {
            *self.browser = None;
        }
    }
}

impl Reader {
    /// `None` where Chromium is missing.
    pub fn new() -> Option<Self> {
        let chromium = test_support::require("chromium")?;
        WAITING.fetch_add(1, Ordering::SeqCst);
        let mut browser = BROWSER.lock().unwrap_or_else(PoisonError::into_inner);
        WAITING.fetch_sub(1, Ordering::SeqCst);
        (browser.get_or_insert_with(|| Browser::start(&chromium))).replace_tab();
        let url = String::new();
        let mut reader = Self { browser, url };
        reader.resize(1280);
        Some(reader)
    }

    pub fn open(&mut self, page: &Path) {
        self.url = format!("file://{}", page.display());
        let url = json!({ "url": self.url });
        self.browser().load("Page.navigate", url);
        self.assert_quiet();
    }

    pub fn browser(&mut self) -> &mut Browser {
        self.browser.as_mut().expect("it was started")
    }

    pub fn reload(&mut self) {
        self.assert_quiet();
        self.browser().load("Page.reload", json!({}));
    }

    pub fn back(&mut self) {
        self.eval("new Promise((done) => { addEventListener('popstate', () => done()); history.back(); })");
    }

    #[track_caller]
    pub fn wait_until(&mut self, condition: &str) {
        test_support::wait_until(condition, || self.eval(condition) == true);
    }

    /// The unrounded weight of the flamegraph's current frame.
    pub fn total(&mut self) -> u64 {
        let total = self.eval(r"Number(all('.flame-status b')[0].title.replace(/\D/g, ''))");
        total.as_u64().unwrap()
    }

    pub fn resize(&mut self, width: u32) {
        let size =
            json!({ "width": width, "height": 900, "deviceScaleFactor": 1, "mobile": false });
        self.browser()
            .call("Emulation.setDeviceMetricsOverride", size);
    }

    /// The value of an expression, once the page has drawn what it had to.
    pub fn eval(&mut self, expression: &str) -> Value {
        let expression = format!(
            "(async () => {{
                for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame);
                const all = (selector) => [...document.querySelectorAll(selector)];
                return {expression};
            }})()"
        );
        let params =
            json!({ "expression": expression, "awaitPromise": true, "returnByValue": true });
        let mut result = self.browser().call("Runtime.evaluate", params);
        assert!(
            result["exceptionDetails"].is_null(),
            "{expression}: {result}"
        );
        result["result"]["value"].take()
    }

    /// The text of each match, with one space between its pieces.
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let texts =
            format!(r"all({selector:?}).map((it) => it.innerText.replace(/\s+/g, ' ').trim())");
        serde_json::from_value(self.eval(&texts)).unwrap()
    }

    #[track_caller]
    pub fn assert_reads(&mut self, selector: &str, parts: &[&str]) {
        let text = self.texts(selector).into_iter().next().unwrap_or_default();
        for part in parts {
            assert!(text.contains(part), "{selector} lacks {part:?}: {text:?}");
        }
    }

    /// Scrolls to the first match that has `text`. Returns its left, its middle height and its width.
    pub fn find(&mut self, selector: &str, text: &str) -> [f64; 3] {
        let element = format!("all({selector:?}).find((it) => it.textContent.includes({text:?}))");
        self.eval(&format!("{element}.scrollIntoView({{ block: 'center' }})"));
        let place = "((it) => [it.x, it.y + it.height / 2, it.width])";
        let place = self.eval(&format!("{place}({element}.getBoundingClientRect())"));
        serde_json::from_value(place).unwrap()
    }

    pub fn click(&mut self, selector: &str, text: &str) {
        let [left, y, width] = self.find(selector, text);
        self.drag(left + width / 2.0, left + width / 2.0, y);
    }

    pub fn point(&mut self, x: f64, y: f64) {
        let event = json!({ "type": "mouseMoved", "x": x, "y": y });
        self.browser().call("Input.dispatchMouseEvent", event);
    }

    pub fn drag(&mut self, from: f64, to: f64, y: f64) {
        for (kind, x, buttons) in [
            ("mouseMoved", from, 0),
            ("mousePressed", from, 1),
            ("mouseMoved", to, 1),
            ("mouseReleased", to, 0),
        ] {
            let button = if (kind, buttons) == ("mouseMoved", 0) {
                "none"
            } else {
                "left"
            };
            let event = json!({ "type": kind, "x": x, "y": y, "button": button, "buttons": buttons, "clickCount": 1 });
            self.browser().call("Input.dispatchMouseEvent", event);
        }
    }

    /// Keys apart by spaces, such as `Tab Shift+ArrowLeft`.
    pub fn press(&mut self, keys: &str) {
        for key in keys.split(' ') {
            let (modifiers, key) = key.strip_prefix("Shift+").map_or((0, key), |key| (8, key));
            let (code, text) = match key {
                "Tab" => (9, ""),
                "Enter" => (13, "\r"),
                "Escape" => (27, ""),
                "ArrowLeft" => (37, ""),
                "ArrowUp" => (38, ""),
                "ArrowRight" => (39, ""),
                "ArrowDown" => (40, ""),
                character => (0, character),
            };
            for kind in ["keyDown", "keyUp"] {
                let event = json!({ "type": kind, "key": key, "text": text, "windowsVirtualKeyCode": code, "modifiers": modifiers });
                self.browser().call("Input.dispatchKeyEvent", event);
            }
        }
    }

    pub fn write(&mut self, text: &str) {
        self.browser()
            .call("Input.insertText", json!({ "text": text }));
    }

    /// Presses Tab until a match has the focus.
    pub fn tab_to(&mut self, selector: &str) {
        let arrived =
            json!({ "expression": format!("document.activeElement.matches({selector:?})") });
        for _ in 0..200 {
            self.press("Tab");
            if self.browser().call("Runtime.evaluate", arrived.clone())["result"]["value"] == true {
                return;
            }
        }
        panic!("Tab does not reach {selector}");
    }

    /// The page has logged nothing, thrown nothing, and asked for nothing but itself.
    #[track_caller]
    pub fn assert_quiet(&mut self) {
        self.eval("0");
        let url = self.url.clone();
        for event in &self.browser().events {
            let is_quiet = match event["method"].as_str().unwrap_or_default() {
                "Runtime.exceptionThrown" | "Runtime.consoleAPICalled" | "Log.entryAdded" => false,
                "Network.requestWillBeSent" => event["params"]["request"]["url"] == url,
                _ => true,
            };
            assert!(is_quiet, "{event:#}");
        }
    }
}
