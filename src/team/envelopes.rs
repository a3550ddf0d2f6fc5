//! The envelope that an agent holds, as a record and as the text that it is given.

use crate::envelope::Envelope;
use crate::fs;
use crate::model::{Actor, Code, Error, Result, sha256};
use crate::references::CONVENTIONS;
use crate::run::{Run, State};

pub fn of<'a>(state: &'a State, child: &Actor) -> Result<&'a Envelope> {
    state.agent(child).and_then(|agent| agent.envelope.as_ref()).ok_or_else(|| {
        Error::new(Code::NotFound, format!("{child} has no envelope in this run"))
            .hint("`banyan status` lists the agents.")
    })
}

/// The envelope's text. The conventions that it points to are written once for each version of them.
pub fn block(run: &Run, envelope: &Envelope) -> Result<String> {
    let version = sha256(CONVENTIONS.iter().map(|(_, text)| *text).collect::<String>());
    let folder = run.dir.with_file_name(".references").join(&version[..8]);
    let mut doctrine = Vec::new();
    // The pages on leading are for those who may lead.
    let leads = envelope.max_children > 0 && envelope.depth > 0;
    for (name, text) in
        CONVENTIONS.iter().filter(|(name, _)| leads || ["ledger", "envelope"].contains(name))
    {
        let path = folder.join(format!("{name}.md"));
        if !path.exists() {
            fs::replace(&path, text.as_bytes())?;
        }
        doctrine.push(path.display().to_string());
    }
    Ok(envelope.render(run.id.as_str(), &doctrine))
}
