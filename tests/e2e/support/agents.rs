//! The real Claude Code and Codex at their pinned versions, pointed at the scripted model.

use std::path::Path;
use std::process::Command;

use serde_json::json;

use super::sandbox::{PATH, install};
use super::{BANYAN, CONFIG_PATH, PROJECT, Sandbox};

const INSIDE: &str = "BANYAN_TEST_HAS_OWN_NETWORK";
/// Codex's default, whose tools are the ones that its users get. It has the builder's script.
pub const CODEX_MODEL: &str = "gpt-6.3-astra";

/// Runs the calling test again in a network namespace with only loopback, where one can be made, and
/// otherwise here.
pub fn offline(test: impl FnOnce()) {
    let unshare = |script: &str| {
        let mut command = Command::new("unshare");
        command.args([
            "--map-root-user",
            "--net",
            "sh",
            "-ec",
            &format!("ip link set lo up; {script}"),
            "sh",
        ]);
        command
    };
    install("install-pi");
    install("install-agents");
    if std::env::var_os(INSIDE).is_some()
        || !unshare("true").output().is_ok_and(|it| it.status.success())
    {
        return test();
    }
    let mut again = unshare(r#"exec "$@""#);
    again
        .arg(std::env::current_exe().unwrap())
        .args(["--exact", std::thread::current().name().unwrap()]);
    let output = again.env(INSIDE, "1").output().unwrap();
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && said.contains("1 passed"), "{said}");
}

impl Sandbox {
    /// The sample project, with all three agents and Banyan on `PATH`, and every role on `driver`.
    pub fn driven_by(driver: &str) -> Self {
        let mut s = Self::new();
        let bin = Path::new(BANYAN).parent().unwrap().display();
        s.variables = vec![
            ("PATH", format!("{PROJECT}/target/agents/node_modules/.bin:{bin}:{}", *PATH)),
            ("ANTHROPIC_BASE_URL", s.model.url()),
            ("ANTHROPIC_API_KEY", "none".into()),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1".into()),
            ("CLAUDE_CODE_MAX_RETRIES", "0".into()),
        ];
        s.pi_settings(json!({"retry": {"enabled": false, "provider": {"maxRetries": 0}}}));
        s.write(
            s.home.join(".codex/config.toml"),
            format!(
                "model_provider = 'scripted'\nfeatures.plugins = false\nanalytics.enabled = false\n\
                 [model_providers.scripted]\nname = 'scripted'\nbase_url = '{}/v1'\nrequest_max_retries = 0\nstream_max_retries = 0\n",
                s.model.url()
            ),
        );
        let builder = if driver == "codex" { CODEX_MODEL } else { "builder" };
        s.write(
            CONFIG_PATH,
            s.read(CONFIG_PATH).replace("model: builder", &format!("model: {builder}")),
        );
        s.configure(&format!("driver: {driver}"));
        s
    }
}
