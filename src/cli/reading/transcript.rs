//! `transcript`.

use serde_json::json;

use crate::cli::globals::Globals;
use crate::cli::output::Reply;
use crate::model::{self, Code, Error, Result, text};
use crate::run::Intent;
use crate::run::transcript::{self, Kind, Line};

pub fn transcript(globals: &Globals, name: Option<&str>) -> Result<Reply> {
    let (_, run) = globals.select(Intent::Read)?;
    let state = run.state()?;
    let driven = || state.agents.iter().filter(|agent| agent.profile.is_some());
    let is_meant = |agent: &&crate::run::Agent| {
        name.is_none_or(|name| {
            agent.name.is(name) || agent.unit.as_ref().is_some_and(|id| id.is(name))
        })
    };
    let (mut agents, mut out) = (Vec::new(), String::new());
    for agent in driven().filter(is_meant) {
        let lines = transcript::read(&run, &agent.name)?;
        out += &format!("== {} ({}) ==\n{}\n", agent.name, agent.usage, readable(&lines));
        agents.push(json!({ "name": agent.name, "lines": lines }));
    }
    if agents.is_empty() {
        let hint = match text::list(driven().map(|agent| &agent.name), 30) {
            names if names.is_empty() => {
                "Banyan keeps one only for an agent that it starts itself.".into()
            }
            names => format!("Its agents are {names}."),
        };
        let whose = name.map(|name| format!(" of {name:?}")).unwrap_or_default();
        return Err(Error::new(Code::NotFound, format!("run {} has no transcript{whose}", run.id))
            .hint(hint));
    }
    Ok(Reply::new(json!({ "run_id": run.id.as_str(), "agents": agents }), out))
}

fn readable(lines: &[Line]) -> String {
    if lines.is_empty() {
        return "None was kept. The agent's own record may be in the run's `sessions` folder.\n"
            .into();
    }
    let (mut out, mut system) = (String::new(), "");
    for Line { time, kind, text } in lines {
        let title = match kind {
            Kind::System if std::mem::replace(&mut system, text) == text => continue,
            Kind::System => "Its role",
            Kind::Told => "It was told",
            Kind::Said => "It said",
            Kind::Did => "It called",
            Kind::Got => "It got",
        };
        out += &format!("\n{title}, at {}:\n", model::stamp(*time));
        out.extend(
            text.trim_end().lines().map(|line| format!("{}\n", format!("  {line}").trim_end())),
        );
    }
    out
}
