description: Plan a feature, implement it, then review it and check its security side by side
objective: "{{task}}"
prove: true
tasks:
  plan:
    sandbox: true
    retries: 1
    prompt: |
      Plan the objective for another engineer, who will see your summary and nothing else of your work.

      Read the code that it touches, the tests beside that code, and any contributor guide. Find the smallest
      design that meets the whole objective and fits how this project already does things.

      In `summary` give: the files to change and what changes in each; the existing helpers to reuse; the edge
      cases and failures to handle; the tests to add; and the commands that build and test this project.
      Where the objective can be read in two ways, choose one, and put the other in `open_questions`.
  implement:
    needs: [plan]
    retries: 1
    prompt: |
      Implement the objective, with tests. The plan below is advice from someone who only read the code: follow
      it where it holds, and say in `summary` where you left it and why.

      Match the style of the code around you. Change nothing that the objective does not need, leave no stub,
      and never weaken a test to make it pass. Update the documentation that your change makes untrue.
      Run the project's build and tests, and say in `summary` what you ran and what it showed.
  review:
    reviews: implement
    skip_if_unchanged: true
    retries: 1
    prompt: |
      Review the patch below against the objective. It is already applied in your working directory, so read
      the code around it and its callers. Do not take the implementer's summary on trust.

      Look for parts of the objective that are not met, wrong results, unhandled failures and edge cases, broken
      callers, and tests that would pass without the change. Leave matters of taste alone.
  security:
    reviews: implement
    skip_if_unchanged: true
    retries: 1
    prompt: |
      Review the patch below for security. It is already applied in your working directory.

      Follow each input that someone else controls to where it is used: shell commands, queries, paths, templates,
      parsers and requests to other hosts. Check who is allowed to do what, how secrets are stored and logged,
      what has no bound, and any new dependency. Report what this patch adds or makes reachable.
      Say who could exploit each problem, and how.
