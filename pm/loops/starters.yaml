# What `night loop add` offers. Each is a title and the fields of a loop.
backlog:
  title: One backlog item a night
  goal: Work through BACKLOG.md, one small item at a time.
  cadence: every-2nd-night
  budget_per_iteration_usd: 5
  scope: The first unticked item in BACKLOG.md that fits in one sitting.
  iteration: Build that item with a test, and tick it in BACKLOG.md.
  definition_of_done_per_iteration: One item works, has a test, and is ticked.
  out_of_scope: Other items, new dependencies, and rewrites.
  if_blocked: Say what the item leaves open and stop. If no item is left, ask to finish the loop.
tests:
  title: Mend failing and flaky tests
  goal: Leave no test that fails, flakes or is skipped without a reason.
  cadence: every-2nd-night
  budget_per_iteration_usd: 4
  scope: The test suite, and the code at fault.
  iteration: Run the suite several times, take one unreliable test, and mend its cause.
  definition_of_done_per_iteration: That test passes ten times running, and the cause is named.
  out_of_scope: Deleting, skipping or weakening a test; adding sleeps or retries.
  if_blocked: Say how to reproduce it and stop. If every test is sound, ask to slow the loop.
health:
  title: Repository health
  goal: Say what has broken or gone stale in the repository.
  cadence: weekly
  changes: none
  budget_per_iteration_usd: 2
  scope: The build, the tests, warnings, old TODOs and dead code.
  iteration: Look at each, and report what differs from the last note, worst first.
  definition_of_done_per_iteration: Each finding has a file and line, or the output of a command.
  out_of_scope: Mending anything.
  if_blocked: Name what could not be run, and go on with the rest.
docs:
  title: Keep the docs true
  goal: Make the README and the docs agree with the code.
  cadence: weekly
  budget_per_iteration_usd: 3
  scope: Documentation files only.
  iteration: Try the commands and claims of one page, and correct what has drifted.
  definition_of_done_per_iteration: One page is corrected, and each correction names the code that it follows.
  out_of_scope: Changing code; rewording what is already true.
  if_blocked: Where the code may be the one at fault, ask.
research:
  title: Research digest
  goal: Report what is new on the hosts that this loop may reach, and what it means for this project.
  cadence: weekly
  changes: none
  budget_per_iteration_usd: 3
  scope: Public pages on the hosts in its `network` field.
  iteration: Read what has appeared since the last note, and give up to five findings.
  definition_of_done_per_iteration: Each finding has its address, its date and why it matters here.
  out_of_scope: Logging in, contacting anyone, and guessing.
  if_blocked: Name the source that could not be read, and go on with the rest.
improve:
  title: One improvement from the inbox
  goal: Mend what keeps going wrong, one safe item of the inbox at a time.
  cadence: nightly
  works_on: inbox
  budget_per_iteration_usd: 3
  iteration: Mend the cause of tonight's item, with the smallest change that does it.
  definition_of_done_per_iteration: What tonight's item asks for is true.
  out_of_scope: Anything that the item does not ask for, and new dependencies.
  if_blocked: Say what you found and stop.
  review: "yes"
  keep_tests: "yes"
  max_changed_lines: 600
  frozen: >-
    `.github/`, `.gitea/`, `.forgejo/`, `.gitlab*`, `.circleci/`, `.buildkite/`, `.woodpecker*`, `.ci/`,
    `.drone.yml`, `.travis.yml`, `.cirrus.yml`, `*appveyor.yml`, `*-pipelines.y*ml`, `Jenkinsfile*`,
    `.claude/`, `.codex/`, `.mcp.json`, `*LICEN[CS]E*`, `[Ll]icen[cs]e`, `[Ll]icen[cs]e.md`, `[Ll]icen[cs]e.txt`,
    `COPYING*`, `NOTICE*`, `SECURITY.md`, `CODEOWNERS`
  frozen_sections: Security, Safety, Permissions, Secrets
watch:
  title: Watch for news
  goal: Say what has changed in the watched sources that matters to these repositories.
  cadence: nightly
  works_on: sources
  budget_per_iteration_usd: 0.5
  budget_loop_total_usd: 20
article:
  title: Draft the release notes
  goal: Draft release notes, or a short write-up, from the work that was merged.
  cadence: weekly
  works_on: merged
  budget_per_iteration_usd: 2
  scope: One new markdown file in `drafts/`.
  iteration: Read the commits, and say what changed for a user and why, the most important first.
  definition_of_done_per_iteration: Each claim in the draft names the commit that bears it out.
  out_of_scope: Any other file, work that is not listed, and publishing anything.
  if_blocked: Leave out what the commits do not show, and say so.
  review: "yes"
  max_changed_lines: 300
  frozen: "`*`, `!/drafts`"
