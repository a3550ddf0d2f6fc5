version: 1
name: plan-build
description: Plan the change, approve the plan, then build and prove each unit.
steps:
  - id: plan
    kind: plan
    profile: planner
    output: briefs/plan.json
    approve: true
  - id: build
    kind: units
    profile: builder
    inputs: [plan]
