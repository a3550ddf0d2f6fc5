# A night on GitHub's machines: each task of the matrix leaves a branch, which `banyan land` proves again.
# Copy this to .github/workflows/night.yml, and night-task to .github/night-task.
name: Night

on:
  workflow_dispatch:
    inputs:
      tasks:
        description: 'A JSON list of objectives, such as ["Add mul", "Add pow"]'
        required: true

permissions:
  contents: write

jobs:
  task:
    runs-on: ubuntu-latest
    timeout-minutes: 300
    strategy:
      fail-fast: false
      max-parallel: 4
      matrix:
        objective: ${{ fromJSON(inputs.tasks) }}
    steps:
      - uses: actions/checkout@v5
        with:
          # The agent works before any token that can push is on the machine.
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - name: Install Banyan, the agent, and your project's dependencies and hooks
        env:
          BANYAN_GIT_URL: ${{ vars.BANYAN_GIT_URL }}
        run: |
          cargo install --locked --git "$BANYAN_GIT_URL" banyan
          npm install --global @earendil-works/pi-coding-agent
          git config user.name "github-actions[bot]"
          git config user.email "41898282+github-actions[bot]@users.noreply.github.com"
      - name: Work
        env:
          OBJECTIVE: ${{ matrix.objective }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        run: .github/night-task work "$OBJECTIVE"
      - name: Push the branch
        env:
          GH_TOKEN: ${{ github.token }}
          SUFFIX: ${{ github.run_number }}-${{ strategy.job-index }}
        run: |
          gh auth setup-git
          .github/night-task push "$SUFFIX"
      - name: Keep the ledger and the change
        if: always()
        uses: actions/upload-artifact@v5
        with:
          name: task-${{ strategy.job-index }}
          path: .banyan/runs
          include-hidden-files: true
