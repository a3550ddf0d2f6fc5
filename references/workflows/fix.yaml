version: 1
name: fix
description: Reproduce a bug, diagnose it, fix it, and stage the lesson.
unreviewed: true
diagnose: true
steps:
  - id: plan
    kind: plan
    output: briefs/plan.json
  - id: fix
    kind: units
    profile: builder
