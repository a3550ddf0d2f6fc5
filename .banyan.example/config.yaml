# Banyan's config. Commit it. Every key is optional.

# driver: pi                     # or claude, or codex
# pi: pi                         # each agent's command or path
# claude: claude
# codex: codex
# test_command: [cargo, test]    # detected when left out
# test_files: ["spec/**"]        # more tests, fixtures and runner config
# test_report: out/junit.xml     # JUnit XML, for a runner that Banyan does not know
# verify_timeout: 10m            # for each check
# isolate: false                 # true: every run works on a branch of its own
# worktree_setup: [npm, ci]      # prepares each worktree that Banyan makes
# worktree_dir: ../trees         # under your state directory when left out
# generated: ["**/*.snap.new"]   # by-products, beside lock files and common caches
# review: true                   # a reviewer judges each document and diff
# reviewers: [correctness, tests]   # the panel; chosen from the diff when left out
# read_only_commands: [just --list]   # more that a read-only step may run
# sandbox: true                  # Landlock for read-only steps and isolated runs
# writable: [~/.m2]              # more that a sandboxed command may write
# sensitive: ["infra/**"]        # more paths that --auto leaves to a person
# not_sensitive: ["docs/**"]
# corrections: 1                 # failed checks that a unit may fix; 3 when unattended
# patience: 10m                  # for a provider's outage or limit; 8h when unattended
# notify: [notify-send-json]     # gets JSON on stdin when a run ends or waits
# pre_commit: warn               # or block, for the hook of `banyan init --hook`

# budget:
#   max_children: 8
#   depth: 3
#   max_agents: 32
#   max_tokens: 2000000          # no limit when left out
#   max_cost_usd: 10             # no limit when left out

# profiles:                      # planner, builder, researcher, reviewer, or your own
#   builder:
#     driver: pi
#     provider: anthropic        # Pi's own default when left out
#     model: some-model
#     thinking: medium
#     workspace: read-write      # read-only for the other roles
#     tools: [read, bash, edit, write]
#     extensions: []             # your own Pi extensions to load
#     timeout: 30m
#     idle_timeout: 5m
#     max_turns: 200
#     retries: 1
#     fallback: planner          # the profile whose model stands in during an outage

profiles:
  planner: { provider: scripted, model: planner }
  builder: { provider: scripted, model: builder }
  reviewer: { provider: scripted, model: reviewer }
