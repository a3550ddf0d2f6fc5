name: Banyan prove
description: Runs the old and the new tests on the old and the new code, and puts the verdict in the job summary.
inputs:
  base:
    description: The branch or commit that the change is made on. The default is the pull request's base, or the default branch.
    required: false
  verify:
    description: The commands to judge the change by, one to a line. The default is the repository's tests.
    required: false
  fail-on:
    description: The mildest verdict that fails the step, `look` or `fail`.
    default: look
outputs:
  verdict:
    description: "`pass`, `look` or `fail`."
    value: ${{ steps.prove.outputs.verdict }}
runs:
  using: composite
  steps:
    - name: Install Banyan
      shell: bash
      run: |
        command -v banyan || cargo install --locked --path "$GITHUB_ACTION_PATH"
    - id: prove
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action"'
      env:
        INPUT_BASE: ${{ inputs.base }}
        INPUT_VERIFY: ${{ inputs.verify }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
