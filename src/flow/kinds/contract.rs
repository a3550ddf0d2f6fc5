//! A document that names the command which shows the thing working.

use super::{AUTHOR, Kind, Output};
use crate::flow::outputs;
use crate::gate::contract;
use crate::model::{Actor, Result};
use crate::run::{self, Context, Tx};

pub const KIND: Kind = Kind {
    system: AUTHOR,
    output: Some(Output { submit, ..Output::MARKDOWN }),
    pass: |_, _| Ok(()),
};

fn submit(context: &Context, tx: &mut Tx, at: usize, author: &Actor, source: &str) -> Result<()> {
    let tests = run::test_command(&context.config, tx.state.flow()?);
    let fault = contract::command(source, tests).err();
    outputs::accept(tx, at, author, source, fault)
}
