//! Which paths are security-class work, which `--auto` leaves to a person.

use globset::GlobSet;

/// Whole words of a path, so that `author.rs` is not `auth`.
const WORDS: [(&str, &[&str]); 5] = [
    (
        "authentication",
        &[
            "auth",
            "authn",
            "authentication",
            "authenticate",
            "authenticator",
            "oauth",
            "oidc",
            "login",
            "logout",
            "signin",
            "signup",
            "password",
            "passwords",
            "jwt",
            "sso",
            "saml",
            "mfa",
        ],
    ),
    (
        "authorisation",
        &[
            "authz",
            "authorization",
            "authorisation",
            "authorize",
            "authorise",
            "permission",
            "permissions",
            "rbac",
            "acl",
            "iam",
        ],
    ),
    ("payments", &["payment", "payments", "billing", "stripe", "paypal", "payout", "payouts"]),
    ("migrations", &["migration", "migrations", "migrate", "alembic"]),
    ("secrets", &["secret", "secrets", "credential", "credentials", "pem", "keystore"]),
];
const CI: [&str; 11] = [
    ".github/workflows",
    ".github/actions",
    ".github/**",
    ".gitlab-ci",
    ".circleci",
    ".buildkite",
    ".ci/",
    ".travis.yml",
    "bitbucket-pipelines",
    "jenkinsfile",
    "azure-pipelines",
];

/// Tells security-class paths from the rest.
pub struct Sensitive {
    /// The config's patterns: more paths, and exceptions to everything else.
    pub also: GlobSet,
    pub except: GlobSet,
}

impl Sensitive {
    /// The class of a path, or of a boundary entry.
    pub fn class(&self, path: &str) -> Option<&'static str> {
        if self.except.is_match(path) {
            return None;
        }
        let lower = path.to_lowercase();
        let name = lower.rsplit('/').next().unwrap_or_default();
        let mut spaced = String::new();
        for (at, c) in path.char_indices() {
            let starts_word = path[at + c.len_utf8()..].starts_with(char::is_lowercase);
            if c.is_uppercase() && (starts_word || spaced.ends_with(char::is_lowercase)) {
                spaced.push(' ');
            }
            spaced.push(c);
        }
        // Both readings, for `LoginForm` and for `PayPal`.
        let spaced = format!("{spaced} {path}").to_lowercase();
        let has = |wanted: &[&str]| {
            spaced.split(|c: char| !c.is_alphabetic()).any(|word| wanted.contains(&word))
        };
        let by_word = WORDS.iter().find(|(_, words)| has(words)).map(|(class, _)| *class);
        by_word
            .or((name == ".env" || name.starts_with(".env.") || name.ends_with(".key"))
                .then_some("secrets"))
            .or(CI.iter().any(|start| lower.starts_with(start)).then_some("CI"))
            .or((lower == ".banyan/config.yaml" || self.also.is_match(path))
                .then_some("marked sensitive"))
    }

    /// `path (class)` for each sensitive one.
    pub fn among(&self, paths: impl IntoIterator<Item = impl ToString>) -> Vec<String> {
        let describe = |path: String| {
            Some(format!(
                "{} is security-class ({})",
                crate::markdown::code(&path),
                self.class(&path)?
            ))
        };
        paths.into_iter().filter_map(|path| describe(path.to_string())).collect()
    }
}
