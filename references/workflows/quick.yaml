version: 1
name: quick
description: One small change, with no planner and no reviewer.
unreviewed: true
steps:
  - id: plan
    kind: plan
    output: briefs/plan.json
  - id: build
    kind: units
    profile: builder
