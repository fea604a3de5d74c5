//! Prints a profile's JSON report, as `memprof report --json` does, without building the command.

use std::env;
use std::error::Error;

fn main() -> Result<(), Box<dyn Error>> {
    let path = env::args_os().nth(1).ok_or("expected a profile's path")?;
    println!("{}", memprof::Profile::open(path)?.report_json()?);
    Ok(())
}
