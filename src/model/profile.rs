//! A role resolved to a driver, a model, tools and limits, and what running it used.

use std::ops::AddAssign;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Whether an agent may change the source.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Access {
    ReadOnly,
    ReadWrite,
}

/// The program that runs an agent.
#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum Driver {
    #[default]
    Pi,
    Claude,
    Codex,
}

impl Driver {
    pub const ALL: [Self; 3] = [Self::Pi, Self::Claude, Self::Codex];

    pub fn reports_cost(self) -> bool {
        self != Self::Codex
    }
}

/// All that is needed to start an agent in one role.
#[derive(Debug, Clone)]
pub struct Profile {
    pub name: String,
    pub driver: Driver,
    /// `None` leaves the choice to the driver's own settings, as for `model` and `thinking`.
    pub provider: Option<String>,
    pub model: Option<String>,
    pub thinking: Option<String>,
    pub tools: Vec<String>,
    /// The user's own driver extensions to keep, such as one that adds a provider.
    pub extensions: Vec<String>,
    pub workspace: Access,
    pub timeout: Duration,
    pub idle_timeout: Duration,
    pub max_turns: u32,
    pub retries: u32,
    /// How long its provider is waited for. `None` for as long as the kind of run calls for.
    pub patience: Option<Duration>,
    /// The profile whose model stands in meanwhile.
    pub fallback: Option<String>,
}

impl Profile {
    /// The same role, played by the model of `other`.
    pub fn played_by(&self, other: Self) -> Self {
        let Self { driver, provider, model, thinking, extensions, .. } = other;
        Self { driver, provider, model, thinking, extensions, fallback: None, ..self.clone() }
    }
}

/// The caps of a whole run. The first two are also what a top-level agent may spend.
#[derive(Debug, Clone, Copy, Serialize, JsonSchema)]
pub struct Budget {
    pub max_children: u32,
    pub depth: u32,
    pub max_agents: u32,
    pub max_tokens: Option<u64>,
    pub max_cost_usd: Option<f64>,
}

impl Budget {
    /// The key and the value of the cap that `used` has reached.
    pub fn spent_by(&self, used: Usage) -> Option<(&'static str, String)> {
        match (self.max_tokens, self.max_cost_usd) {
            (Some(most), _) if used.tokens >= most => Some(("max_tokens", most.to_string())),
            (_, Some(most)) if used.cost_usd >= most && used.cost_usd > 0.0 => {
                Some(("max_cost_usd", most.to_string()))
            }
            _ => None,
        }
    }
}

/// The tokens and the money that were spent.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Usage {
    pub tokens: u64,
    pub cost_usd: f64,
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.tokens = self.tokens.saturating_add(other.tokens);
        self.cost_usd += other.cost_usd;
    }
}

impl std::iter::Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |mut total, part| {
            total += part;
            total
        })
    }
}

impl std::fmt::Display for Usage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} tokens", self.tokens)?;
        // Tokens with no cost have a price that nobody reported, which is not a price of nothing.
        if self.tokens > 0 && self.cost_usd == 0.0 {
            Ok(())
        } else {
            write!(f, ", ${:.4}", self.cost_usd)
        }
    }
}
