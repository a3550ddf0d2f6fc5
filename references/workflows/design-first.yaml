version: 1
name: design-first
description: Settle a design, have it challenged, build it, and leave it ready for a pull request.
steps:
  - id: brainstorm
    kind: document
    profile: planner
    instructions: Weigh the ways to meet the objective, and settle on one design.
    template: brainstorm
    output: briefs/design.md
    approve: true
  - id: design-review
    kind: document
    profile: reviewer
    instructions: Challenge the design against the code as it is, and say what must change.
    template: design-review
    inputs: [brainstorm]
    output: briefs/design-review.md
    skippable: true
  - id: plan
    kind: plan
    profile: planner
    inputs: [brainstorm, design-review]
    output: briefs/plan.json
    approve: true
  - id: execute
    kind: units
    profile: builder
    inputs: [plan]
  - id: finalize
    kind: document
    profile: builder
    instructions: >-
      Bring the README and the changelog up to date with what was built, keep any lesson that is
      worth keeping, and write the pull request's text. Take its proof from the run's ledger, which
      `banyan show` prints.
    template: pull-request
    inputs: [brainstorm, plan]
    files: [README.md, CHANGELOG.md, docs/**]
    output: briefs/pull-request.md
    archive: [brainstorm, plan]
    curate: true
