//! The `stage_lesson` tool, and the question put to a builder whose unit needed its correction.

use serde_json::Value;

use super::Engine;
use super::assignment::{Assignment, Duty};
use crate::boundary::Boundary;
use crate::flow::prompt;
use crate::lessons::{recall, solutions};
use crate::model::{Access, Code, Error, Profile, Result, UnitId};

const MOST_TURNS: u32 = 4;

impl Engine<'_> {
    /// A lesson from a corrected unit cites the receipts whether or not its author remembers to.
    pub(super) fn stage_lesson(&self, author: &Assignment, mut fields: Value) -> Result<String> {
        self.context.run.update(|tx| {
            let unit = author.unit.as_ref().and_then(|id| tx.state.units.find(id.as_str()));
            if let (Some(receipts), Some(fields)) =
                (unit.and_then(recall::intervention), fields.as_object_mut())
            {
                let own = fields
                    .get("intervention")
                    .and_then(Value::as_str)
                    .filter(|own| !own.contains(&receipts));
                fields.insert(
                    "intervention".into(),
                    own.map_or(receipts.clone(), |own| format!("{own} ({receipts})")).into(),
                );
                fields.entry("claim_type").or_insert("tested".into());
            }
            let lesson =
                serde_json::from_value(fields).map_err(|cause| Error::usage(cause.to_string()))?;
            Ok(format!("Staged as {}.", solutions::stage_lesson(tx, &author.name, lesson)?))
        })
    }

    /// The unit is done already, so the builder can only read, and its failure fails nothing.
    pub(super) fn ask_for_lesson(&self, id: &UnitId) -> Result<()> {
        let state = self.context.run.state()?;
        let unit = state.unit(id)?;
        let (Some(receipts), Some(step)) = (
            recall::intervention(unit).filter(|_| !state.is_single()),
            state.flow()?.current_step(),
        ) else {
            return Ok(());
        };
        let builder = self.context.config.profile(step.profile_name()?)?;
        let assignment = Assignment {
            name: unit.owner.clone(),
            step: step.id.clone(),
            unit: Some(id.clone()),
            profile: Profile {
                tools: vec!["read".into()],
                workspace: Access::ReadOnly,
                max_turns: MOST_TURNS,
                retries: 0,
                patience: Some(Default::default()),
                ..builder
            },
            files: Boundary::default(),
            owner: crate::run::Owner::Step(step.id.clone()),
            system: prompt::LESSON,
            duty: Duty::Lesson,
            cancel: self.agents.clone(),
        };
        match self.converse(&assignment, &prompt::for_lesson(unit, &receipts), None) {
            Err(error) if error.code == Code::Cancelled => Err(error),
            Err(error) => self.context.run.note(format!("{} gave no lesson: {error}", unit.owner)),
            Ok(_) => Ok(()),
        }
    }
}
